"""Ends a JSON document: close what may be closed, and give what is still required its shortest value."""

import json
from collections.abc import Iterable, Mapping
from random import Random
from typing import NamedTuple

from formwork.guide.closing.ending import Ending, Touch, Verb
from formwork.guide.closing.hints import Cases, Hints, key_samples, string_samples
from formwork.guide.closing.walker import Walker
from formwork.guide.cursor import Closed, Cursor, Frame, Place, path_of
from formwork.guide.lowering.characters import spelled
from formwork.verdict.dialect import json_pointer

# Tokens that a model needs for a fair try at a value, by its first byte. They include the spaces of its layout.
WISHES = {ord('"'): 12, ord("["): 10, ord("{"): 2} | dict.fromkeys(b"-0123456789", 6)
WISH_FOR_A_WORD = 3
CHANCE_OF_MORE = 0.4  # that a shaken array or object gets another member
_SOLID = -1 << 0x21  # the mask of all bytes but white space
_ANY_OPENER = [bytes([byte]) for byte in b'n0"[{f123456789t-']
_VARIED = b"abcdefghijklmnopqrstuvwxyz0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"


class _Spot(NamedTuple):
    pointer: str
    cases: Cases


class JsonEnding:
    """One search, from where the walker stands.

    The shortest values may fail a check, as two empty strings fail `uniqueItems`. Under each pointer in `shaken`, it
    draws values at random instead, seeded by the number given.
    """

    def __init__(self, walker: Walker, cursor: Cursor, hints: Hints, shaken: Mapping[str, int]) -> None:
        self._walker, self._cursor, self._hints, self._shaken = walker, cursor, hints, shaken
        self._cut = len(walker.text)
        self._ending = Ending()
        self._spots: dict[tuple[int, bytes | int], _Spot] = {}

    def find(self, limit: int) -> Ending | None:
        walker, ending = self._walker, self._ending
        is_open = self._cursor.place in (Place.STRING, Place.LITERAL)
        if is_open and not self._end_scalar(self._cut, is_new=False):
            return None
        while (self._cursor.frame or self._cursor.place is Place.BEFORE_VALUE) and ending.is_whole:
            if walker.is_overdue or not self._step():
                return None
            ending.is_whole = len(walker.text) - self._cut <= limit
        ending.text = bytes(walker.text[self._cut :])
        return ending

    def _step(self) -> bool:
        place, frame = self._cursor.place, self._cursor.frame
        if frame is None:
            return self._value()
        match place:
            case Place.KEY:
                return self._key(frame, bytes(self._walker.text[self._cursor.start :]))
            case Place.AFTER_KEY:
                return self._write([b":"])
            case Place.BEFORE_KEY:
                return self._close(frame) or self._key(frame, b"")
            case Place.BEFORE_VALUE:
                return self._close(frame) or self._value()
            case _:
                return self._close(frame) or self._write([b","])

    def _close(self, frame: Frame) -> bool:
        at, is_array = len(self._walker.text), isinstance(frame.step, int)
        closer, is_empty = b"]" if is_array else b"}", self._cursor.start == frame.start + 1
        if not self._walker.allows(closer):
            return False
        may_go_on = self._walker.mask() & _SOLID & ~(1 << closer[0]) if is_empty else self._walker.allows(b",")
        if may_go_on and (dice := self._dice(frame)) and dice.random() < CHANCE_OF_MORE:
            return False
        if is_empty and frame.start >= self._cut:
            self._ending.touches.append(Touch(at, at + 1, frame.parent, "filled"))
        elif may_go_on and (is_array or self._omits(frame, None)):
            self._ending.touches.append(Touch(at, at + 1, frame.parent, "shortened"))
        return self._write([closer])

    def _omits(self, frame: Frame, key: str | None) -> bool:
        """Whether going on with this key, or with none, passes over a property that the model might have written."""
        cases = [case for case in self._spot(frame.parent).cases if "object" in case.types and case.values is None]
        ahead = [self._hints.names_after(case, _last_key(frame)) for case in cases]
        is_map = any(case.patterns or case.every("additionalProperties") or not case.names for case in cases)
        return (is_map and key is None) or any(names[:1] != ([] if key is None else [key]) for names in ahead)

    def _key(self, frame: Frame, typed: bytes) -> bool:
        at, cases = len(self._walker.text), self._spot(frame.parent).cases
        names = list(self._hints.keys(cases, _last_key(frame)))
        if dice := self._dice(frame):
            dice.shuffle(names)
        for name in names:
            key = f'"{spelled(name)}"'.encode(errors="ignore")
            if key.startswith(typed) and self._write([key[len(typed) :]]):
                if self._omits(frame, name):
                    self._ending.touches.append(Touch(at, len(self._walker.text), frame.parent, "shortened"))
                return True
        self._ending.damage += 1
        dice = None if typed else dice or Random(at)  # or each made-up key would be the same
        if not ((typed or self._write([b'"'])) and self._end_string(key_samples(cases), dice)):
            return False
        self._ending.touches.append(Touch(at, len(self._walker.text), frame.parent, "shortened" if typed else "filled"))
        return True

    def _value(self) -> bool:
        at, frame = len(self._walker.text), self._cursor.frame
        openers = self._hints.openers(self._spot(frame).cases)
        if dice := self._dice(frame):
            openers = dice.sample(openers, len(openers))
        if not (self._write(openers) or self._write(_ANY_OPENER)):
            return False
        place = self._cursor.place
        wish = WISH_FOR_A_WORD if place is Place.AFTER_VALUE else WISHES.get(self._walker.text[at], WISH_FOR_A_WORD)
        self._ending.wishes[at] = wish
        if place in (Place.BEFORE_KEY, Place.BEFORE_VALUE):
            return True
        if dice and place is Place.LITERAL:
            self._vary(dice)
        return self._end_scalar(at, is_new=True, dice=dice)

    def _end_scalar(self, at: int, is_new: bool, dice: Random | None = None) -> bool:
        walker, (_, place, frame, start, _) = self._walker, self._cursor
        if place is Place.STRING and not self._end_string(string_samples(self._spot(frame).cases), dice):
            return False
        if place is Place.LITERAL:
            ends = 1 << ord(",") | 1 << ord("]") | 1 << ord("}")
            if not (walker.reach(lambda: walker.may_end or bool(walker.mask() & ends), []) and self._write([b""])):
                return False
            self._ending.ends[start] = len(walker.text)
        verb: Verb = "filled" if is_new else "shortened"
        self._ending.touches.append(Touch(at, len(walker.text), frame, verb, walker.text[-1:].isdigit()))
        self._ending.damage += is_new
        return True

    def _end_string(self, samples: list[bytes], dice: Random | None) -> bool:
        walker = self._walker

        def may_close() -> bool:
            return walker.allows(b'"') and not self._cursor.advance(walker.text).escaped

        if dice:
            if dice.random() < 0.5:  # a pattern may leave room only at the end
                walker.reach(may_close, samples)
            self._vary(dice)
        return walker.reach(may_close, samples) and self._write([b'"'])

    def _vary(self, dice: Random) -> None:
        for _ in range(dice.choice((1, 1, 2, 3))):
            mask = self._walker.mask()
            if options := [bytes([byte]) for byte in _VARIED if mask >> byte & 1]:
                self._write([dice.choice(options)])

    def _spot(self, frame: Frame | None) -> _Spot:
        """Of the frame's current member. Each is kept, or the work would grow with the square of the depth."""
        unknown = []
        while frame and (frame.start, frame.step) not in self._spots:
            unknown.append(frame._replace(parent=None))
            frame = frame.parent
        spot = self._spots[frame.start, frame.step] if frame else _Spot("", self._hints.root)
        for inner in reversed(unknown):
            spot = _Spot(spot.pointer + json_pointer(path_of(inner)), self._hints.members(spot.cases, inner.step))
            self._spots[inner.start, inner.step] = spot
        return spot

    def _dice(self, frame: Frame | None) -> Random | None:
        if not self._shaken:
            return None
        pointer = self._spot(frame).pointer
        draws = [draw for region, draw in self._shaken.items() if f"{pointer}/".startswith(f"{region}/")]
        return Random(f"{pointer} {draws} {self._cursor.place} {len(self._walker.text) - self._cut}") if draws else None

    def _write(self, options: Iterable[bytes]) -> bool:
        """Write the first option that the grammar allows."""
        if not any(map(self._walker.take, options)):
            return False
        closed: list[Closed] = []
        self._cursor = self._cursor.advance(self._walker.text, closed)
        self._ending.ends.update((value.start, value.end) for value in closed)
        return True


def _last_key(frame: Frame) -> str | None:
    return json.loads(b'"%b"' % frame.step) if frame.step and isinstance(frame.step, bytes) else None
