"""Scores two versions' answers to one case, so that neither gains from a field that the other lacks."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property, lru_cache

from formwork.bench.case import Case
from formwork.bench.plan import ModelLevel
from formwork.bench.scoring import Leaves, Score, fields_of, lies_in, marks
from formwork.bench.tally import Ratio, Tally, accuracy_of
from formwork.bench.trial import Trial
from formwork.grammars.fields import declarations
from formwork.grammars.version import Version

_INDEX = re.compile(r"(?<=/)\d+(?=/|$)")


def field_of(pointer: str) -> str:
    """`/items/2/sku` counts for `/items/*/sku`, and `/tags/0` for `/tags`, as an empty `/tags` does."""
    return re.sub(r"(/\*)+$", "", _INDEX.sub("*", pointer))


def ratio_of(field: str) -> Ratio:
    return Ratio(f"right {field}", f"fields {field}", is_share=True, higher_is_better=True)


@dataclass(frozen=True)
class Side:
    """One version's go at a case, beside the version that it is compared with."""

    case: Case
    trial: Trial
    version: Version
    other: Version
    level: ModelLevel

    @cached_property
    def expected(self) -> Leaves:
        """One label serves both versions, so it can hold fields that this one has no place for."""
        labelled = {} if self.case.expected is None else self._chosen(self.case.expected)
        return {at: leaf for at, leaf in labelled.items() if not _only_in(self.other, self.version, at)}

    @cached_property
    def given(self) -> Leaves:
        return {} if self.trial.answer is None else self._chosen(self.trial.answer)

    @cached_property
    def comparable(self) -> Leaves:
        """What it gave in the fields that are the model's to choose in both versions."""
        return {
            at: leaf
            for at, leaf in self.given.items()
            if not (_only_in(self.version, self.other, at) or lies_in(self.other.fixed(self.level), at))
        }

    @cached_property
    def fields(self) -> set[str]:
        return set(map(field_of, self.expected))

    def score(self, fields: set[str]) -> Score:
        return marks(_within(self.expected, fields), _within(self.given, fields))

    def tally(self, shared: set[str]) -> Tally:
        """Accuracy on the shared fields, and the counts of each of its own."""
        counts: Tally = defaultdict(int, accuracy_of(self.score(shared)))
        for at, leaf in self.expected.items():
            ratio = ratio_of(field_of(at))
            counts[ratio.whole] += 1
            counts[ratio.part] += self.given.get(at) == leaf
        return counts

    def _chosen(self, text: str) -> Leaves:
        fixed = self.version.fixed(self.level)
        return {at: leaf for at, leaf in fields_of(self.case, text).items() if not lies_in(fixed, at)}


def _within(leaves: Leaves, fields: set[str]) -> Leaves:
    return {at: leaf for at, leaf in leaves.items() if field_of(at) in fields}


def _only_in(version: Version, other: Version, pointer: str) -> bool:
    return _declares(version, pointer) and not _declares(other, pointer)


@lru_cache(maxsize=4096)
def _declares(version: Version, pointer: str) -> bool:
    return version.constraint.is_json and bool(declarations(version.constraint.schema, field_of(pointer)))
