"""Checks each value as it closes, for what the mask of its schema lets through."""

import json
from dataclasses import dataclass, field

from jsonschema_rs.canonical.json import to_string as canonical_text

from formwork.guide.cursor import Closed, Cursor, Frame, Place, path_of
from formwork.guide.lowering.case import Case
from formwork.guide.lowering.nodes import Shape
from formwork.guide.lowering.plan import Plan
from formwork.verdict import strict
from formwork.verdict.dialect import json_pointer
from formwork.verdict.schema import Violation, unreadable

MAX_RIVALS = 64


@dataclass(frozen=True)
class Breach:
    """A key or a value that may not stand at `start`."""

    start: int
    barred: tuple[bytes, ...]  # it, and others that are known to fail in its place
    violation: Violation


@dataclass
class _Container:
    """An open object or array, or the document itself."""

    cases: list[Case]  # those that it may still be, if anything in it needs a check
    shapes: list[Shape]  # what its current member may be, in each of them
    boundary: int  # where its last member ended
    is_array: bool = False
    step: str | int | None = None  # None until the member's key has closed
    seen: dict[str, bytes] = field(default_factory=dict)  # keys or items as they were written, by canonical text

    def move_to(self, step: str | int | None) -> None:
        self.step = step
        if step is None:
            self.shapes = []
        else:
            self.shapes = [case.item(step) if isinstance(step, int) else case.member(step) for case in self.cases]


class Checks:
    """Reads one answer. It is of no use after a breach."""

    def __init__(self, plan: Plan) -> None:
        self.text = bytearray()
        self._plan = plan
        self._cursor = Cursor()
        self._open = [_Container([], [plan.root], boundary=0, step="")]

    @property
    def settled(self) -> int:
        """How much of the text no check can take back. The comma before a member is held with it."""
        for holder, inner in zip(self._open, [*self._open[1:], None], strict=True):
            is_open_choice = inner is not None and len(inner.cases) > 1
            is_distinct = holder.is_array and any(case.every("uniqueItems") for case in holder.cases)
            if holder.step is None or is_open_choice or is_distinct or not self._plan.loose.isdisjoint(holder.shapes):
                return holder.boundary
        return len(self.text)

    def read(self, piece: bytes) -> Breach | None:
        for byte in piece:
            self.text.append(byte)
            before, closed = self._cursor, list[Closed]()
            self._cursor = cursor = before.advance(self.text, closed)
            for value in closed:
                if breach := self._close(value):
                    return breach
            if cursor.frame and cursor.frame.start == before.offset:
                self._enter(cursor.frame)
            elif before.place is Place.KEY and cursor.place is Place.AFTER_KEY and (breach := self._key(before.start)):
                return breach
        return None

    def end(self) -> Breach | None:
        """A number that is the whole document closes only here."""
        if self._cursor.place is not Place.LITERAL:
            return None
        return self._close(Closed(None, self._cursor.start, len(self.text)))

    def _enter(self, frame: Frame) -> None:
        shapes, is_array = self._open[-1].shapes, isinstance(frame.step, int)
        cases = (
            []
            if self._plan.inexact.isdisjoint(shapes)
            else [c for held in dict.fromkeys(shapes) for c in self._plan.cases(held)]
        )
        cases = [case for case in cases if ("array" if is_array else "object") in case.types]
        self._open.append(_Container(cases, [], frame.start + 1, is_array=is_array))
        self._open[-1].move_to(0 if is_array else None)

    def _key(self, start: int) -> Breach | None:
        holder, written = self._open[-1], bytes(self.text[start:])
        name = json.loads(written)
        if name in holder.seen:
            problem = Violation(
                json_pointer(path_of(self._cursor.frame)), "properties", "the key has been written already"
            )
            return Breach(start, (written, *list(holder.seen.values())[-MAX_RIVALS:]), problem)
        holder.seen[name] = written
        holder.move_to(name)
        return None

    def _close(self, closed: Closed) -> Breach | None:
        written = bytes(self.text[closed.start : closed.end]) if self._needs_check(closed) else b""
        if self.text[closed.start] in b"[{":
            self._open.pop()
        holder = self._open[-1]
        if written and (violation := self._violation(holder, written)):
            pointer = json_pointer(path_of(closed.frame)) + violation.pointer
            rivals = list(holder.seen.values())[-MAX_RIVALS:] if holder.is_array else []
            return Breach(closed.start, (written, *rivals), Violation(pointer, violation.keyword, violation.message))
        holder.boundary = closed.end
        holder.move_to(holder.step + 1 if isinstance(holder.step, int) else None)
        return None

    def _needs_check(self, closed: Closed) -> bool:
        holder = self._open[-2 if self.text[closed.start] in b"[{" else -1]
        return bool(holder.cases) or not self._plan.inexact.isdisjoint(holder.shapes)

    def _violation(self, holder: _Container, written: bytes) -> Violation | None:
        """If there is none, the holder keeps only the cases that this member fits."""
        is_distinct = holder.is_array and any(case.every("uniqueItems") for case in holder.cases)
        try:
            value = strict.parse(written.decode())
            text = canonical_text(value) if is_distinct else ""
        except ValueError as error:  # nested too deeply, or a number of thousands of digits
            return unreadable(error)
        is_sure = len(holder.cases) == 1 and self._plan.inexact.isdisjoint(holder.shapes)
        fits = {shape: is_sure or self._plan.accepts(shape, value) for shape in dict.fromkeys(holder.shapes)}
        if not any(fits.values()):
            return self._plan.violation(holder.shapes[0], value)
        cases = [case for case, shape in zip(holder.cases, holder.shapes, strict=False) if fits[shape]]
        if is_distinct:
            if text in holder.seen:
                cases = [case for case in cases if not case.every("uniqueItems")]
                if not cases:
                    return Violation("", "uniqueItems", "the item is in the array already")
            holder.seen[text] = written
        holder.cases = cases
        return None
