"""How a search ends."""

from collections.abc import Iterable, Iterator
from enum import Enum
from typing import Any, NamedTuple, Protocol

from formwork.guide.lowering.nodes import Node, Shape

MAX_SIZE = 1_000_000  # values and characters in a witness


class Found(NamedTuple):
    value: Any
    size: int = 1


class Miss(Enum):
    EMPTY = "no value exists"  # a proof
    UNKNOWN = "none was found"


Find = Found | Miss


class Finder(Protocol):
    """What the search for one type of value needs of the whole."""

    def find(self, shape: Shape) -> Find: ...

    def accepts(self, node: Node, value: Any) -> bool: ...

    def tick(self) -> None:
        """Raises once the time is up."""


def first(finds: Iterable[Find]) -> Find:
    """Of alternatives: empty only if every one is."""
    miss = Miss.EMPTY
    for find in finds:
        if isinstance(find, Found):
            return find
        if find is Miss.UNKNOWN:
            miss = find
    return miss


def unproven(find: Find) -> Find:
    """For a search that made a guess, where another guess might have done better."""
    return find if isinstance(find, Found) else Miss.UNKNOWN


def holding(container: Any, members: Iterable[Found]) -> Find:
    size = 1 + sum(member.size for member in members)
    return Found(container, size) if size <= MAX_SIZE else Miss.UNKNOWN


def numbered(value: Any, number: int) -> Iterator[Any]:
    """Copies with the number worked into one string or number."""
    if isinstance(value, str):
        yield from (f"{value}{number}", f"{value[: -len(str(number))]}{number}", f"{number}{value}")
    elif isinstance(value, dict):
        yield from (value | {name: other} for name, held in value.items() for other in numbered(held, number))
    elif isinstance(value, list):
        yield from ([other, *value[1:]] for held in value[:1] for other in numbered(held, number))
    elif value is not None and not isinstance(value, bool):
        yield value + number
