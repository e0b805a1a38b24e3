"""Walks over a parsed value, by JSON pointer."""

from collections.abc import Iterator
from typing import Any

from formwork.verdict.dialect import json_pointer


def children(value: Any, pointer: str) -> Iterator[tuple[str, Any, Any]]:
    """The pointer, key or index, and value of each member or item."""
    members = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, child in members:
        yield pointer + json_pointer([key]), key, child


def nodes(value: Any) -> Iterator[tuple[str, Any]]:
    """Every value in the document with its pointer, parents first."""
    pending = [("", value)]
    while pending:
        pointer, node = pending.pop()
        yield pointer, node
        pending.extend(reversed([(path, child) for path, _, child in children(node, pointer)]))


def leaves(value: Any) -> dict[str, Any]:
    """The scalars and empty containers, by pointer."""
    return {pointer: node for pointer, node in nodes(value) if not (node and isinstance(node, dict | list))}


def matches(pattern: str, pointer: str) -> bool:
    """`*` in the pattern stands for any one key or index."""
    wanted, steps = pattern.split("/"), pointer.split("/")
    return len(wanted) == len(steps) and all(want in ("*", step) for want, step in zip(wanted, steps, strict=True))
