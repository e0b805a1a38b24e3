"""Exercises the fallback on live requests, so that it does not rot between outages."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from formwork.errors import OverloadedError, RequestError
from formwork.ladder.brief import Brief
from formwork.ladder.call import Call
from formwork.ladder.clock import now
from formwork.ladder.retries import Retries
from formwork.ladder.rung import Rung
from formwork.ladder.settings import DrillSettings
from formwork.outcome import Answer, Drill
from formwork.parts import ToolCall
from formwork.verdict import pointers, strict

_MAX_RUNNING = 4


class Drills:
    """A drill yields to real work, so a busy fallback could starve them all. One that is overdue does not yield."""

    def __init__(self, fallback: Rung, settings: DrillSettings, record: Callable[[Drill], None]) -> None:
        self._fallback = fallback
        self._settings = settings
        self._record = record
        self._credit = 0.0
        self._last: float | None = None
        self._running: set[asyncio.Task[None]] = set()

    def consider(self, brief: Brief, primary: Answer) -> None:
        """Called with each answer of the primary. A steady share of them starts a drill."""
        if self._last is None:
            self._last = now()
        self._credit += self._settings.share
        overdue = now() - self._last >= self._settings.max_gap_seconds
        if not overdue and (self._credit < 1 or len(self._running) >= _MAX_RUNNING):
            self._credit = min(self._credit, 1)
            return
        self._credit = max(self._credit - 1, 0)
        if overdue:
            self._last = now()
        task = asyncio.create_task(self._drill(brief, primary, background=not overdue))
        self._running.add(task)
        task.add_done_callback(self._running.discard)

    async def close(self) -> None:
        for task in self._running:
            task.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)

    async def _drill(self, brief: Brief, primary: Answer, background: bool) -> None:
        ask = replace(brief.ask, stream=False, retry=False, fail_rungs=frozenset())
        once = replace(brief, ask=ask, level="fallback")
        call = Call(once, self._fallback, replace(Retries(once, self._fallback).job, background=background))
        try:
            async for _ in call.run():
                pass
        except RequestError:  # too long for the fallback, say, which would have been skipped
            return
        if background and isinstance(call.error, OverloadedError):
            return
        self._last = now()
        if call.error is None:
            self._fallback.recent_seconds.append(call.seconds)
        self._record(_scored(once, call, primary))


def _scored(brief: Brief, call: Call, primary: Answer) -> Drill:
    expected, given = (
        _fields(brief, primary.text, primary.parts.calls),
        _fields(brief, call.verdict.passed, call.verdict.calls),
    )
    matched = sum(pointer in given and _same(given[pointer], value) for pointer, value in expected.items())
    missed = _escalates(brief, expected) and not _escalates(brief, given)
    return Drill(brief.ask, call.attempt(), matched / len(expected) if expected else None, missed)


def _fields(brief: Brief, text: str | None, calls: tuple[ToolCall, ...]) -> dict[str, Any]:
    if calls:
        return pointers.leaves({"tool_calls": [strict.parse(call.as_line()) for call in calls]})
    constraint = brief.ask.job.constraint
    if text is None or constraint is None:
        return {}
    leaves = pointers.leaves(strict.parse(text) if constraint.is_json else text)
    fixed = brief.fixed  # these are not the fallback's to get right
    return {at: value for at, value in leaves.items() if not any(pointers.matches(each, at) for each in fixed)}


def _same(one: Any, other: Any) -> bool:
    return bool(one == other) and isinstance(one, bool) == isinstance(other, bool)


def _escalates(brief: Brief, fields: dict[str, Any]) -> bool:
    patterns = brief.policy.escalation
    return any(
        value and pointers.matches(pattern, pointer) for pointer, value in fields.items() for pattern in patterns
    )
