"""Walks two schemas side by side, and passes over what the search proves to mean the same."""

from collections.abc import Iterator
from itertools import product

from formwork.grammars.diff.changes.limits import limit_changes
from formwork.grammars.diff.changes.members import member_changes
from formwork.grammars.diff.changes.variants import KINDS, OF_KIND, Variant, likeness, variants_of
from formwork.grammars.diff.result import Change, listing
from formwork.grammars.diff.search.finds import Miss
from formwork.grammars.diff.search.solver import Solver
from formwork.guide.lowering.nodes import NUMBERS, TYPES, Shape, shape_of, type_of
from formwork.verdict.dialect import GROUNDED

CONDITIONS = {"if": "if/then/else", "not": "not", "dependencies": "dependencies", "contains": "contains"}
CONDITIONS |= {"propertyNames": "propertyNames"}

Pair = tuple[Variant | None, Variant | None]


class Walk:
    def __init__(self, solver: Solver) -> None:
        self._solver = solver
        self._first_seen: dict[tuple[frozenset[object], ...], str] = {}

    def is_same(self, old: Shape, new: Shape) -> bool:
        return all(self._solver.outside(*pair) is Miss.EMPTY for pair in ((old, new), (new, old)))

    def changes(self, old: Shape, new: Shape, pointer: str) -> Iterator[Change]:
        old, new = shape_of(*old), shape_of(*new)
        self._solver.tick()
        if set(old) == set(new):
            return
        is_same, before, after = self.is_same(old, new), variants_of(old), variants_of(new)
        key = frozenset[object](old), frozenset[object](new)
        if key in self._first_seen and any(variant.case.names or variant.case.every("items") for variant in after):
            if not is_same:
                yield Change(pointer, "shared", f"changed like {self._first_seen[key] or 'the whole answer'}")
            return
        self._first_seen.setdefault(key, pointer)
        is_told = is_same
        for change in self._between(before, after, pointer):
            if not is_same or change.kind == "grounding":  # no reader sees it, so the search is blind to it
                is_told = True
                yield change
        if not is_told:
            yield Change(pointer, "other", "the values that it allows changed")

    def _between(self, before: list[Variant], after: list[Variant], pointer: str) -> Iterator[Change]:
        was, now = (frozenset().union(*(variant.types for variant in side)) for side in (before, after))
        if was != now:
            yield _type_change(was, now, pointer)
        yield from _value_changes(before, after, pointer, was & now)
        for kind, types in KINDS.items():
            old, new = (
                [each for each in side if each.case.values is None and each.types & types] for side in (before, after)
            )
            for pair in _paired(old, new) if old and new else ():
                yield from self._of_pair(pair, kind, pointer, len(old) + len(new) > 2)

    def _of_pair(self, pair: Pair, kind: str, pointer: str, is_union: bool) -> Iterator[Change]:
        old, new = pair
        if not (old and new):
            verb = "added" if new else "removed"
            yield from (Change(pointer, f"variant_{verb}", f"variant {verb}: {one.name(kind)}") for one in pair if one)
            return
        if kind == "string" and old.case.every(GROUNDED)[:1] != new.case.every(GROUNDED)[:1]:
            verb = "must now" if new.case.every(GROUNDED) else "need no longer"
            yield Change(pointer, "grounding", f"{verb} be a span of the input")
        changes = list(limit_changes(old.case, new.case, kind, pointer))
        if changes and self.is_same((*old.shape, OF_KIND[kind]), (*new.shape, OF_KIND[kind])):
            changes = []
        changes += member_changes(old.case, new.case, kind, pointer, self)
        for keyword, name in CONDITIONS.items():
            if _conditions(old, keyword) != _conditions(new, keyword):
                verb = "changed" if old.case.every(keyword) else "added"
                changes.append(Change(pointer, "condition", f"{name} {verb if new.case.every(keyword) else 'removed'}"))
        where = f" (where {new.name(kind)})" if is_union and kind == "object" and new.tags else ""
        yield from (Change(change.pointer, change.kind, change.message + where) for change in changes)


def _conditions(variant: Variant, keyword: str) -> set[object]:
    held = variant.case.every(keyword)
    return {entry for entries in held for entry in entries} if keyword == "dependencies" else set(held)


def _type_change(was: frozenset[str], now: frozenset[str], pointer: str) -> Change:
    if was ^ now == {"null"}:
        return Change(pointer, "nullability", "may now be null" if "null" in now else "may no longer be null")
    return Change(pointer, "type", f"type changed from {_type_names(was)} to {_type_names(now)}")


def _type_names(types: frozenset[str]) -> str:
    names = types - NUMBERS | {"number"} if "fraction" in types else types
    return "any" if types == TYPES else " or ".join(sorted(names, key=lambda name: (name == "null", name))) or "none"


def _value_changes(before: list[Variant], after: list[Variant], pointer: str, kept: frozenset[str]) -> Iterator[Change]:
    """Of the listed values, but for a null or both booleans that came or went with their type."""
    for verb, freed, ours, theirs in (("added", "now", after, before), ("removed", "no longer", before, after)):
        listed = {text: value for variant in ours for text, value in variant.values.items()}
        others = {text for variant in theirs for text in variant.values}
        free, was_free = (
            {kind for variant in side if variant.case.values is None for kind in variant.types} - {"null", "boolean"}
            for side in (ours, theirs)
        )
        if bound := [value for value in listed.values() if type_of(value) in was_free - free]:
            yield Change(pointer, "values", f"{freed} limited to {listing(bound)}")
        own = [value for text, value in listed.items() if text not in others and type_of(value) not in was_free]
        if own := [value for value in own if type_of(value) in kept or type_of(value) not in ("null", "boolean")]:
            yield Change(pointer, f"values_{verb}", f"values {verb}: {listing(own)}")


def _paired(old: list[Variant], new: list[Variant]) -> Iterator[Pair]:
    """The most alike go together. What is left over was added or removed."""
    if len(old) == len(new) == 1:
        yield old[0], new[0]
        return
    left = {*old, *new}
    for score, one, other in sorted(((likeness(*pair), *pair) for pair in product(old, new)), key=lambda row: -row[0]):
        if score and left >= {one, other}:
            left -= {one, other}
            yield one, other
    yield from ((one, None) for one in old if one in left)
    yield from ((None, other) for other in new if other in left)
