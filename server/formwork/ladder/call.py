"""One attempt on one model: read, watched, timed and judged."""

import asyncio
import logging
import math
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace
from datetime import UTC, datetime

from formwork.engine.steering.unmasked import UnmaskedWatch
from formwork.errors import EngineError, EngineTimeoutError, EngineUnavailableError, FormworkError
from formwork.job import Adjustment, Chunk, Finish, Job, Usage
from formwork.ladder.brief import Brief
from formwork.ladder.clock import now
from formwork.ladder.outflow import Outflow
from formwork.ladder.rung import Rung
from formwork.outcome import Attempt, Delta, Label, Shape
from formwork.parts import Parts, ToolCall, transcript
from formwork.verdict.judge import Verdict
from formwork.verdict.opening import OpeningWatch, after_reasoning
from formwork.verdict.tools import CallsJudge

log = logging.getLogger(__name__)

_JUDGED_ON_THE_LOOP = 20_000  # characters; a thread costs more than judging a short answer does


class DeadlineError(EngineTimeoutError):
    """The caller's deadline ended the attempt, which says nothing of the model's health."""


class Call:
    """After `run`, `verdict` says how it went, and `error` holds the engine's failure if that was the cause."""

    def __init__(self, brief: Brief, rung: Rung, job: Job) -> None:
        self.rung = rung
        self.job = job
        self.verdict = Verdict(Label.NETWORK_ERROR, detail="The caller left")
        self.error: EngineError | None = None
        self.usage = Usage()
        self.finish: Finish | None = None
        self.adjusted: tuple[Adjustment, ...] = ()
        self.outflow = Outflow(brief)
        self.forced = rung.level in brief.ask.fail_rungs
        self._brief = brief
        self._pieces: list[str] = []
        self._parts: list[Parts] = []
        self._started = datetime.now(UTC)
        self._began = self._ended = now()
        self._opening, self._cycles = _watches(brief)

    @property
    def text(self) -> str:
        return "".join(self._pieces)

    @property
    def parts(self) -> Parts:
        return Parts.joined(self._parts)

    @property
    def sent(self) -> bool:
        return self.outflow.has_begun

    @property
    def seconds(self) -> float:
        return self._ended - self._began

    def attempt(self, delivered: bool = False) -> Attempt:
        verdict = self.verdict
        return Attempt(
            started=self._started,
            model=self.rung.engine.model,
            revision=self.rung.engine.revision,
            level=self.rung.level,
            text=transcript(self.text, self.parts.calls),
            finish=self.finish,
            label=verdict.label,
            shape=verdict.shape,
            detail=verdict.detail,
            usage=self.usage,
            latency_ms=self.seconds * 1000,
            repaired=verdict.passed is not None and verdict.label is not Label.OK,
            delivered=delivered,
        )

    async def run(self, cutoff: float = math.inf, deadline: float = math.inf) -> AsyncGenerator[Delta]:
        """Yield what may be streamed. The model has until `cutoff`, or until `deadline` once its text has gone out."""
        try:
            if self.forced:
                raise EngineUnavailableError(f"The {self.rung.level} was forced to fail by an operator.")
            async with aclosing(self.rung.engine.generate(self.job)) as chunks:
                while self.finish is None:
                    chunk = await self._next(chunks, deadline if self.sent else cutoff)
                    self._take(chunk)
                    if aborted := self._objection(chunk):
                        self.verdict = aborted
                        return
                    text, parts = self.outflow.release(chunk)
                    if text or parts:
                        yield Delta(text, self.rung.engine.model, self.rung.level, parts)
            self.verdict = await self._judge(chunk)
        except EngineError as error:
            self.error = error
            timed_out = isinstance(error, EngineTimeoutError)
            self.verdict = Verdict(Label.TIMEOUT if timed_out else Label.NETWORK_ERROR, detail=str(error))
        finally:
            self._ended = now()

    async def _next(self, chunks: AsyncGenerator[Chunk], cutoff: float) -> Chunk:
        model, patience = self.rung.engine.model, self._brief.settings.stall_seconds
        stalled_at = now() + patience
        try:
            async with asyncio.timeout_at(min(cutoff, stalled_at)):
                return await anext(chunks)
        except TimeoutError:
            if cutoff < stalled_at:
                raise DeadlineError(f"{model} did not answer in time for deadline_ms.") from None
            raise EngineTimeoutError(f"{model} made no progress for {patience:g} s.") from None
        except StopAsyncIteration:
            raise EngineError(f"{model} broke off its answer.") from None
        except FormworkError:
            raise
        except Exception as error:  # a fault in one engine is no reason to lose the request
            log.exception("The engine of %s failed unexpectedly", model)
            raise EngineError(f"{model} failed unexpectedly.") from error

    def _take(self, chunk: Chunk) -> None:
        self._pieces.append(chunk.text)
        self._parts += [chunk.parts] if chunk.parts else []
        self.usage, self.finish = chunk.usage, chunk.finish
        self.adjusted += chunk.adjusted

    def _objection(self, chunk: Chunk) -> Verdict | None:
        if chunk.finish:
            return None
        if self._opening and (reason := self._opening.objection(chunk.text)):
            fenced = after_reasoning(self.text).lstrip().startswith("```")
            return Verdict(Label.NON_JSON_TEXT, Shape.CODE_FENCE if fenced else Shape.PROSE_BEFORE, reason)
        if self._cycles and (reason := self._cycles.objection(chunk.text)):
            return Verdict(Label.RUNAWAY, Shape.TRUNCATION, reason)
        return None

    async def _judge(self, last: Chunk) -> Verdict:
        match last.finish:
            case "length":
                return Verdict(Label.LENGTH_TRUNCATED, Shape.TRUNCATION, last.detail or "The answer was cut short")
            case "runaway":
                return Verdict(Label.RUNAWAY, Shape.TRUNCATION, last.detail)
            case "stuck":
                return Verdict(Label.SCHEMA_MISMATCH, Shape.OTHER, last.detail)
        text, calls, constraint = self.text, self.parts.calls, self._brief.judge.constraint
        if len(transcript(text, calls)) < _JUDGED_ON_THE_LOOP and (constraint is None or constraint.is_json):
            return self._verdict_on(text, calls)
        return await asyncio.to_thread(self._verdict_on, text, calls)

    def _verdict_on(self, text: str, calls: tuple[ToolCall, ...]) -> Verdict:
        judge, toolbox = self._brief.judge, self._brief.ask.job.toolbox
        if not calls and not self.job.must_call:
            return self._verdict_on_text(text)
        verdict = CallsJudge(judge, toolbox).verdict(calls, self._brief.traits.repairs and not self.outflow.has_calls)
        if verdict.passed is None or not text.strip():
            return verdict
        if judge.constraint is None:
            return replace(verdict, passed=text)
        # Words beside a call are left out, unless they fit the constraint too.
        beside = self._verdict_on_text(text)
        return (
            beside if beside.passed is None and self.outflow.has_text else replace(verdict, passed=beside.passed or "")
        )

    def _verdict_on_text(self, text: str) -> Verdict:
        verdict = self._brief.verdict(text, self.outflow.has_text)
        # The caller's stop string may have come first, and a raw prompt may be complete as it is.
        if verdict.label is Label.EMPTY and (self.job.stop or self.job.raw) and self._brief.constraint is None:
            return Verdict(Label.OK, passed=text)
        return verdict


def _watches(brief: Brief) -> tuple[OpeningWatch | None, UnmaskedWatch | None]:
    constraint, traits = brief.ask.job.constraint, brief.traits
    if constraint is None or traits.aborts == "never":
        return None, None
    opening = OpeningWatch(constraint, brief.settings.fast_fail_characters, traits.aborts == "without-opener")
    if traits.masked:  # the engine watches a masked answer for cycles
        return opening, None
    return opening, UnmaskedWatch(brief.ask.job)
