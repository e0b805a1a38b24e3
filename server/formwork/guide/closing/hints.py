"""What a schema suggests for each place in a document. These are guesses: the grammar decides."""

import json
from collections.abc import Iterator
from functools import cache

from formwork.guide.closing.samples import sample_of
from formwork.guide.lowering.case import Case
from formwork.guide.lowering.characters import spelled
from formwork.guide.lowering.nodes import Shape, shape_of
from formwork.guide.lowering.plan import Plan

Cases = tuple[Case, ...]

SIZED_DEPTH = 8
ENDLESS = 1 << 64  # the size of what is nested deeper than that
CONTAINS_ROUND = 12  # a multiple of any likely number of `contains` keywords
_OPENERS = {"null": [b"null"], "boolean": [b"false", b"true"], "integer": [b"0"], "string": [b'"']}
_OPENERS |= {"fraction": [], "array": [b"["], "object": [b"{"]}
_DIGITS = [bytes([byte]) for byte in b"1234567890-"]


class Hints:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._size = cache(self._size_of)
        self._members = cache(self._members_of)
        self.openers = cache(self._openers_of)
        self.key_order = cache(plan.key_order)
        self.root = self._by_size(plan.root)
        self.least_size = self._size(self.root[0], SIZED_DEPTH) % ENDLESS if self.root else 0

    def members(self, cases: Cases, step: bytes | int) -> Cases:
        """What a member of these may be, the likely shortest first."""
        return self._members(cases, _first_like(step, cases) if isinstance(step, int) else step)

    def keys(self, cases: Cases, last: str | None) -> Iterator[str]:
        """The names that may follow the key `last`: first the next one that is required, then all others."""
        ahead = [(case, self.names_after(case, last)) for case in cases if "object" in case.types]
        for case, names in ahead:
            if (required := next((name for name in names if name in case.required), None)) is not None:
                yield required
        yield from (name for _, names in ahead for name in names)

    def names_after(self, case: Case, last: str | None) -> list[str]:
        names = self.key_order(case)
        return names[names.index(last) + 1 :] if last in names else names

    def _members_of(self, cases: Cases, step: bytes | int) -> Cases:
        if isinstance(step, int):
            shapes = [shape for case in cases if "array" in case.types for shape in _item_shapes(case, step)]
        else:
            shapes = [case.member(json.loads(b'"%b"' % step)) for case in cases if "object" in case.types]
        return tuple(dict.fromkeys(case for shape in dict.fromkeys(shapes) for case in self._by_size(shape)))

    def _by_size(self, shape: Shape) -> Cases:
        return tuple(sorted(self._plan.cases(shape), key=lambda case: self._size(case, SIZED_DEPTH)))

    def _openers_of(self, cases: Cases) -> list[bytes]:
        """Ways to begin the value."""
        found = []
        for case in cases:
            if case.values is not None:
                found += sorted(map(_written, case.values.values()), key=len)
                continue
            for kind in sorted(case.types, key=lambda kind: (self._size_as(case, kind, SIZED_DEPTH), kind)):
                found += _OPENERS[kind] + (_DIGITS if kind in ("integer", "fraction") else [])
        return list(dict.fromkeys(found))

    def _size_of(self, case: Case, depth: int) -> int:
        """About the fewest bytes of such a value."""
        if case.values is not None:
            return min((len(_written(value)) for value in case.values.values()), default=ENDLESS)
        return min((self._size_as(case, kind, depth) for kind in case.types), default=ENDLESS)

    def _size_as(self, case: Case, kind: str, depth: int) -> int:
        def least(shape: Shape) -> int:
            sizes = (self._size(held, depth - 1) for held in self._plan.cases(shape))
            return min(sizes, default=ENDLESS) if depth else ENDLESS

        if kind == "object":
            return 2 + sum(len(name) + 4 + least(case.member(name)) for name in case.required)
        if kind == "array":
            count = case.span("Items")[0]
            return 2 + (count and count * (1 + least(case.item(0))))
        if kind == "string":
            return 2 + max(case.span("Length")[0], *map(len, string_samples((case,))), 8 * len(case.every("format")))
        return 0 if kind == "null" else 1  # null invents the least


def _item_shapes(case: Case, index: int) -> list[Shape]:
    """Items take turns to be what each `contains` waits for, or the array might never be allowed to close."""
    wanted = [node for node, least, _ in case.every("contains") if least]
    return [*([shape_of(*case.item(index), wanted[index % len(wanted)])] if wanted else []), case.item(index)]


def _first_like(index: int, cases: Cases) -> int:
    """An early index with the same hints."""
    prefix = max((case.prefix_length for case in cases), default=0)
    return index if index < prefix else prefix + (index - prefix) % CONTAINS_ROUND


def string_samples(cases: Cases) -> list[bytes]:
    """Insides of strings that the cases probably allow."""
    texts = [sample_of(pattern) for case in cases for pattern in case.every("pattern")]
    texts += [value for case in cases for value in (case.values or {}).values() if isinstance(value, str)]
    return [spelled(text).encode(errors="ignore") for text in texts if text]


def key_samples(cases: Cases) -> list[bytes]:
    return [spelled(sample_of(pattern)).encode(errors="ignore") for case in cases for pattern in case.patterns]


def _written(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode(errors="ignore")
