"""Whether the fallback model, with the fallback prompt, does what a version's floor asks of it."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from formwork.bench.figures import Figures
from formwork.bench.scoring import Leaves, fields_of, is_filled, lies_in
from formwork.bench.statistics import exact_interval
from formwork.bench.versions.fields import Side, field_of
from formwork.grammars.version import Version
from formwork.verdict.pointers import matches, nodes

CLAUSES = {
    "valid": "Answers valid",
    "must_keep": "Must-keep facts kept",
    "escalation": "Escalations followed",
    "never_set": "Action fields left unset",
}
_ROUNDING = 1e-9

Count = tuple[int, int]  # of one case: what was met, and out of how many


@dataclass(frozen=True)
class _Answers:
    version: Version
    primary: Side
    fallback: Side

    def valid(self) -> Count:
        return self.fallback.trial.answer is not None, 1

    def must_keep(self) -> Count:
        """The facts are the label's, and the primary's in the fields that the case has no label for."""
        labelled = self.primary.fields
        unlabelled = {at: leaf for at, leaf in self.primary.given.items() if not lies_in(labelled, at)}
        facts, kept = self._facts(self.primary.expected | unlabelled), self._facts(self.fallback.given)
        return (facts & kept).total(), facts.total()

    def escalation(self) -> Count:
        is_due = self._escalates(self.primary)
        return is_due and self._escalates(self.fallback), is_due

    def never_set(self) -> Count:
        if (answer := self.fallback.trial.answer) is None:
            return 0, 0
        fields, unset = list(nodes(json.loads(answer))), self.version.unset.items()
        return all(value == only for at, value in fields for pattern, only in unset if matches(pattern, at)), 1

    def _facts(self, values: Leaves) -> Counter[object]:
        """Wherever in its list a fact stands, it is kept. A null is no fact, and nor is what the mask withholds."""
        wanted, withheld = self.version.definition.floor.must_keep, self.version.unset
        return Counter(
            (field_of(at), leaf)
            for at, leaf in values.items()
            if is_filled(leaf[1]) and lies_in(wanted, at) and not lies_in(withheld, at)
        )

    def _escalates(self, side: Side) -> bool:
        patterns = self.version.definition.floor.escalation
        given = {} if side.trial.answer is None else fields_of(side.case, side.trial.answer)
        return any(value and lies_in(patterns, at) for at, (_, value) in given.items())


def floor_of(version: Version, primary: Sequence[Side], fallback: Sequence[Side]) -> dict[str, Figures]:
    """The clauses that the version states. `holds` is None where no case put one to the test."""
    floor = version.definition.floor
    cases = [_Answers(version, *sides) for sides in zip(primary, fallback, strict=True)]
    clauses: dict[str, tuple[object, Callable[[_Answers], Count], float]] = {
        "valid": (True, _Answers.valid, 1),
        "must_keep": (floor.must_keep, _Answers.must_keep, floor.keep_share),
        "escalation": (floor.escalation, _Answers.escalation, 1),
        "never_set": (version.unset, _Answers.never_set, 1),
    }
    return {
        name: _clause({each.fallback.case.id: count(each) for each in cases}, needed)
        for name, (is_stated, count, needed) in clauses.items()
        if is_stated
    }


def _clause(counts: dict[str, Count], needed: float) -> Figures:
    met, total = sum(met for met, _ in counts.values()), sum(total for _, total in counts.values())
    share = met / total if total else None
    return {
        "met": met,
        "of": total,
        "share": share,
        "interval": None if share is None else exact_interval(share, sum(bool(of) for _, of in counts.values())),
        "needed": needed,
        "holds": None if share is None else share >= needed - _ROUNDING,
        "missed_cases": [case for case, (met, of) in counts.items() if met < of],
    }
