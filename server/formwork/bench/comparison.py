"""Two sets of trials on the same cases, side by side."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

import numpy as np

from formwork.bench.figures import Figures
from formwork.bench.run import Run
from formwork.bench.statistics import CONFIDENCE, Interval, exact_interval, paired_p_value, resampled_intervals
from formwork.bench.tally import RATIOS, Ratio, Tally, tallies_of
from formwork.bench.trial import Trial

Finding: TypeAlias = Literal["better", "worse", "the same", "too few to tell"]

COMPARED = (
    "raw_failure_rate",
    "net_failure_rate",
    "residual_failure_rate",
    "field_accuracy",
    "exact_match",
    "tokens_per_case",
    "wasted_tokens_per_case",
)
MARGIN = 0.05  # within five points, or 5% of a case's tokens or time, two arms count as the same


def compare_arms(run: Run, trials: Sequence[Trial], against: Sequence[Trial]) -> dict[str, Figures]:
    """Only trials that count in both arms are paired."""
    shared = _places(trials) & _places(against)
    ours, theirs = (tallies_of(run, (each for each in side if _place(each) in shared)) for side in (trials, against))
    return compare([(ours[case], theirs[case]) for case in ours])


def compare(pairs: Sequence[tuple[Tally, Tally]]) -> dict[str, Figures]:
    """Each difference is the first's figure less the second's."""
    tests = {name: paired_test(RATIOS[name], pairs) for name in COMPARED}
    return {name: test for name, test in tests.items() if test}


def paired_test(ratio: Ratio, pairs: Sequence[tuple[Tally, Tally]]) -> Figures | None:
    """Over the cases in which both have something to count."""
    scale = "tokens" if ratio.part.endswith("tokens") else ratio.part
    rows = [(a[ratio.part], a[ratio.whole], b[ratio.part], b[ratio.whole], b[scale]) for a, b in pairs]
    counts = np.array([row for row in rows if row[1] and row[3]], dtype=float).T
    if not counts.size:
        return None
    part, whole, other_part, other_whole, other_scale = counts
    value, baseline = float(part.sum() / whole.sum()), float(other_part.sum() / other_whole.sum())
    p_value = paired_p_value(part / whole.sum() * len(part) - other_part / other_whole.sum() * len(part))
    [interval] = resampled_intervals(counts[:4], lambda sums: np.array([sums[0] / sums[1] - sums[2] / sums[3]]))
    if ratio.is_share:
        interval = _allowing_for_unseen(interval, value - baseline, len(part))
    if p_value < 1 - CONFIDENCE:
        interval = _on_one_side(interval, value > baseline)
    margin = MARGIN if ratio.is_share else MARGIN * other_scale.sum() / other_whole.sum()
    return {
        "cases": len(part),
        "value": value,
        "baseline": baseline,
        "difference": value - baseline,
        "interval": interval,
        "p_value": p_value,
        "finding": _finding((value > baseline) == ratio.higher_is_better, p_value, interval, margin, len(part)),
    }


def _allowing_for_unseen(interval: Interval, difference: float, cases: int) -> Interval:
    """Resampling knows nothing of a kind of case that the sample missed, which may be this common."""
    unseen = exact_interval(0, cases)[1]
    low, high = difference - unseen * (1 + difference), difference + unseen * (1 - difference)
    return (
        (low, high) if interval[0] is None or interval[1] is None else (min(low, interval[0]), max(high, interval[1]))
    )


def _on_one_side(interval: Interval, is_above: bool) -> Interval:
    """The test is exact and the interval is not, so the test has the last word on the sign."""
    low, high = interval
    return (low and max(low, 0), high) if is_above else (low, high and min(high, 0))


def _finding(is_ahead: bool, p_value: float, interval: Interval, margin: float, cases: int) -> Finding:
    if p_value < 1 - CONFIDENCE:
        return "better" if is_ahead else "worse"
    is_narrow = all(bound is not None and abs(bound) <= margin for bound in interval)
    return "the same" if is_narrow and exact_interval(0, cases)[1] <= MARGIN else "too few to tell"


def _place(trial: Trial) -> object:
    return trial.heat.setting, trial.heat.repeat, trial.case


def _places(trials: Sequence[Trial]) -> set[object]:
    return {_place(trial) for trial in trials if trial.counts}
