"""How right an answer is."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias

from formwork.bench.case import Case
from formwork.verdict.files import MARK
from formwork.verdict.pointers import leaves, matches

Leaves: TypeAlias = dict[str, tuple[bool, Any]]  # the flag keeps `true` from being equal to 1


@dataclass(frozen=True)
class Score:
    """Over the fields of `expected`. A filled one is not null, empty text or an empty container."""

    fields: int = 0
    right: int = 0
    filled: int = 0
    filled_right: int = 0
    exact: bool = False


def score(case: Case, answer: str | None) -> Score:
    """With no valid answer, every field is wrong."""
    if case.expected is None:
        return Score()
    expected, given = fields_of(case, case.expected), {} if answer is None else fields_of(case, answer)
    if case.grammar and case.constraint.is_json and isinstance(json.loads(case.expected), dict):
        labelled = set(map(_member, expected))
        given = {name: field for name, field in given.items() if _member(name) in labelled}
    return marks(expected, given)


def marks(expected: Leaves, given: Leaves) -> Score:
    right = {name for name, field in expected.items() if given.get(name) == field}
    filled = {name for name, (_, value) in expected.items() if is_filled(value)}
    return Score(len(expected), len(right), len(filled), len(filled & right), bool(expected) and given == expected)


def is_filled(value: Any) -> bool:
    return value not in (None, "", [], {})


def fields_of(case: Case, text: str) -> Leaves:
    """Each leaf of a document but for a grammar's stamps, each file, or the whole text."""
    if case.constraint.is_json:
        stamps = case.grammar.version().stamps("primary") if case.grammar else ()
        values = {name: value for name, value in leaves(json.loads(text)).items() if not lies_in(stamps, name)}
    elif case.constraint.kind == "files":
        files = (block.partition("\n") for block in f"\n{text}".split(f"\n{MARK} ")[1:])
        values = {path: content.rstrip("\n") for path, _, content in files}
    else:
        values = {"": text}
    return {name: (isinstance(value, bool), value) for name, value in values.items()}


def lies_in(patterns: Iterable[str], pointer: str) -> bool:
    """Whether the pointer is to one of these fields, or to something inside one."""
    steps = pointer.split("/")
    return any(matches(pattern, "/".join(steps[: pattern.count("/") + 1])) for pattern in patterns)


def _member(pointer: str) -> str:
    return pointer[1:].partition("/")[0]
