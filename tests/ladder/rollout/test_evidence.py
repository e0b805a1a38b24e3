import math
from dataclasses import replace

import pytest
from scipy.stats import binom

from benchmarks.rollout_alarms import HARMFUL, HARMLESS, requests_until_rollback
from formwork.ladder.rollout.evidence import weigh
from formwork.ladder.rollout.sequential import log_evidence
from formwork.ladder.rollout.signals import Sighting
from formwork.ladder.rollout.tally import Tally
from tests.ladder.rollout.rig import PLAN

FAILED = 1  # the first signal's bit


def alarms(stable, candidate, round=1):
    """Each side is its numbers of requests and of failures, and every request is of another user."""
    tally = Tally.empty(PLAN, round)
    for on_candidate, (requests, failures) in enumerate([stable, candidate]):
        tally.add([Sighting(n, bool(on_candidate), FAILED * (n < failures)) for n in range(requests)], {})
    return [finding.signal for finding in weigh(tally, PLAN, 0.1).alarms]


def named(scenarios, name):
    return next(scenario for scenario in scenarios if scenario.name == name)


@pytest.mark.parametrize("share", [0.01, 0.1, 0.9])
def test_between_equal_versions_the_evidence_has_a_mean_of_one(share):
    mean = sum(binom.pmf(k, 40, share) * math.exp(log_evidence(k, 40 - k, share)) for k in range(41))
    assert mean == pytest.approx(1)


def test_a_few_failures_are_not_enough_and_later_rounds_ask_for_more():
    assert alarms((27, 0), (3, 3)) == []
    assert alarms((45, 0), (5, 5)) == ["raw failures"]
    assert alarms((45, 0), (5, 5), round=100) == []


def test_a_certain_but_small_rise_and_any_fall_are_let_be():
    assert alarms((90_000, 0), (10_000, 30)) == []
    assert alarms((90_000, 0), (10_000, 100)) == ["raw failures"]
    assert alarms((9_000, 4_000), (1_000, 0)) == []


@pytest.mark.parametrize(("failures", "is_alarming"), [(8, False), (12, True)])
def test_one_busy_user_proves_nothing_but_is_not_left_with_a_collapse(failures, is_alarming):
    tally, seen = Tally.empty(PLAN), {}
    tally.add([Sighting(n, False, 0) for n in range(100)], seen)
    for _ in range(50):
        tally.add([Sighting(-1, True, FAILED * (n < failures)) for n in range(20)], seen)
    finding = weigh(tally, PLAN, 0.1).findings[0]
    assert (finding.candidate_rate, finding.strength < 0.5, finding.alarming) == (failures / 20, True, is_alarming)


@pytest.mark.parametrize("name", ["no change, an outage of the primary", "a new enum value takes 30%"])
def test_a_harmless_version_stays(name):
    assert all(requests_until_rollback(named(HARMLESS, name), 0.1, seed) == math.inf for seed in range(1000, 1003))


@pytest.mark.parametrize(("name", "within"), [("one category 35% to 100%", 400), ("raw failures 0.1% to 10%", 2_000)])
def test_a_harmful_version_goes(name, within):
    assert all(requests_until_rollback(named(HARMFUL, name), 0.1, seed) < within for seed in range(1000, 1005))


@pytest.mark.parametrize(("share", "goes"), [(0.6, False), (1.0, True)])
def test_a_new_value_may_take_most_answers_but_not_all(share, goes):
    scenario = named(HARMLESS, "a new enum value takes 30%")
    *old, new = scenario.candidate.fields["category"]
    shares = dict.fromkeys(old, (1 - share) / len(old)) | {new: share}
    scenario = replace(scenario, candidate=scenario.candidate.but(category=shares), limit=1_000)
    assert (requests_until_rollback(scenario, 0.1, 1000) < math.inf) == goes
