"""Nodes that the search makes up, and the keywords that only they have."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

from jsonschema_rs.canonical.json import to_string as canonical_text

from formwork.guide.lowering.case import Case
from formwork.guide.lowering.nodes import STRING, Node, Shape

FAILS = "fails"  # holds a Failure
SOME_MEMBER = "someMember"  # holds a SomeMember
SOME_ITEM = "someItem"  # holds the first index that counts, and the node that an item from there on must fit

ANY_STRING = Node({"type": STRING})


class Failure(NamedTuple):
    """The value fails a keyword that has no opposite."""

    keyword: str
    part: Node


class SomeMember(NamedTuple):
    """The object has a property whose name fits `key` and whose value fits `value`."""

    key: Shape
    value: Node


def among(values: Iterable[Any]) -> Node:
    return Node({"enum": {canonical_text(value): value for value in values}})


@lru_cache(maxsize=1024)
def matching(pattern: str) -> Node:
    return Node({"pattern": pattern})


def failed(case: Case, keyword: str) -> list[Any]:
    """The values of this keyword that must not hold."""
    return [failure.part.keywords[keyword] for failure in case.every(FAILS) if failure.keyword == keyword]
