"""The diff of two JSON Schemas."""

from collections.abc import Iterator
from typing import Any

from jsonschema_rs.canonical.json import to_string as canonical_text

from formwork.constraint import Constraint
from formwork.grammars.diff.changes.walk import Walk
from formwork.grammars.diff.result import Change, Direction
from formwork.grammars.diff.search.finds import Find, Found, Miss
from formwork.grammars.diff.search.graph import ANY_MESSAGE, Graph
from formwork.grammars.diff.search.solver import Clock, Solver
from formwork.guide.lowering.nodes import NOTHING
from formwork.verdict.schema import validator_for


def document_outside(writer: Constraint, reader: Constraint, clock: Clock) -> Direction:
    if _are_spelled_alike(writer, reader):
        return Direction(False)
    graph = Graph(validator_for(reader), validator_for(writer), clock.tick)
    found = Solver(graph, clock).outside((graph.new,), (graph.old,))
    if not isinstance(found, Found):
        return Direction(False if found is Miss.EMPTY else None)
    reason = rejection(reader, found.value)
    return Direction(True, found.value, reason) if reason and not rejection(writer, found.value) else Direction(None)


def any_document(constraint: Constraint, clock: Clock) -> Find:
    graph = Graph(validator_for(constraint), validator_for(constraint), clock.tick)
    return Solver(graph, clock).outside((graph.new,), (NOTHING,))


def rejection(constraint: Constraint, document: Any) -> str | None:
    violation = validator_for(constraint).violation(document, ANY_MESSAGE)
    return f"At {violation.pointer or 'the top level'}: {violation.message}" if violation else None


def schema_changes(old: Constraint, new: Constraint, clock: Clock) -> Iterator[Change]:
    if not _are_spelled_alike(old, new):
        graph = Graph(validator_for(old), validator_for(new), clock.tick)
        yield from Walk(Solver(graph, clock)).changes((graph.old,), (graph.new,), "")


def _are_spelled_alike(one: Constraint, other: Constraint) -> bool:
    return len({canonical_text(validator_for(constraint).document.root) for constraint in (one, other)}) == 1
