"""Two schemas as one graph, in which subschemas that say the same are one node.

Whatever did not change then cancels out at a glance, however hard its keywords are to reason about.
"""

from collections.abc import Callable, Iterator
from typing import Any

from jsonschema_rs.canonical.json import to_string as canonical_text

from formwork.guide.lowering.nodes import ANYTHING, NOTHING, UNMASKED, Node, Reader, shape_of, type_of
from formwork.guide.lowering.unevaluated import restate_unevaluated
from formwork.verdict.patterns import pattern_test
from formwork.verdict.schema import SchemaValidator

RESTATED = "restated"  # marks a node whose `unevaluated*` keyword is now said by a member of its `allOf`
UNEVALUATED = ("unevaluatedProperties", "unevaluatedItems")
UNORDERED = {"allOf", "anyOf", "oneOf"}


class _AnyMessage(str):
    """Any string is a span of some message, so grounding says nothing of a document on its own."""

    def __contains__(self, span: object) -> bool:
        return True


ANY_MESSAGE = _AnyMessage()


class Graph:
    def __init__(self, old: SchemaValidator, new: SchemaValidator, tick: Callable[[], None]) -> None:
        validators = (new, old)  # the first of two twins is kept, and witnesses follow its order of keys
        readers = [Reader(validator.document) for validator in validators]
        self.is_dynamic = any(reader.is_dynamic for reader in readers)
        self._validators = {id(source): held for held in validators for source in held.document.subschemas}
        _spell_out(_reachable([reader.root for reader in readers]))
        roots = [_target(reader.root) for reader in readers]
        merged = _merged(_reachable(roots), tick)
        self.new, self.old = (merged[root] for root in roots)

    def accepts(self, node: Node, value: Any) -> bool:
        """By the real validator, down from the nodes that the search makes up."""
        if node.source is None:
            return all(self._holds(keyword, held, value) for keyword, held in node.keywords.items())
        validator = self._validators[id(node.source)]
        return validator.violation(value, ANY_MESSAGE, validator.document.pointer(node.source)) is None

    def _holds(self, keyword: str, held: Any, value: Any) -> bool:
        match keyword:
            case "type":
                return type_of(value) in held
            case "enum" | "notEnum":
                return (canonical_text(value) in held) == (keyword == "enum")
            case "pattern":
                return pattern_test(held)(value)
            case "required":
                return not isinstance(value, dict) or all(name in value for name in held)
            case "not":
                return not self.accepts(held, value)
            case "anyOf":
                return any(self.accepts(branch, value) for branch in held)
            case "oneOf":
                return sum(self.accepts(branch, value) for branch in held) == 1
            case "if":
                return self.accepts(held[1] if self.accepts(held[0], value) else held[2], value)
        raise AssertionError(f"No made-up node is tested for `{keyword}`")


def _target(node: Node) -> Node:
    """Past any plain `$ref`."""
    return next(iter(shape_of(node)), ANYTHING)


def _links(held: Any, place: str = "") -> Iterator[tuple[str, Node]]:
    """The nodes among a node's keywords, each with its place there."""
    if isinstance(held, Node):
        yield place, _target(held)
    elif isinstance(held, dict):
        for key, member in held.items():
            yield from () if (place, key) == ("", "enum") else _links(member, f"{place}{key!r}")
    elif isinstance(held, list | tuple):
        for index, member in enumerate(held):
            yield from _links(member, place if place.strip("'") in UNORDERED else f"{place}{index},")


def _reachable(roots: list[Node]) -> list[Node]:
    found = dict.fromkeys([ANYTHING, NOTHING])
    for root in roots:
        pending = [root]
        for node in pending:
            if node not in found:
                found[node] = None
                pending += [linked for _, linked in _links(node.keywords)]
    return list(found)


def _spell_out(nodes: list[Node]) -> None:
    """Makes each node's keywords say all that its meaning depends on."""
    restated = [
        (node, keyword, plain)
        for node in nodes
        for keyword, plain in zip(
            filter(node.keywords.__contains__, UNEVALUATED), restate_unevaluated(node), strict=True
        )
    ]
    for node, keyword, plain in restated:
        node.keywords.setdefault("allOf", []).append(plain)
        if plain.keywords.pop(UNMASKED, None) is None:
            node.keywords[RESTATED] = {**node.keywords.get(RESTATED, {}), keyword: True}
            del node.keywords[keyword]
    for node in nodes:
        if UNMASKED in node.keywords and node.source:
            leftovers = ("$ref", "$dynamicRef", "$recursiveRef", "contentEncoding", "contentMediaType")
            node.keywords[UNMASKED] = tuple(node.source.get(keyword) for keyword in leftovers)


def _label(held: Any, keyword: str = "") -> Any:
    """Hashable, blind to order where order means nothing, and without the nodes."""
    if keyword in ("enum", "required"):
        return frozenset(held)
    if isinstance(held, list | tuple):
        return tuple(map(_label, held))
    if isinstance(held, dict):
        return frozenset(held)
    return Node if isinstance(held, Node) else held


def _merged(nodes: list[Node], tick: Callable[[], None]) -> dict[Node, Node]:
    """Each node's stand-in. Nodes are told apart round by round, so recursive twins stay together."""
    links = {node: list(_links(node.keywords)) for node in nodes}
    marks: list[Any] = [frozenset((key, _label(held, key)) for key, held in node.keywords.items()) for node in nodes]
    numbers: dict[Any, int] = {}
    while True:
        tick()
        known, numbers = len(numbers), {}
        colours = {node: numbers.setdefault(mark, len(numbers)) for node, mark in zip(nodes, marks, strict=True)}
        if len(numbers) == known:
            break
        marks = [(colours[node], *sorted((place, colours[to]) for place, to in links[node])) for node in nodes]
    models: dict[int, Node] = {}
    for node in sorted(nodes, key=lambda node: node.source is None):  # the validator can test one that has a source
        models.setdefault(colours[node], node)
    fresh = {colour: Node({}, model.source) for colour, model in models.items()}
    fixed = {colours[node]: node for node in (ANYTHING, NOTHING)}
    merged = {node: fixed.get(colours[node]) or fresh[colours[node]] for node in nodes}
    for colour, node in fresh.items():
        for keyword, held in models[colour].keywords.items():
            node.keywords[keyword] = held if keyword == "enum" else _relinked(held, merged)
    return merged


def _relinked(held: Any, merged: dict[Node, Node]) -> Any:
    if isinstance(held, Node):
        return merged[_target(held)]
    if isinstance(held, dict):
        return {key: _relinked(member, merged) for key, member in held.items()}
    if isinstance(held, list | tuple):
        return type(held)(_relinked(member, merged) for member in held)
    return held
