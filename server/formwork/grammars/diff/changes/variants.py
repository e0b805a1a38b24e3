"""A value's unions, spread out into variants that can be set beside those of another schema."""

from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import Any

from formwork.grammars.diff.result import shown
from formwork.guide.lowering.case import Case
from formwork.guide.lowering.nodes import NUMBERS, Node, Shape, type_of

MAX_VARIANTS = 256
KINDS = {"number": NUMBERS} | {kind: frozenset({kind}) for kind in ("string", "array", "object")}
OF_KIND = {kind: Node({"type": types}) for kind, types in KINDS.items()}


class Variant:
    """One branch of each union, with all that stands beside them."""

    def __init__(self, shape: Shape, case: Case) -> None:
        self.shape, self.case = shape, case

    @cached_property
    def values(self) -> dict[str, Any]:
        """Those that it lists. A type with one or two values lists them too."""
        if self.case.values is not None:
            return self.case.values
        words = {"null": None, "false": False, "true": True}
        return {text: word for text, word in words.items() if type_of(word) in self.case.types}

    @property
    def types(self) -> frozenset[str]:
        return self.case.types if self.case.values is None else frozenset(map(type_of, self.values.values()))

    @cached_property
    def tags(self) -> set[tuple[str, str]]:
        """The properties that have one value, which name the variants of most unions."""
        listed = ((name, plain(self.case.member(name)).values) for name in self.case.names)
        return {(name, *values) for name, values in listed if values and len(values) == 1}  # type: ignore[misc]

    def name(self, kind: str) -> str:
        if kind == "object" and self.tags:
            return ", ".join(f"{name} = {text}" for name, text in sorted(self.tags))
        return f"{kind} with {shown(self.case.names)}" if kind == "object" and self.case.names else kind


def plain(shape: Shape) -> Case:
    return Case().joined(tuple(part for node in shape for part in node.parts))


def variants_of(shape: Shape) -> list[Variant]:
    return list(islice(_spread(shape, set()), MAX_VARIANTS))


def _spread(shape: Shape, chosen: set[tuple[Node, str]]) -> Iterator[Variant]:
    case = plain(shape)
    unions = [(part, key) for part in case.parts for key in ("anyOf", "oneOf") if key in part.keywords]
    union = next((union for union in unions if union not in chosen), None)
    if not case.types or case.values == {}:
        return
    if union is None:
        yield Variant(shape, case)
        return
    for branch in union[0].keywords[union[1]]:
        yield from _spread((*shape, branch), chosen | {union})


def likeness(one: Variant, other: Variant) -> float:
    """Zero for two that are plainly different variants."""
    ours, theirs = dict(one.tags), dict(other.tags)
    if any(theirs.get(name, text) != text for name, text in ours.items()) and not one.tags & other.tags:
        return 0
    marks = [
        {*variant.case.parts, *variant.tags, *variant.case.names, *variant.case.keywords} for variant in (one, other)
    ]
    return (1 + len(marks[0] & marks[1])) / (1 + len(marks[0] | marks[1]))
