"""Intervals and tests agree with the textbook, and own up to a small sample."""

import numpy as np
import pytest
from scipy import stats

from formwork.bench.comparison import compare_arms
from formwork.bench.formats import percent
from formwork.bench.scoring import score
from formwork.bench.statistics import paired_p_value, resampled_intervals
from formwork.bench.summary import summarise
from formwork.constraint import Constraint
from formwork.errors import EngineUnavailableError
from tests.bench.rig import HALF_RIGHT, INVALID, RIGHT, case, figures, number_of, run_on, scripted


def failing(count):
    return lambda job: INVALID if number_of(job) < count else RIGHT


async def contest(free, guided, cases):
    return await run_on(scripted(lambda job: (guided if job.constraint else free)(job)), cases, arms=("free", "guided"))


async def paired(free, guided, cases):
    run = await contest(free, guided, cases)
    return compare_arms(run, run.select("guided"), run.select("free"))


@pytest.mark.parametrize("failures", [0, 3, 20])
async def test_a_rate_has_the_exact_binomial_interval(failures):
    got = await figures("free", failing(failures), cases=20)
    assert got["intervals"]["raw_failure_rate"] == pytest.approx(tuple(stats.binomtest(failures, 20).proportion_ci()))
    assert got["too_few_cases"]


async def test_repeating_the_same_cases_does_not_narrow_an_interval():
    once, often = [(await figures("free", failing(3), cases=20, repeats=n))["intervals"] for n in (1, 5)]
    for name in ("raw_failure_rate", "field_accuracy", "tokens_per_valid"):
        assert once[name] == pytest.approx(often[name])


async def test_a_cost_that_rests_on_one_result_has_no_upper_bound():
    low, high = (await figures("free", failing(9), cases=10))["intervals"]["tokens_per_valid"]
    assert 17 < low < 170
    assert high is None


async def test_equal_cases_do_not_make_a_share_certain():
    low, high = (await figures("free", HALF_RIGHT, cases=10))["intervals"]["field_accuracy"]
    assert low < 0.3 < 0.7 < high


def test_resampled_intervals_cover_the_truth():
    random, hits = np.random.default_rng(0), 0
    for _ in range(100):
        counts = np.vstack([random.poisson(30, 60), np.ones(60)])
        [(low, high)] = resampled_intervals(counts, lambda sums: sums[:1] / sums[1:])
        hits += low <= 30 <= high
    assert 88 <= hits < 100


def test_on_few_cases_a_resampled_interval_is_about_as_wide_as_students():
    values = np.random.default_rng(0).normal(30, 5, 8)
    [(low, high)] = resampled_intervals(np.vstack([values, np.ones(8)]), lambda sums: sums[:1] / sums[1:])
    students = stats.ttest_1samp(values, 30).confidence_interval()
    assert high - low == pytest.approx(students.high - students.low, rel=0.1)


def test_the_paired_test_is_exact_on_a_small_sample():
    assert paired_p_value(np.array([1.0] * 8 + [-1] + [0] * 50)) == pytest.approx(20 / 512)
    assert paired_p_value(np.array([1.0, 2, 3, 4, 5, 6])) == pytest.approx(2 / 64)
    assert paired_p_value(np.zeros(5)) == 1


@pytest.mark.parametrize(
    ("failures", "cases", "finding"),
    [(6, 20, "better"), (5, 20, "too few to tell"), (0, 20, "too few to tell"), (0, 80, "the same")],
)
async def test_a_finding_needs_evidence(failures, cases, finding):
    test = (await paired(failing(failures), failing(0), cases))["raw_failure_rate"]
    assert (test["finding"], test["difference"]) == (finding, -failures / cases)
    assert test["interval"][0] < test["difference"] < test["interval"][1]


@pytest.mark.parametrize("sign", [1, -1])
async def test_an_interval_never_contradicts_its_finding(sign):
    arms = [lambda job: HALF_RIGHT if number_of(job) < 6 else RIGHT, failing(0)][::sign]
    test = (await paired(*arms, 20))["field_accuracy"]
    assert test["finding"] == ("better" if sign > 0 else "worse")
    assert all(bound * sign >= 0 for bound in test["interval"])


async def test_only_cases_that_both_arms_answered_are_paired():
    def patchy(job):
        return RIGHT if number_of(job) % 2 else EngineUnavailableError("down")

    assert (await paired(failing(1), patchy, 6))["raw_failure_rate"]["baseline"] == 0


async def test_the_headline_tells_of_a_constraint_that_hides_errors():
    summary = summarise(await contest(failing(2), lambda job: HALF_RIGHT, 40))
    assert summary["headline"] == (
        "On 40 cases, guided failed 0% of first attempts against 5% for free (too few cases to tell), and wasted 0 "
        "tokens a case against 0.85; its field accuracy was 50% against 95% (significantly lower, p ≤ 0.001)."
    )


@pytest.mark.parametrize(
    ("expected", "answer", "right", "fields", "exact"),
    [
        ('{"a": 1, "b": [true, "x"]}', '{"b": [true, "x"], "a": 1.0}', 3, 3, True),
        ('{"a": 1, "b": false}', '{"a": true, "b": 0}', 0, 2, False),
        ('{"a": [1]}', '{"a": [1, 2]}', 1, 1, False),
        ('{"a": [], "b": null}', '{"a": [1]}', 0, 2, False),
        ('{"a": null}', None, 0, 1, False),
    ],
)
def test_fields_are_the_leaves_of_the_expected_answer(expected, answer, right, fields, exact):
    marks = score(case(expected=expected), answer)
    assert (marks.right, marks.fields, marks.exact) == (right, fields, exact)


def test_an_answer_of_nulls_gets_no_filled_field():
    marks = score(case(expected='{"a": 0, "b": null, "c": null}'), '{"a": null, "b": null, "c": null}')
    assert (marks.right, marks.filled_right, marks.filled) == (2, 0, 1)


def test_each_file_is_a_field():
    files = case(constraint=Constraint("files", "[]"), expected="FILE: a\none\nFILE: b\ntwo\n")
    assert score(files, "FILE: b\ntwo\n\nFILE: a\none").exact
    assert score(files, "FILE: a\none\nFILE: b\n2\n").right == 1


def test_a_share_is_never_rounded_to_none_or_all():
    assert list(map(percent, (0, 1e-9, 0.0002, 0.125, 0.9999, 1))) == ["0%", "≈0%", "0.02%", "12.5%", ">99.9%", "100%"]
