import json
from pathlib import Path

import pytest

from benchmarks.load import Run
from benchmarks.race.plan import PlanError, Row, deal, read_rows
from benchmarks.race.results import Record
from benchmarks.race.running import turns
from benchmarks.race.workloads import WORKLOADS, Suite


@pytest.fixture(scope="module")
def pools():
    return {name: workload.pool(Suite(Path("bundled"), 2)) for name, workload in WORKLOADS.items()}


def planned(pools, rows, repeats=2, warm_up=None, earlier=()):
    rows = read_rows(rows, [1], None)
    return deal(rows, repeats, {row.workload: pools[row.workload] for row in rows}, warm_up, earlier)


def inputs(cases):
    return [case.messages[-1]["content"] for case in cases]


def records(plan):
    return [
        Record("m", "float32", row.workload, row.concurrency, heat.repeat, "llama", "", fingerprints, 0, Run())
        for heat in plan.heats
        for row, fingerprints in [(heat.row, [case.fingerprint for case in heat.cases])]
    ]


def test_rows_take_their_own_sizes_then_the_commands_then_ones_that_grow_with_concurrency():
    assert read_rows("suite,prose@2:5", [1, 32], None) == [
        Row("suite", 1, 14),
        Row("suite", 32, 96),
        Row("prose", 2, 5),
    ]
    assert read_rows("suite,prose@2:5", [8], 9) == [Row("suite", 8, 9), Row("prose", 2, 5)]


@pytest.mark.parametrize("rows", ["poems", "suite@0", "suite:0", "suite:4@2", ""])
def test_a_bad_row_is_refused(rows):
    with pytest.raises(PlanError, match="WORKLOAD"):
        read_rows(rows, [1], None)


def test_no_timed_input_was_sent_before_in_any_workload(pools):
    plan = planned(pools | {"suite": pools["suite"] * 2}, "all,suite@8,chinese@32")
    timed = [text for heat in plan.heats for text in inputs(heat.cases)]
    assert len(set(timed)) == len(timed) == sum(heat.row.cases for heat in plan.heats)
    assert not set(timed) & {text for cases in plan.warm_ups.values() for text in inputs(cases)}


def test_a_later_command_gets_the_same_cases_for_a_row_and_new_ones_for_another(pools):
    first = planned(pools, "sampled,suite@8")
    later = planned(pools, "suite@1,suite@8,sampled", earlier=records(first))
    assert [heat for heat in first.heats if heat not in later.heats] == []
    timed = [text for heat in later.heats for text in inputs(heat.cases)]
    assert len(set(timed)) == len(timed)


def test_a_warm_up_that_would_reach_an_earlier_heats_cases_is_refused(pools):
    with pytest.raises(PlanError, match="new results file"):
        planned(pools, "suite", warm_up=5, earlier=records(planned(pools, "suite", warm_up=2)))


def test_a_suite_that_is_too_small_is_refused(pools):
    with pytest.raises(PlanError, match="suite@64 needs 192"):
        planned(pools, "suite@64")


def test_every_new_schema_is_new(pools):
    assert len({json.dumps(case.schema) for case in pools["new-schemas"]}) == len(pools["new-schemas"])


@pytest.mark.parametrize("name", [name for name in WORKLOADS if name != "prose"])
def test_the_expected_answers_are_valid(pools, name):
    assert all(case.parse(json.dumps(case.expected), "stop") == case.expected for case in pools[name][:50])


def test_repeats_are_interleaved_in_alternate_order_or_share_a_start(pools):
    def order(starts):
        found = turns(["embedded", "llama"], planned(pools, "chinese"), starts)
        return [(name, [heat.repeat for heat in heats]) for name, heats in found]

    assert order(2) == [("embedded", [0]), ("llama", [0]), ("llama", [1]), ("embedded", [1])]
    assert order(1) == [("embedded", [0, 1]), ("llama", [0, 1])]
