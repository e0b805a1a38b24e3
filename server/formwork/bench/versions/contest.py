"""Two versions' runs on one level, case by case."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from formwork.bench.comparison import paired_test
from formwork.bench.figures import Figures, figures_of
from formwork.bench.plan import ModelLevel
from formwork.bench.run import Run
from formwork.bench.scoring import Leaves
from formwork.bench.statistics import exact_interval
from formwork.bench.tally import RATIOS, Ratio, Tally, tallies_of
from formwork.bench.versions.fields import Side, field_of, ratio_of
from formwork.grammars.version import Version

COMPARED = (
    "raw_failure_rate", "net_failure_rate", "residual_failure_rate", "field_accuracy", "exact_match",
    "tokens_per_case", "completion_tokens_per_case", "wasted_tokens_per_case", "mean_latency_ms",
)  # fmt: skip


@dataclass(frozen=True)
class Pair:
    old: Side
    new: Side

    @property
    def shared(self) -> set[str]:
        return self.old.fields & self.new.fields

    @cached_property
    def direction(self) -> str | None:
        """How the answer changed, if it did in a field that both versions have."""
        was, now = self._rank(self.old), self._rank(self.new)
        if was != now:
            return "better" if now > was else "worse"
        return None if self.old.comparable == self.new.comparable else "other answer"

    def differences(self) -> Iterator[dict[str, Any]]:
        """A side that has no value at the pointer has no key."""
        was, now = self.old.comparable, self.new.comparable
        for at in was | now:
            if was.get(at) != now.get(at):
                sides: dict[str, Leaves] = {"was": was, "now": now, "expected": self.new.expected}
                yield {"pointer": at} | {name: leaves[at][1] for name, leaves in sides.items() if at in leaves}

    def _rank(self, side: Side) -> tuple[bool, float, bool]:
        marks = side.score(self.shared)
        return side.trial.answer is not None, marks.right / (marks.fields or 1), marks.exact


@dataclass(frozen=True)
class Contest:
    old: Version
    new: Version
    old_run: Run
    new_run: Run

    @property
    def level(self) -> ModelLevel:
        return self.new_run.plan.level

    @cached_property
    def pairs(self) -> list[Pair]:
        """Every case, in the suite's order."""
        olds, news = self._sides(self.old_run, self.old, self.new), self._sides(self.new_run, self.new, self.old)
        return [Pair(old, new) for old, new in zip(olds, news, strict=True)]

    def figures(self) -> Figures:
        counted = [pair for pair in self.pairs if pair.old.trial.counts and pair.new.trial.counts]
        tallies = [(_tally(self.new_run, p.new, p.shared), _tally(self.old_run, p.old, p.shared)) for p in counted]
        tests = {name: paired_test(RATIOS[name], tallies) for name in COMPARED}
        labelled = (at for pair in counted for side in (pair.old, pair.new) for at in side.expected)
        runs = {"old": self.old_run, "new": self.new_run}
        return {
            "models": {side: run.plan.models[0] for side, run in runs.items()},
            "cases": len(counted),
            "figures": {name: test for name, test in tests.items() if test},
            "fields": {field: _of_field(field, tallies) for field in dict.fromkeys(map(field_of, labelled))},
            "changed_cases": [_change(pair) for pair in self.pairs if pair.direction],
            "totals": {side: figures_of(run, run.select()) for side, run in runs.items()},
        }

    def _sides(self, run: Run, version: Version, other: Version) -> list[Side]:
        return [Side(run.case_of[trial.case], trial, version, other, self.level) for trial in run.select()]


def _tally(run: Run, side: Side, shared: set[str]) -> Tally:
    return defaultdict(int, tallies_of(run, [side.trial])[side.case.id] | side.tally(shared))


def _of_field(field: str, tallies: Sequence[tuple[Tally, Tally]]) -> Figures:
    """A paired test, or where no case has the field in both versions, what each has of it alone."""
    ratio = ratio_of(field)
    if test := paired_test(ratio, tallies):
        return test
    news, olds = zip(*tallies, strict=True)
    return {"alone": {side: _alone(ratio, its) for side, its in (("old", olds), ("new", news))}}


def _alone(ratio: Ratio, tallies: Sequence[Tally]) -> Figures | None:
    if not (having := [each for each in tallies if each[ratio.whole]]):
        return None
    share = sum(each[ratio.part] for each in having) / sum(each[ratio.whole] for each in having)
    return {"cases": len(having), "value": share, "interval": exact_interval(share, len(having))}


def _change(pair: Pair) -> Figures:
    old, new = pair.old.trial, pair.new.trial
    return {
        "case": new.case,
        "direction": pair.direction,
        "was": old.fate,
        "now": new.fate,
        "differences": list(pair.differences()) if old.answer is not None and new.answer is not None else [],
        "answer_was": old.answer,
        "answer_now": new.answer,
    }
