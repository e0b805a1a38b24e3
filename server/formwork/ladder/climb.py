"""One request's way over the levels."""

import asyncio
import logging
from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing
from dataclasses import replace

from formwork.ask import Level
from formwork.errors import (
    ContextLengthError,
    EngineUnavailableError,
    FormworkError,
    InvalidAnswerError,
    OverloadedError,
    RequestError,
)
from formwork.job import Usage
from formwork.ladder.brief import BULKY, Brief
from formwork.ladder.cache import AnswerCache
from formwork.ladder.call import Call, DeadlineError
from formwork.ladder.clock import now
from formwork.ladder.deadline import Deadline
from formwork.ladder.outflow import Outflow
from formwork.ladder.retries import INVALID, Retries
from formwork.ladder.rung import Rung
from formwork.outcome import Answer, Attempt, Delta, Label
from formwork.verdict.judge import Judge

log = logging.getLogger(__name__)


class Climb:
    """`run` yields what may be streamed, and then either `answer` is set or it has raised."""

    def __init__(self, brief: Brief, rungs: Mapping[Level, Rung], cache: AnswerCache) -> None:
        self.answer: Answer | None = None
        self._brief = brief
        self._rungs = rungs
        self._cache = cache
        self._calls: list[Call] = []
        self._delivered: Call | None = None
        self._cut: tuple[Call, int] | None = None
        self._error: FormworkError | None = None
        self._models_are_spent = False
        self._first_level: Level = "primary"
        self._deadline = Deadline(brief.ask.deadline_ms, brief.settings.deadline_reserve)

    @property
    def attempts(self) -> tuple[Attempt, ...]:
        return tuple(call.attempt(delivered=call is self._delivered) for call in self._calls)

    def unsent(self, answer: Answer) -> Delta:
        """What a stream has yet to be given of the answer."""
        text, parts = (self._delivered.outflow if self._delivered else Outflow(self._brief)).rest_of(answer)
        return Delta(text, answer.model, answer.level, parts)

    async def run(self, levels: tuple[Level, ...]) -> AsyncGenerator[Delta]:
        ask, self._first_level = self._brief.ask, levels[0]
        if ask.retry and not ask.fail_rungs and levels[0] == "primary" and "cache" in (ask.ladder or ("cache",)):
            self._stand_in(self._cache.for_repeat(ask), "cache", degraded=False)
        for position, level in enumerate(levels):
            if self.answer:
                return
            if level in self._rungs:
                async with aclosing(self._try_model(self._rungs[level], levels[position + 1 :])) as deltas:
                    async for delta in deltas:
                        yield delta
            elif level not in ask.fail_rungs:
                kept = self._cache.for_outage(ask) if level == "cache" else self._default()
                self._stand_in(kept, level, degraded=position > 0)
        if self.answer is None and self._cut:
            self._deliver(*self._cut)
        if self.answer is None:
            raise self._error or EngineUnavailableError(f"None of these levels has an answer: {', '.join(levels)}.")

    async def _try_model(self, rung: Rung, later: tuple[Level, ...]) -> AsyncGenerator[Delta]:
        if not self._may_attempt() or not self._admits(rung, later):
            return
        following = next((self._rungs[level] for level in later if level in self._rungs), None)
        cutoff = self._deadline.cutoff_before(following if self._brief.ask.retry else None)
        brief = self._brief.at(rung.level)
        is_bulky = brief.constraint and len(brief.constraint.source) > BULKY  # and is slow to put into a prompt
        retries = await asyncio.to_thread(Retries, brief, rung) if is_bulky else Retries(brief, rung)
        while True:
            call = Call(brief, rung, retries.job)
            self._calls.append(call)
            try:
                async with aclosing(call.run(cutoff, self._deadline.at)) as deltas:
                    async for delta in deltas:
                        yield delta
            except RequestError as error:
                self._calls.pop()  # the model never ran
                if retries.is_amended:
                    return
                if not isinstance(error, ContextLengthError):
                    raise
                if retries.after_overflow(error):
                    continue
                self._error = self._error or error
                return
            self._learn_from(call)
            wait = self._wait_for_retry(call, retries, cutoff)
            if wait is None:
                self._conclude(call, retries.trimmed_messages)
                return
            self._note_failure(call, retries.trimmed_messages)
            await asyncio.sleep(wait)

    def _may_attempt(self) -> bool:
        if not self._calls:
            return True
        # Tokens lost to an engine's failure are left out, or one crash on a long prompt would bar the fallback.
        costs = [call.usage.prompt_tokens + call.usage.completion_tokens for call in self._calls if not call.error]
        affordable = sum(costs) + sum(costs[-1:]) <= self._brief.settings.max_total_tokens
        return self._brief.ask.retry and affordable and not self._models_are_spent and now() < self._deadline.at

    def _admits(self, rung: Rung, later: tuple[Level, ...]) -> bool:
        """With nothing left to fall back on, even a failing model is worth a try."""
        if not later or rung.breaker.admits():
            return True
        self._error = EngineUnavailableError(f"{rung.engine.model} keeps failing, and is being left to recover.")
        return False

    def _learn_from(self, call: Call) -> None:
        if call.error is None:
            call.rung.answered(call.seconds if call.finish else None)
        elif not (isinstance(call.error, OverloadedError | DeadlineError) or call.forced):
            call.rung.failed()

    def _wait_for_retry(self, call: Call, retries: Retries, cutoff: float) -> float | None:
        if call.verdict.passed is not None or call.sent or not self._may_attempt():
            return None
        wait = retries.after(call)
        return wait if wait is not None and now() + wait < cutoff else None

    def _conclude(self, last: Call, trimmed_messages: int) -> None:
        """After a model's last attempt: deliver it, end the stream, or leave the request to the next level."""
        label = last.verdict.label
        if last.verdict.passed is not None or label is Label.LENGTH_TRUNCATED or (label is Label.RUNAWAY and last.sent):
            self._deliver(last, trimmed_messages)
            return
        error = self._note_failure(last, trimmed_messages)
        if last.sent:
            raise error
        self._models_are_spent = label in INVALID and self._brief.settings.on_invalid in ("retry", "fail")

    def _note_failure(self, call: Call, trimmed_messages: int) -> FormworkError:
        if call.verdict.label in (Label.RUNAWAY, Label.LENGTH_TRUNCATED):
            self._cut = self._cut or (call, trimmed_messages)
        model, verdict = call.rung.engine.model, call.verdict
        self._error = call.error or InvalidAnswerError(
            f"No valid answer came. Attempt {len(self._calls)}, on {model}, was {verdict.label}: {verdict.detail}"
        )
        return self._error

    def _deliver(self, call: Call, trimmed_messages: int) -> None:
        passed = call.verdict.passed
        self._delivered = call
        self.answer = Answer(
            text=call.text if passed is None else passed,
            finish_reason="length" if passed is None else "stop",
            model=call.rung.engine.model,
            level=call.rung.level,
            usage=self._with_all_passes(call.usage),
            attempts=len(self._calls),
            adjusted=call.adjusted + call.verdict.adjusted,
            degraded=call.rung.level != self._first_level,
            trimmed_messages=trimmed_messages,
            parts=call.parts if passed is None else replace(call.parts, calls=call.verdict.calls),
            grammar=self._brief.ask.grammar,
        )
        self._cache.keep(self._brief.ask, self.answer)

    def _stand_in(self, answer: Answer | None, level: Level, degraded: bool) -> None:
        """Deliver an answer that no attempt of this request wrote."""
        if answer:
            usage, version = self._with_all_passes(Usage()), self._brief.version
            text = version.stamped(answer.text, level) if version and answer.text else answer.text
            answer = replace(answer, text=text, grammar=self._brief.ask.grammar)
            self.answer = replace(answer, level=level, usage=usage, attempts=len(self._calls), degraded=degraded)

    def _default(self) -> Answer | None:
        ask = self._brief.ask
        if isinstance(self._error, RequestError):  # a prompt too long for every model is the caller's to mend
            return None
        verdict = Judge(ask.job.constraint, ask.job.grounding).verdict(self._brief.policy.default_text or "", False)
        if verdict.passed is None:
            log.warning("The default document of %r does not fit request %s", ask.grammar or ask.task, ask.id)
            return None
        raw = next((call.text for call in reversed(self._calls) if call.text), "")
        return Answer(verdict.passed, "stop", "default", "default", Usage(), attempts=0, failed_text=raw)

    def _with_all_passes(self, usage: Usage) -> Usage:
        return replace(usage, forward_passes=sum(call.usage.forward_passes for call in self._calls))
