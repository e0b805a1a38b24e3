"""Starts each server in turn and runs its heats."""

import asyncio
import shlex
from collections.abc import Iterator
from dataclasses import replace

from benchmarks.cases import Case
from benchmarks.load import Run, measure
from benchmarks.race import memory
from benchmarks.race.contenders import CONTENDERS, Setup
from benchmarks.race.plan import Heat, Plan
from benchmarks.race.results import Record
from benchmarks.race.workloads import WORKLOADS

WARM_UP_CONCURRENCY = 8


def turns(names: list[str], plan: Plan, starts: int) -> Iterator[tuple[str, list[Heat]]]:
    """Who is started next, for which heats. Every other round is in reverse, so that a drift favours nobody."""
    for start in range(starts):
        for name in names[::-1] if start % 2 else names:
            if heats := [heat for heat in plan.heats if heat.repeat % starts == start and can_run(name, heat)]:
                yield name, heats


def can_run(name: str, heat: Heat) -> bool:
    return CONTENDERS[name].streams or not WORKLOADS[heat.row.workload].body.get("stream")


def run_heats(name: str, setup: Setup, heats: list[Heat], warm_ups: dict[str, list[Case]]) -> Iterator[Record]:
    """One start of one server. Each workload is warmed up just before its first heat."""
    cold = dict(warm_ups)
    with CONTENDERS[name].start(setup) as server:
        command = shlex.join(server.process.args)
        for heat in heats:
            workload, concurrency = heat.row.workload, heat.row.concurrency
            _send(name, server.url, workload, cold.pop(workload, []), WARM_UP_CONCURRENCY)
            with memory.sampled(server.process.pid) as readings:
                run = _send(name, server.url, workload, heat.cases, concurrency)
            inputs = [case.fingerprint for case in heat.cases]
            yield Record(
                setup.model, setup.dtype, workload, concurrency, heat.repeat, name, command, inputs, max(readings), run
            )


def _send(name: str, url: str, workload: str, cases: list[Case], concurrency: int) -> Run:
    contender = CONTENDERS[name]
    sent = cases if contender.is_formwork else [replace(case, with_tools=None) for case in cases]
    return asyncio.run(measure(url, sent, concurrency, contender.body | WORKLOADS[workload].body))
