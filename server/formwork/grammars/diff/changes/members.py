"""Changes to an object's properties and an array's items."""

from collections.abc import Iterator
from typing import Protocol

from formwork.grammars.diff.result import Change, shown
from formwork.guide.lowering.case import Case
from formwork.guide.lowering.nodes import NOTHING, Shape
from formwork.verdict.dialect import json_pointer

MAX_RENAME_PAIRS = 400


class Walker(Protocol):
    def changes(self, old: Shape, new: Shape, pointer: str) -> Iterator[Change]: ...

    def is_same(self, old: Shape, new: Shape) -> bool: ...


def member_changes(old: Case, new: Case, kind: str, pointer: str, walk: Walker) -> Iterator[Change]:
    if kind == "array":
        prefix = max(old.prefix_length, new.prefix_length)
        for index in range(prefix):
            yield from _slot(old.item(index), new.item(index), f"{pointer}/{index}", "this item is", walk)
        yield from _slot(old.item(prefix), new.item(prefix), f"{pointer}/*", "further items are", walk)
    if kind == "object":
        yield from _field_changes(old, new, pointer, walk)
        yield from _slot(old.member_matching([]), new.member_matching([]), f"{pointer}/*", "other properties are", walk)
        for pattern in dict.fromkeys(old.patterns + new.patterns):
            before, after = (case.member_matching([pattern]) for case in (old, new))
            for change in _slot(before, after, f"{pointer}/*", "properties are", walk):
                yield Change(change.pointer, change.kind, f"{change.message} (for names that match {shown(pattern)})")


def _slot(old: Shape, new: Shape, pointer: str, subject: str, walk: Walker) -> Iterator[Change]:
    was_barred, is_barred = (walk.is_same(shape, (NOTHING,)) for shape in (old, new))
    if was_barred != is_barred:
        yield Change(pointer, "extras", f"{subject} {'no longer' if is_barred else 'now'} allowed")
    elif not is_barred:
        yield from walk.changes(old, new, pointer)


def _field_changes(old: Case, new: Case, pointer: str, walk: Walker) -> Iterator[Change]:
    before, after = ({name: case.member(name) for name in case.names} for case in (old, new))
    before, after = ({name: held for name, held in side.items() if NOTHING not in held} for side in (before, after))
    removed, added = [name for name in before if name not in after], [name for name in after if name not in before]
    pairs = [(was, now) for was in removed for now in added] if len(removed) * len(added) <= MAX_RENAME_PAIRS else []
    alike = [(was, now) for was, now in pairs if walk.is_same(before[was], after[now])]
    renamed = {now: was for was, now in alike if sum(was == one or now == other for one, other in alike) == 1}
    for name in after:
        place, former = pointer + json_pointer([name]), renamed.get(name, name)
        if former not in before:
            yield Change(place, "field_added", f"{'required' if name in new.required else 'optional'} field added")
            continue
        if name in renamed:
            yield Change(place, "field_renamed", f"field renamed from {shown(former)}")
        if (former in old.required) != (name in new.required):
            yield Change(place, "required", "now required" if name in new.required else "no longer required")
        yield from walk.changes(before[former], after[name], place)
    for name in removed:
        if name not in renamed.values():
            need = "required" if name in old.required else "optional"
            yield Change(pointer + json_pointer([name]), "field_removed", f"{need} field removed")
