"""One grammar's folder, as it was when it was read."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from formwork.errors import GrammarFileError
from formwork.grammars.loading import NAME, load_version
from formwork.grammars.version import Version

_VERSION_FILE = re.compile(r"(v?[0-9][\w.-]{0,62})(?<!\.schema)\.ya?ml", re.IGNORECASE)
_LOOKALIKE = re.compile(r"[^._].*(?<!\.schema)\.ya?ml|v?[0-9]+\.(json|toml)", re.IGNORECASE)
_NAMING = "a version's file is named like ticket/v1.yaml, and a schema's like ticket/v1.schema.json"

Loaded = Version | GrammarFileError
Mark = tuple[str, int, int, int]  # a file's name, and what changes when it is written or replaced


@dataclass(frozen=True)
class Folder:
    files: Mapping[str, Loaded] = field(default_factory=dict)  # by label, oldest first
    last_good: Mapping[str, Version] = field(default_factory=dict)
    strays: tuple[GrammarFileError, ...] = ()  # what looks meant as a version, and cannot be one
    marks: frozenset[Mark] = frozenset()


def read_folder(path: Path, root: Path, old: Folder) -> Folder:
    """`old` itself if no file has changed."""
    marks = frozenset(map(_mark, entries(path)))
    if marks == old.marks:
        return old
    if not path.resolve().is_relative_to(root):
        return Folder(strays=(GrammarFileError(str(path), "it leads outside the grammars folder"),), marks=marks)
    if not NAME.fullmatch(path.name):
        reason = "a grammar's name has up to 64 letters, digits, `_`, `-` and `.`"
        return Folder(strays=(GrammarFileError(str(path), reason),), marks=marks)
    names = sorted(mark[0] for mark in marks)
    files = _versions(path, root, names, _untouched(old, marks))
    good = {label: found for label, found in files.items() if isinstance(found, Version)}
    kept = {label: version for label, version in old.last_good.items() if label in files} | good
    included = {source.path.name for version in kept.values() for source in version.source.included.values()}
    others = [name for name in names if name not in included and not _VERSION_FILE.fullmatch(name)]
    return Folder(files, kept, strays_among(path, others), marks)


def strays_among(folder: Path, names: list[str]) -> tuple[GrammarFileError, ...]:
    return tuple(GrammarFileError(f"{folder / name}:1", _NAMING) for name in names if _LOOKALIKE.fullmatch(name))


def holds_versions(root: Path) -> bool:
    """Or files that look meant as such. Other programs keep folders named `grammars` too."""
    outer = [entry for entry in entries(root) if entry.name[0] != "."]
    inner = (each for entry in outer for each in entries(Path(entry.path)))
    return any(_LOOKALIKE.fullmatch(entry.name) for entry in chain(outer, inner))


def entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as found:
            return list(found)
    except OSError:  # it is no folder, or went while we looked
        return []


def _versions(path: Path, root: Path, names: list[str], untouched: Mapping[str, Version]) -> dict[str, Loaded]:
    labelled = [(found[1], name) for name in names if (found := _VERSION_FILE.fullmatch(name))]
    files: dict[str, Loaded] = {}
    for label, name in sorted(labelled, key=lambda pair: _in_natural_order(pair[0])):
        try:
            if label in files:
                raise GrammarFileError(f"{path / name}:1", "the version has both a .yaml and a .yml file")
            files[label] = untouched.get(name) or load_version(path / name, root)
        except GrammarFileError as error:
            files[label] = error
    return files


def _untouched(old: Folder, marks: frozenset[Mark]) -> dict[str, Version]:
    """By the name of their file, the versions that need not be read again."""
    changed = {mark[0] for mark in marks ^ old.marks}
    return {
        found.source.path.name: found
        for found in old.files.values()
        if isinstance(found, Version)
        and not any(source.path.name in changed for source in (found.source, *found.source.included.values()))
    }


def _mark(entry: os.DirEntry[str]) -> Mark:
    try:
        status = entry.stat()
    except OSError:  # a link that leads nowhere
        return entry.name, 0, 0, 0
    return entry.name, status.st_ctime_ns, status.st_size, status.st_ino


def _in_natural_order(label: str) -> list[str | int]:
    parts = re.split(r"([0-9]+)", label.lower().removeprefix("v"))
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]
