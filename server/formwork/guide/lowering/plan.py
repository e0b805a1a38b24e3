"""What is known of each value in a schema: its cases, the order of its keys, and where masks fall short."""

import math
from typing import Any

from formwork.guide.lowering.case import Case
from formwork.guide.lowering.expansion import Expansion
from formwork.guide.lowering.limits import Budget
from formwork.guide.lowering.nodes import NOTHING, Node, Reader, Shape, is_leaf, shape_of
from formwork.verdict.schema import SchemaValidator, Violation

MAX_CONTAINS_STATES = 300


class Plan:
    def __init__(self, validator: SchemaValidator, grounding: str) -> None:
        self.document = validator.document
        self.grounding = grounding
        self.budget = Budget(self.document)
        self._validator = validator
        reader = Reader(self.document)
        self.is_dynamic = reader.is_dynamic
        self.root = (reader.root,) if self.is_dynamic else shape_of(reader.root)
        self.cases = Expansion(self.accepts, self.budget).cases
        self.loose: set[Shape] = set()  # the mask allows too much of such a value as a whole
        self.inexact: set[Shape] = set()  # those, any that could repeat an item, and all that can hold either
        self.has_free_keys = False  # whether the mask lets some object repeat a key

    def accepts(self, shape: Shape, value: Any) -> bool:
        self.budget.spend(shape)
        return all(self._fits(node, value) for node in self._standing_alone(shape))

    def violation(self, shape: Shape, value: Any) -> Violation | None:
        node = next((node for node in self._standing_alone(shape) if not self._fits(node, value)), None)
        if node and node.source is not None:
            return self._validator.violation(value, self.grounding, self.document.pointer(node.source))
        return Violation("", "not", "the value is not allowed here") if node else None

    def _standing_alone(self, shape: Shape) -> Shape:
        if self.is_dynamic and shape != self.root:  # then a subschema that links to others has no meaning on its own
            return tuple(node for node in shape if is_leaf(node.source or node.negated.source or {}))
        return shape

    def _fits(self, node: Node, value: Any) -> bool:
        if node.source is not None:
            return self._validator.accepts(value, self.grounding, self.document.pointer(node.source))
        return node is not NOTHING and not self._fits(node.negated, value)

    def key_order(self, case: Case) -> list[str]:
        """The names that come in a fixed order, ahead of any others."""
        rule = shape_of(*case.every("propertyNames"))
        if not rule:
            return case.names
        listed = [name for kind in self.cases(rule) for name in (kind.values or {}).values() if isinstance(name, str)]
        return [name for name in dict.fromkeys(case.names + listed) if self.accepts(rule, name)]


def counted_contains(case: Case) -> list[tuple[Node, int, int | None]]:
    """The array's `contains` keywords, if a grammar of fair size can count their matches."""
    wanted = case.every("contains")
    least, most = case.span("Items")
    lengths = max(least, case.prefix_length, 1) if most is None else most
    states = lengths * math.prod(2 * (max(fewest, limit or 0) + 1) for _, fewest, limit in wanted)
    return wanted if states <= MAX_CONTAINS_STATES else []
