"""What is watched in a rollout, and which of those things one request shows."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from formwork.grammars.fields import steps_of
from formwork.ledger.accounts import OUTAGES, Result, result_of
from formwork.outcome import Label, Outcome

Scalar: TypeAlias = str | bool | int | float | None


@dataclass(frozen=True)
class Signal:
    """Something that a request shows or does not. `rise` and `fall` are the least changes in its rate that matter."""

    name: str
    rise: float | None
    fall: float | None = None
    pointer: str | None = None  # for content: the answer has `value` here
    value: Scalar = None  # None stands for a field that is null, empty or left out


Plan: TypeAlias = tuple[Signal, ...]

RAW_FAILURES = Signal("raw failures", 0.01)
LOWER_LEVELS = Signal("lower levels", 0.0)
ERRORS = Signal("errors", 0.0)
RULE_VIOLATIONS = Signal("rule violations", 0.01)
BAD_FEEDBACK = Signal("bad feedback", 0.0)
HEALTH = (RAW_FAILURES, LOWER_LEVELS, ERRORS, RULE_VIOLATIONS, BAD_FEEDBACK)


class Sighting(NamedTuple):
    unit: int
    on_candidate: bool
    shown: int  # a bit for each signal, by its place in the plan
    is_request: bool = True  # and not feedback on one
    has_content: bool = False


def plain(value: Any) -> Any:
    """An empty value says no more than a missing one."""
    return None if value in ("", [], {}) else value


def identity(value: Scalar) -> tuple[bool, Scalar]:
    """To Python, true is 1."""
    return isinstance(value, bool), value


class Reader:
    def __init__(self, plan: Plan) -> None:
        self._bits = {signal.name: 1 << place for place, signal in enumerate(plan) if signal.pointer is None}
        self._fields: dict[tuple[str, ...], dict[tuple[bool, Scalar], int]] = {}
        for place, signal in enumerate(plan):
            if signal.pointer is not None:
                self._fields.setdefault(tuple(steps_of(signal.pointer)), {})[identity(signal.value)] = 1 << place

    def request(self, outcome: Outcome, unit: int, on_candidate: bool) -> Sighting:
        shown = sum(self._bits.get(signal.name, 0) for signal in _ailments(outcome))
        answer, job = outcome.answer, outcome.ask.job
        is_written = answer and answer.finish_reason == "stop" and answer.level != "default" and not answer.parts.calls
        # The counts of a field's values are stored, and they say what an answer held.
        if not (answer and is_written and outcome.ask.store and self._fields):
            return Sighting(unit, on_candidate, shown)
        document = json.loads(answer.text) if job.constraint and job.constraint.is_json else answer.text
        return Sighting(unit, on_candidate, shown | self.content(document), has_content=True)

    def complaint(self, unit: int, on_candidate: bool) -> Sighting:
        return Sighting(unit, on_candidate, self._bits.get(BAD_FEEDBACK.name, 0), is_request=False)

    def content(self, document: Any) -> int:
        shown = 0
        for steps, bits in self._fields.items():
            for value in map(plain, _values(document, steps)):
                if not isinstance(value, dict | list):
                    shown |= bits.get(identity(value), 0)
        return shown


def _ailments(outcome: Outcome) -> Iterator[Signal]:
    labels, result = [attempt.label for attempt in outcome.attempts], result_of(outcome)
    if next((label for label in labels if label not in OUTAGES), Label.OK) is not Label.OK:
        yield RAW_FAILURES
    if Label.RULE_VIOLATION in labels:
        yield RULE_VIOLATIONS
    if result is Result.DEGRADED:
        yield LOWER_LEVELS
    if result in (Result.FAILED, Result.REFUSED):  # a version's longer prompt can get a request refused
        yield ERRORS


def _values(node: Any, steps: Sequence[str]) -> list[Any]:
    """A member that is left out gives None, unless its parent is missing too."""
    found = [node]
    for step in steps:
        items = [item for each in found if isinstance(each, list) and step == "*" for item in each]
        found = items + [each.get(step) for each in found if isinstance(each, dict)]
    return found
