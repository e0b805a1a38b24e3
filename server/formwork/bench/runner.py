"""Runs the heats of a plan."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

from formwork.bench.case import Case
from formwork.bench.errors import RunError
from formwork.bench.plan import Heat, Plan
from formwork.bench.serving import serve, with_sequels
from formwork.bench.trial import Key, Status, Trial
from formwork.engine.protocol import Engine
from formwork.ladder.clock import now

Entry: TypeAlias = tuple[Heat, Case]

OUTAGES_IN_A_ROW = 8


async def together(works: Iterable[Coroutine[Any, Any, None]]) -> None:
    """The first to fail stops the rest."""
    try:
        async with asyncio.TaskGroup() as group:
            for work in works:
                group.create_task(work)
    except* (RunError, OSError) as errors:  # an OSError is from `keep`, as on a full disk
        raise errors.exceptions[0] from None


class SharedClock:
    """Splits each moment among the requests then in flight, so that their shares add up to the wall time."""

    def __init__(self) -> None:
        self._in_flight = 0
        self._reading = self._last = 0.0

    def tick(self, joining: int) -> float:
        moment = now()
        if self._in_flight:
            self._reading += (moment - self._last) / self._in_flight
        self._last = moment
        self._in_flight += joining
        return self._reading


@dataclass
class Runner:
    """`trials` may start with those of an earlier sitting. `keep` hears of each trial that is new or has changed."""

    plan: Plan
    cases: Sequence[Case]
    trials: dict[Key, Trial] = field(default_factory=dict)
    keep: Callable[[Trial], None] = lambda trial: None
    _outages: int = field(default=0, init=False)

    def has_work_for(self, model: str) -> bool:
        heats = self._heats_of(model)
        return bool(self._unanswered(heats) or self._unfinished(heats))

    async def run(self, engine: Engine, turns: asyncio.Semaphore | None = None) -> None:
        """Run the heats of an engine that has been started. Runners that share `turns` take them by rotation."""
        heats = self._heats_of(engine.model)
        for group in [[heat] for heat in heats] if self.plan.timed else [heats]:
            await self._run_together(engine, group, turns)

    async def _run_together(self, engine: Engine, heats: list[Heat], turns: asyncio.Semaphore | None) -> None:
        plan, clock = self.plan, SharedClock()

        async def answer(heat: Heat, case: Case) -> None:
            async with turns or nullcontext():
                began = clock.tick(+1)
                trial = await serve(engine, plan, heat, case)
                seconds = clock.tick(-1) - began
            self._note(replace(trial, seconds=seconds if plan.timed else None))

        async def finish(heat: Heat, case: Case) -> None:
            self._note(await with_sequels(engine, plan, case, self.trials[heat, case.id]))

        await self._for_each(self._unanswered(heats), answer)
        await self._for_each(self._unfinished(heats), finish)  # afterwards, to stay out of the timing

    async def _for_each(self, entries: list[Entry], work: Callable[[Heat, Case], Awaitable[None]]) -> None:
        waiting = iter(entries)

        async def worker() -> None:
            for heat, case in waiting:
                await work(heat, case)

        await together(worker() for _ in range(self.plan.concurrency))

    def _note(self, trial: Trial) -> None:
        # A case that an endpoint always fails on must not stop every later sitting.
        is_new = trial.key not in self.trials
        self.trials[trial.key] = trial
        self.keep(trial)
        self._outages = self._outages + is_new if trial.status is Status.OUTAGE else 0
        if self._outages >= OUTAGES_IN_A_ROW:
            raise RunError(
                f"Stopped after {OUTAGES_IN_A_ROW} requests in a row got no answer: {trial.error} "
                "They count as no failure."
            )

    def _heats_of(self, model: str) -> list[Heat]:
        return [heat for heat in self.plan.heats if heat.setting.model == model]

    def _unanswered(self, heats: list[Heat]) -> list[Entry]:
        return [entry for entry, trial in self._entries(heats) if trial is None or trial.status is Status.OUTAGE]

    def _unfinished(self, heats: list[Heat]) -> list[Entry]:
        entries = self._entries(heats) if self.plan.false_kills else ()
        return [entry for entry, trial in entries if trial and trial.awaits_sequel]

    def _entries(self, heats: list[Heat]) -> Iterator[tuple[Entry, Trial | None]]:
        return (((heat, case), self.trials.get((heat, case.id))) for heat in heats for case in self.cases)
