"""The release gate: is a run worse than its baseline?"""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import TypeAlias

from formwork.bench.comparison import compare
from formwork.bench.errors import RunError
from formwork.bench.figures import ENOUGH_CASES, Figures
from formwork.bench.headline import small_sample
from formwork.bench.plan import Heat, Setting
from formwork.bench.run import Run
from formwork.bench.scoring import fields_of, score
from formwork.bench.tally import RATIOS, tallies_of
from formwork.bench.trial import Trial
from formwork.outcome import Label

Pair: TypeAlias = tuple[Trial, Trial]  # the baseline's, then the run's

_ROUNDING = 1e-9


@dataclass(frozen=True)
class Thresholds:
    failure_rise: float
    accuracy_drop: float
    token_rise: float | None  # as a share of the baseline's tokens

    def allowance(self, name: str, baseline: float) -> float | None:
        if name.endswith("failure_rate"):
            return self.failure_rise
        if name in ("field_accuracy", "exact_match"):
            return self.accuracy_drop
        return self.token_rise * baseline if name == "tokens_per_case" and self.token_rise is not None else None

    def is_exceeded(self, name: str, test: Figures) -> bool:
        allowed = self.allowance(name, test["baseline"])
        loss = -test["difference"] if RATIOS[name].higher_is_better else test["difference"]
        return allowed is not None and loss > allowed + _ROUNDING


def judge_release(baseline: Run, run: Run, thresholds: Thresholds) -> Figures:
    """The run must hold all that the baseline measured, so that it cannot pass by leaving things out."""
    _check_same_cases(baseline, run)
    checks: list[Figures] = []
    changes: list[Figures] = []
    for before, after in _paired_settings(baseline, run):
        for arm in baseline.plan.arms:
            pairs = [_pair(old, after, run) for old in baseline.select(arm, before) if old.counts]
            place = {"setting": str(after), "arm": arm}
            checks += (place | check for check in _checks(baseline, run, pairs, thresholds))
            changes += (place | change for pair in pairs if (change := _change(baseline, run, pair)))
    if not checks:
        raise RunError("The baseline measured nothing.")
    passed = not any(check["regressed"] for check in checks)
    cases = len({trial.case for trial in baseline.trials.values() if trial.counts})
    verdict = {"passed": passed, "cases": cases, "cautions": _cautions(baseline, cases)}
    return verdict | {"thresholds": asdict(thresholds), "checks": checks, "changed_cases": changes}


def _cautions(baseline: Run, cases: int) -> list[str]:
    planned = len(baseline.plan.heats) * len(baseline.cases)
    missing = planned - sum(trial.counts for trial in baseline.trials.values())
    gaps = f"The baseline has no answer to {missing:,} of its {planned:,} requests, so those were not compared."
    return [gaps] * bool(missing) + [small_sample(cases)] * (cases < ENOUGH_CASES)


def _check_same_cases(baseline: Run, run: Run) -> None:
    """A new prompt or schema is what a gate is for. A new question under an old id is not."""
    for case in baseline.cases:
        other = run.case_of.get(case.id)
        if other is None:
            raise RunError(f"The run lacks the baseline's case {case.id!r}.")
        if other.input != case.input or (other.expected is None and case.expected is not None):
            raise RunError(f"The case {case.id!r} has another input than in the baseline, or has lost `expected`.")


def _paired_settings(baseline: Run, run: Run) -> list[tuple[Setting, Setting]]:
    before, after = baseline.plan.settings, run.plan.settings
    if set(before) <= set(after):
        return [(setting, setting) for setting in before]
    if len(before) != len(after):
        raise RunError(f"The baseline's {len(before)} settings cannot be paired with the run's {len(after)}.")
    return list(zip(before, after, strict=True))


def _pair(old: Trial, setting: Setting, run: Run) -> Pair:
    new = run.trials.get((Heat(setting, old.heat.arm, old.heat.repeat), old.case))
    if new is None or not new.counts:
        why = f" ({new.error})" if new else ""
        raise RunError(f"The run has no answer of {old.heat.arm} to {old.case!r}, repeat {old.heat.repeat}{why}.")
    return old, new


def _checks(baseline: Run, run: Run, pairs: list[Pair], thresholds: Thresholds) -> Iterator[Figures]:
    before, after = tallies_of(baseline, (old for old, _ in pairs)), tallies_of(run, (new for _, new in pairs))
    for name, test in compare([(after[case], before[case]) for case in before]).items():
        if (allowed := thresholds.allowance(name, test["baseline"])) is not None:
            yield {"figure": name, **test, "allowed": allowed, "regressed": thresholds.is_exceeded(name, test)}


def _change(baseline: Run, run: Run, pair: Pair) -> Figures | None:
    old, new = pair
    (old_rank, was), (new_rank, now) = _standing(baseline, old), _standing(run, new)
    if old_rank == new_rank and _value(baseline, old) == _value(run, new):
        return None
    direction = "other answer" if old_rank == new_rank else "better" if new_rank > old_rank else "worse"
    where = {"case": old.case, "repeat": old.heat.repeat, "direction": direction}
    return where | {"was": was, "now": now, "answer_was": old.answer, "answer_now": new.answer}


def _standing(run: Run, trial: Trial) -> tuple[tuple[float, ...], str]:
    """A rank to compare by, and the same in words."""
    if trial.answer is None:
        return (), trial.fate
    marks, at_once = score(run.case_of[trial.case], trial.answer), trial.answers[0].attempt.label is Label.OK
    words = "correct" if marks.exact else f"{marks.right} of {marks.fields} fields" if marks.fields else "valid"
    rank = marks.exact, marks.right / (marks.fields or 1), at_once
    return rank, words if at_once else f"{words} after a failure"


def _value(run: Run, trial: Trial) -> object:
    return None if trial.answer is None else fields_of(run.case_of[trial.case], trial.answer)
