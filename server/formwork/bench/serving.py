"""Puts one request through the serving ladder, and writes down what happened."""

import asyncio
from contextlib import aclosing
from dataclasses import replace

from formwork.bench.case import Case
from formwork.bench.plan import Heat, Plan
from formwork.bench.tap import Tap, Tape
from formwork.bench.trial import Sequel, Status, Take, Trial
from formwork.engine.protocol import Engine
from formwork.errors import ContextLengthError, FormworkError, RequestError
from formwork.job import Job
from formwork.ladder import Ladder, LadderSettings
from formwork.ladder.brief import Brief
from formwork.ladder.modes import TRAITS
from formwork.ledger.accounts import OUTAGES
from formwork.outcome import Attempt, Drill, Outcome
from formwork.verdict.opening import after_reasoning


async def serve(engine: Engine, plan: Plan, heat: Heat, case: Case) -> Trial:
    """A ladder to each request, so that no breaker or cache carries one case's fate over to another."""
    tap, ask, error = Tap(engine), plan.ask(heat, case), None
    records: list[Outcome | Drill] = []
    settings = plan.ladder.model_copy(update={"allow_outlines": True})
    ladder = Ladder(tap, tap if plan.level == "fallback" else None, settings, records.append)
    try:
        async for _ in ladder.answer(ask, case.version(heat.setting.examples, engine.model)):
            pass
    except FormworkError as failure:
        error = failure
    [outcome] = records
    assert isinstance(outcome, Outcome)
    answer = outcome.answer if outcome.answer and outcome.answer.finish_reason == "stop" else None
    kept = answer.text if answer else None
    status = Status.VALID if answer else _status_of_failure(outcome, error)
    tapes = tap.tapes or [Tape(ask.job) for _ in outcome.attempts]  # a pin to another revision reaches no engine
    return Trial(
        heat,
        ask.id,
        status,
        takes=tuple(_take(attempt, tape, kept) for attempt, tape in zip(outcome.attempts, tapes, strict=True)),
        answer=kept,
        adjusted=answer.adjusted if answer else (),
        error=outcome.attempts[-1].detail if status is Status.OUTAGE else str(error or ""),
        latency_ms=outcome.latency_ms,
    )


async def with_sequels(engine: Engine, plan: Plan, case: Case, trial: Trial) -> Trial:
    """Run each aborted attempt again with its seed, and let it finish. Would local repair have passed it?"""
    settings = plan.ladder
    brief = Brief(replace(plan.ask(trial.heat, case), mode="repair"), settings, case.version(), plan.level)
    takes = []
    for take in trial.takes:
        if take.aborted_job and not take.sequel and (ending := await _run_out(engine, settings, take.aborted_job)):
            text, whole = ending
            usable = whole and brief.verdict(text, has_gone_out=False).passed is not None
            take = replace(take, sequel=Sequel(text, usable if text.startswith(take.attempt.text) else None))
        takes.append(take)
    return replace(trial, takes=tuple(takes))


async def _run_out(engine: Engine, settings: LadderSettings, job: Job) -> tuple[str, bool] | None:
    """The text and whether it is whole, or None if the engine failed."""
    pieces = []
    try:
        async with aclosing(engine.generate(job)) as chunks:
            while True:
                async with asyncio.timeout(settings.stall_seconds):
                    chunk = await anext(chunks)
                pieces.append(chunk.text)
                if chunk.finish:
                    return "".join(pieces), chunk.finish == "stop"
    except (FormworkError, TimeoutError, StopAsyncIteration):
        return None


def _status_of_failure(outcome: Outcome, error: FormworkError | None) -> Status:
    if outcome.attempts:
        return Status.OUTAGE if outcome.attempts[-1].label in OUTAGES else Status.FAILED
    about_format = TRAITS[outcome.ask.mode].masked and not isinstance(error, ContextLengthError)
    return Status.REFUSED if about_format and isinstance(error, RequestError) else Status.SKIPPED


def _take(attempt: Attempt, tape: Tape, kept: str | None) -> Take:
    text, usage = attempt.text, attempt.usage
    start = len(text) - len(after_reasoning(text))
    hidden = 0 if start else usage.reasoning_tokens  # an engine may keep reasoning out of the text
    written = usage.completion_tokens - hidden
    aborted = attempt.finish is None and attempt.label not in OUTAGES
    return Take(
        attempt,
        reasoning_tokens=hidden + round(written * tape.share(0, start)),
        stripped_tokens=round(written * _stripped_share(text, start, kept, tape)) if kept and attempt.repaired else 0,
        aborted_job=tape.job if aborted else None,
    )


def _stripped_share(text: str, start: int, kept: str, tape: Tape) -> float:
    at = text.find(kept, start)
    if at >= 0:
        return tape.share(start, at) + tape.share(at + len(kept), len(text))
    # The repair also worked inside the document, so all that is known is how much shorter it is.
    return tape.share(start, len(text)) * max(1 - len(kept) / (len(text) - start), 0)
