"""Which cases each heat gets. A heat is one timed run of one row on one server."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from benchmarks.cases import Case
from benchmarks.race.results import Record
from benchmarks.race.workloads import WORKLOADS

# With fewer, most of a heat would be its end, when the batch is no longer full.
CASES_PER_CLIENT = 3
_ROW = re.compile(r"(?P<workload>[\w-]+)(@(?P<concurrency>[1-9]\d*))?(:(?P<cases>[1-9]\d*))?")


class PlanError(ValueError):
    pass


@dataclass(frozen=True)
class Row:
    workload: str
    concurrency: int
    cases: int  # in each repeat


@dataclass(frozen=True)
class Heat:
    row: Row
    repeat: int
    cases: list[Case]


@dataclass(frozen=True)
class Plan:
    warm_ups: dict[str, list[Case]]  # by workload
    heats: list[Heat]


def read_rows(text: str, levels: list[int], limit: int | None) -> list[Row]:
    """From a list such as `suite,chinese@8,prose@1:4`. `levels` and `limit` fill in what an item leaves out."""
    rows: dict[tuple[str, int], Row] = {}
    for item in text.split(","):
        found = _ROW.fullmatch(item.strip())
        if not found or found["workload"] not in (*WORKLOADS, "all"):
            raise PlanError(f"{item!r} is not WORKLOAD[@CONCURRENCY][:CASES] with all or any of {', '.join(WORKLOADS)}")
        for name in WORKLOADS if found["workload"] == "all" else [found["workload"]]:
            for level in [int(found["concurrency"])] if found["concurrency"] else levels:
                usual = max(WORKLOADS[name].cases, CASES_PER_CLIENT * level)
                rows[name, level] = Row(name, level, int(found["cases"] or limit or usual))
    return list(rows.values())


def deal(
    rows: list[Row], repeats: int, pools: Mapping[str, list[Case]], warm_up: int | None, earlier: Iterable[Record]
) -> Plan:
    """No input is timed twice or after a warm-up with it, as a server would answer from its caches.

    A heat that an `earlier` command ran gets the same cases again, so that the two can be compared.
    """
    by_input = {name: _distinct(pool) for name, pool in pools.items()}
    warm_ups = {
        name: list(pool.values())[: WORKLOADS[name].warm_up if warm_up is None else warm_up]
        for name, pool in by_input.items()
    }
    dealt = {(Row(past.workload, past.concurrency, len(past.inputs)), past.repeat): past.inputs for past in earlier}
    seen = {case.fingerprint for cases in warm_ups.values() for case in cases}
    # A later command may warm up with any workload's usual number of cases.
    reserve = max(workload.warm_up for workload in WORKLOADS.values()) if warm_up is None else warm_up
    reserved = {key for pool in by_input.values() for key in list(pool)[:reserve]}.union(*dealt.values())
    heats = []
    for row in rows:
        pool = by_input[row.workload]
        for repeat in range(repeats):
            inputs = dealt.get((row, repeat)) or [key for key in pool if key not in reserved][: row.cases]
            name = f"{row.workload}@{row.concurrency}"
            if len(inputs) < row.cases:
                raise PlanError(f"{name} needs {row.cases} unseen cases a repeat, and {len(inputs)} are left")
            if seen.intersection(inputs) or not pool.keys() >= set(inputs):
                raise PlanError(f"the results have {name} from another suite or warm-up; name a new results file")
            seen.update(inputs)
            reserved.update(inputs)
            heats.append(Heat(row, repeat, [pool[key] for key in inputs]))
    return Plan(warm_ups, sorted(heats, key=lambda heat: heat.repeat))


def _distinct(cases: list[Case]) -> dict[str, Case]:
    return {case.fingerprint: case for case in cases}
