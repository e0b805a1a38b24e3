"""Cases that take their constraint, prompt and rules from a grammar of the registry."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from formwork.bench.case import Case, Grammar, text_of
from formwork.bench.errors import SuiteError
from formwork.grammars.fields import declared_names
from formwork.grammars.golden import Golden
from formwork.grammars.registry import Registry
from formwork.grammars.version import Version


@dataclass
class Grammars:
    """The callables run once, and only if a case needs them."""

    open_registry: Callable[[], Registry]
    find_stable: Callable[[], Mapping[str, str]] = dict  # by name, the label that a rollout has made the stable one
    imposed: Version | None = None  # it takes the place of every case's own constraint

    @cached_property
    def registry(self) -> Registry:
        return self.open_registry()

    @cached_property
    def _stable(self) -> Mapping[str, str]:
        return self.find_stable()

    def version(self, reference: str) -> Version:
        """A bare name is the version that a request would get."""
        label = None if "@" in reference else self._stable.get(reference)
        return self.registry.recall(f"{reference}@{label}" if label else reference)

    def fields_of_others(self, version: Version) -> set[str]:
        """The top-level fields that only its other versions declare. One suite serves them all."""
        return {name for other in self.registry.versions(version.name) for name in _names(other)} - _names(version)

    def unscored(self, cases: Sequence[Golden], version: Version) -> list[str]:
        """Fields and versions that the cases name and the grammar lacks: misspelt, or else yet to come."""
        declared, labels = _names(version) | self.fields_of_others(version), self.registry.labels(version.name)
        answers = [answer for case in cases for answer in (case.expected, *case.versions.values())]
        fields = {name for answer in answers if declared and isinstance(answer, dict) for name in answer}
        return sorted((fields - declared) | {label for case in cases for label in case.versions if label not in labels})


def golden_cases(registry: Registry, name: str, version: Version) -> list[Case]:
    cases = registry.cases(name)
    return [under(version, Case(each.id, name, version.constraint, each.conversation), each) for each in cases]


def under(version: Version, case: Case, golden: Golden) -> Case:
    expected = golden.expected_of(version)
    says_nothing = expected is None or (expected == {} and golden.expected != {})
    text = None if says_nothing else text_of(expected, version.constraint)
    return replace(case, expected=text, grammar=Grammar(version.id, version.content))


def check_fields(expected: Any, version: Version, elsewhere: set[str]) -> None:
    """A field that is not declared is not scored, so a misspelt one would go unnoticed."""
    if expected is None or not (names := _names(version)):
        return
    if not isinstance(expected, dict):
        raise SuiteError(f"`expected` must be an object, as the answers of {version.id} are")
    if unknown := expected.keys() - names - elsewhere:
        raise SuiteError(f"`expected` has {min(unknown)!r}, which no version of {version.name} declares")


def _names(version: Version) -> set[str]:
    return set(declared_names(version.constraint.schema)) if version.constraint.is_json else set()
