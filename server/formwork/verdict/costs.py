"""What keeps the validator's work in bounds. It cannot be interrupted, and every other thread waits for it."""

import time
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import Any

import jsonschema_rs

from formwork.verdict.dialect import IN_PLACE, Document, Subschema

PATTERN_SECONDS = 0.25
MAX_IN_PLACE = 100_000
MAX_UNEVALUATED = 10  # around one another: each nearly triples the work
UNEVALUATED = ("unevaluatedProperties", "unevaluatedItems")
# An explanation may take this many applications of a subschema to a value, or this many times the distinct ones.
FREE_APPLICATIONS, MAX_REPEATS = 5000, 8
_ON_ITEMS = frozenset({"prefixItems", "items", "additionalItems", "unevaluatedItems", "contains"})
_ON_OTHER_PROPERTIES = frozenset({"patternProperties", "additionalProperties", "unevaluatedProperties"})


def refuse_costly(document: Document) -> None:
    _follow_in_place(document)
    _count_unevaluated(document)
    _compile_patterns(document)


def _follow_in_place(document: Document) -> None:
    """Refuse a reference that comes back to itself without entering a member, or that multiplies out too far."""
    sizes: dict[int, int] = {}  # how many subschemas each one applies in place; 0 while that is being counted

    def visit(subschema: Subschema, last: tuple[Subschema, str]) -> int:
        if sizes.get(id(subschema)) == 0:
            raise document.error(*last, "is part of a reference cycle with no content")
        if id(subschema) not in sizes:
            sizes[id(subschema)] = 0
            held = document.references.get(id(subschema), ())
            size = 1 + sum(visit(to, (holder, keyword)) for holder, keyword, to in held if isinstance(to, dict))
            size += sum(visit(child, last) for child in document.children(subschema, IN_PLACE))
            if size > MAX_IN_PLACE:
                raise document.error(*last, f"is past the limit of {MAX_IN_PLACE} subschemas for one value")
            sizes[id(subschema)] = size
        return sizes[id(subschema)]

    for holder, keyword, _ in (held[0] for held in document.references.values()):
        visit(holder, (holder, keyword))


def _compile_patterns(document: Document) -> None:
    """One at a time and against a limit, as the validator compiles them all while every other thread waits."""
    spent = 0.0
    for subschema in document.subschemas:
        patterns = [("patternProperties", pattern) for pattern in subschema.get("patternProperties", ())]
        for keyword, pattern in patterns + ([("pattern", subschema["pattern"])] if "pattern" in subschema else []):
            started = time.thread_time()
            try:
                jsonschema_rs.validator_for({"pattern": pattern})
            except jsonschema_rs.ValidationError:
                problem = f"has {pattern[:200]!r}, which is no regular expression or is too large"
                raise document.error(subschema, keyword, problem) from None
            spent += time.thread_time() - started
            if spent > PATTERN_SECONDS:
                raise document.error(subschema, keyword, "is past the limit on the time to compile patterns")


def _count_unevaluated(document: Document) -> None:
    depths: dict[int, int] = {}

    def depth(subschema: Subschema) -> int:
        if id(subschema) not in depths:
            depths[id(subschema)] = 0  # for a reference back to it, which the validator follows only once
            inner = [*_in_place(document, subschema), *document.children(subschema, frozenset({"contains"}))]
            depths[id(subschema)] = max(map(depth, inner), default=0) + any(key in subschema for key in UNEVALUATED)
        return depths[id(subschema)]

    for subschema in document.subschemas:
        for keyword in UNEVALUATED:
            if keyword in subschema and depth(subschema) > MAX_UNEVALUATED:
                raise document.error(subschema, keyword, f"is past the limit of {MAX_UNEVALUATED} around one another")


def is_explainable(document: Document, at: str, value: Any) -> bool:
    """Whether the validator can say in fair time why a value fails the subschema `at`.

    To explain, it tries every branch at every level. Under a recursive `anyOf` of two lists, 15 levels take 5 s.
    """
    if not document.references:  # then there is one way to each subschema
        return True
    known, total, distinct = {id(held): held for held in document.subschemas}, 0, 0
    pending = [(value, Counter(key for key, held in known.items() if document.pointer(held) == at))]
    for held, arriving in pending:
        applied = Counter[int]()
        while arriving:
            applied += arriving
            arriving = _spread(arriving, {key: _in_place(document, known[key]) for key in arriving})
        total, distinct = total + applied.total(), distinct + len(applied)
        members = held.items() if isinstance(held, dict) else enumerate(held) if isinstance(held, list) else ()
        for step, member in members if applied else ():
            pending.append((member, _spread(applied, {key: _on_member(document, known[key], step) for key in applied})))
    return total <= max(FREE_APPLICATIONS, MAX_REPEATS * distinct)


def _spread(counts: Counter[int], onward: dict[int, Iterator[Subschema]]) -> Counter[int]:
    spread = Counter[int]()
    for key, count in counts.items():
        for subschema in onward[key]:
            spread[id(subschema)] += count
    return spread


def _in_place(document: Document, subschema: Subschema) -> Iterator[Subschema]:
    yield from (to for _, _, to in document.references.get(id(subschema), ()) if isinstance(to, dict))
    yield from document.children(subschema, IN_PLACE)


def _on_member(document: Document, subschema: Subschema, step: str | int) -> Iterator[Subschema]:
    """Those that may apply to the member."""
    if isinstance(step, int):
        return document.children(subschema, _ON_ITEMS)
    if "properties" in document.keywords(subschema) and isinstance(own := subschema["properties"].get(step), dict):
        return chain([own], document.children(subschema, frozenset({"patternProperties"})))
    return document.children(subschema, _ON_OTHER_PROPERTIES)
