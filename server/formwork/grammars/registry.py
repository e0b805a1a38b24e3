"""The grammars in a folder, as they were when it was last read."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from formwork.errors import GrammarFileError, StartupError, UnknownGrammarError
from formwork.grammars.golden import Golden, load_cases
from formwork.grammars.loading import load_version, restore_version
from formwork.grammars.version import Version

_PACKAGE = Path(__file__).parents[1]
_NAME = re.compile(r"\w[\w.-]{0,63}")
_VERSION_FILE = re.compile(r"\w[^/]*(?<!\.schema)\.ya?ml")
_LISTED = 200

Loaded = Version | GrammarFileError
Fingerprint = frozenset[tuple[str, int, int, int]]


@dataclass(frozen=True)
class _Grammar:
    files: Mapping[str, Loaded]  # by label, oldest first
    fingerprint: Fingerprint = frozenset()
    last_good: Mapping[str, Version] = field(default_factory=dict)


def bundled_folder() -> Path:
    """A wheel holds them inside the package, and a checkout at its top."""
    packaged = _PACKAGE / "bundled_grammars"
    return packaged if packaged.is_dir() else _PACKAGE.parents[1] / "grammars"


class Registry:
    """Look-ups touch no file, so no name can reach one. They are safe while another thread reloads."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._grammars: dict[str, _Grammar] = {}
        self._served: dict[str, Version] = {}
        self._remembered: dict[str, str] = {}

    @classmethod
    def open(cls, folder: Path | None = None) -> Self:
        """With no folder: `grammars` in the working directory if it is there, and else the bundled ones."""
        if folder is not None and not folder.is_dir():
            raise StartupError(f"Setting grammars: {folder} is not a folder")
        registry = cls(folder or (Path("grammars") if Path("grammars").is_dir() else bundled_folder()))
        registry.reload()
        return registry

    def names(self) -> list[str]:
        return [name for name, grammar in self._grammars.items() if grammar.files]

    def labels(self, name: str) -> list[str]:
        """Oldest first, with those whose file is broken."""
        return list(self._grammar(name).files)

    def versions(self, name: str) -> list[Version]:
        """Those that can be served, oldest first."""
        grammar = self._grammar(name)
        return [found for label in grammar.files if isinstance(found := self._usable(name, grammar, label), Version)]

    def get(self, reference: str) -> Version:
        """What `name@version` serves; a bare name gives the oldest version, and a rollout may know better."""
        name, at, label = reference.partition("@")
        grammar = self._grammar(name)
        if at and label not in grammar.files:
            known = _listed(f"{name}@{each}" for each in grammar.files)
            raise UnknownGrammarError(f"{name} has no version {label[:128]!r}. These are: {known}.", "formwork.grammar")
        found = self._usable(name, grammar, label or next(iter(grammar.files)))
        if isinstance(found, GrammarFileError):
            raise GrammarFileError(found.place, found.reason)  # a new one, or its traceback would grow with each raise
        return found

    def cases(self, name: str) -> tuple[Golden, ...]:
        """Read afresh, as serving has no use for them."""
        self._grammar(name)
        return load_cases(self.folder / name, self.folder.resolve())

    def problems(self, name: str | None = None) -> list[GrammarFileError]:
        """The files that are broken, and those that were edited after they were served."""
        grammars = self._grammars if name is None else {name: self._grammar(name)}
        loaded = [found for grammar in grammars.values() for found in grammar.files.values()]
        problems = [found if isinstance(found, GrammarFileError) else self._edit_of(found) for found in loaded]
        return [problem for problem in problems if problem]

    def hold(self, version: Version) -> bool:
        """Note that it is being served, so that no edit changes it. True the first time."""
        return version.id not in self._remembered and bool(self._remembered.setdefault(version.id, version.content))

    def remember(self, served: Mapping[str, str]) -> None:
        """Hold the versions that earlier runs and other servers have served: each one's `content`, by its id."""
        self._remembered.update(served)

    def reload(self) -> bool:
        """Read again the grammars whose files have changed, and say whether any had."""
        root, before, after = self.folder.resolve(), self._grammars, {}
        if not root.is_dir():  # it may be being replaced
            return False
        for name in sorted(entry.name for entry in _entries(root) if entry.is_dir() and entry.name[0] not in "._"):
            fingerprint, old = _fingerprint(self.folder / name, before.get(name)), before.get(name)
            after[name] = old if old and old.fingerprint == fingerprint else self._read(name, root, fingerprint, old)
        self._grammars = after
        return after.keys() != before.keys() or any(after[name] is not before[name] for name in after)

    def _read(self, name: str, root: Path, fingerprint: Fingerprint, old: _Grammar | None) -> _Grammar:
        folder, files = self.folder / name, dict[str, Loaded]()
        paths = [folder / entry.name for entry in _entries(folder) if _VERSION_FILE.fullmatch(entry.name)]
        for path in sorted(paths, key=lambda path: _in_natural_order(path.stem)):
            twice = GrammarFileError(f"{path}:1", "the version has both a .yaml and a .yml file")
            files[path.stem] = twice if path.stem in files else _load(path, root)
        good = {label: version for label, version in (old.last_good if old else {}).items() if label in files}
        good |= {label: found for label, found in files.items() if isinstance(found, Version)}
        return _Grammar(files, fingerprint, good)

    def _grammar(self, name: str) -> _Grammar:
        grammar = self._grammars.get(name)
        if grammar is None or not grammar.files:
            known = f"These are: {_listed(self.names())}." if self.names() else "There are none."
            raise UnknownGrammarError(f"No grammar is named {name[:128]!r}. {known}", "formwork.grammar")
        return grammar

    def _usable(self, name: str, grammar: _Grammar, label: str) -> Loaded:
        found, version_id = grammar.last_good.get(label) or grammar.files[label], f"{name}@{label}"
        content = self._remembered.get(version_id)
        if content is None or (isinstance(found, Version) and found.content == content):
            return found
        if version_id not in self._served or self._served[version_id].content != content:
            self._served[version_id] = restore_version(version_id, content)
        return self._served[version_id]

    def _edit_of(self, version: Version) -> GrammarFileError | None:
        if self._remembered.get(version.id, version.content) == version.content:
            return None
        served = self.get(version.id)
        keys = [key for key, value in version.definition if repr(value) != repr(getattr(served.definition, key))]
        key = next((key.removeprefix("json_") for key in keys if key != "description"), "")
        return GrammarFileError(
            version.source.place(key),
            f"{version.id} was edited after it was served (hash {served.hash}, now {version.hash}), and goes on "
            "being served as it was. Put the file back, and make the change in a new version.",
        )


def _load(path: Path, root: Path) -> Loaded:
    if not (_NAME.fullmatch(path.parent.name) and _NAME.fullmatch(path.stem)):
        return GrammarFileError(f"{path}:1", "names and versions have up to 64 letters, digits, `_`, `-` and `.`")
    try:
        return load_version(path, root)
    except GrammarFileError as error:
        return error


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return list(entries)
    except OSError:  # it went while we looked
        return []


def _fingerprint(folder: Path, old: _Grammar | None) -> Fingerprint:
    marks = set()
    for entry in _entries(folder):
        try:
            status = entry.stat()
            marks.add((entry.name, status.st_ctime_ns, status.st_size, status.st_ino))
        except OSError:
            marks.add((entry.name, 0, 0, 0))
    return frozenset(marks)


def _in_natural_order(label: str) -> list[str | int]:
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]+)", label))]


def _listed(names: Iterable[str]) -> str:
    every = list(names)
    return ", ".join(every[:_LISTED]) + (f" and {len(every) - _LISTED:,} more" if len(every) > _LISTED else "")
