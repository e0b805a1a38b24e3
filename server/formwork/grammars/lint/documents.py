"""Whether the examples, the default and the golden cases fit their version."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from formwork.ask import Level
from formwork.grammars.definition import Example
from formwork.grammars.golden import FILE_NAME, Golden
from formwork.grammars.lint.finding import Finding
from formwork.grammars.lint.partial import misfit, omitted_fields
from formwork.grammars.lint.places import plan_of
from formwork.grammars.version import Version
from formwork.job import last_user_text
from formwork.verdict import strict
from formwork.verdict.formats import mismatch
from formwork.verdict.judge import Judge
from formwork.verdict.rules import Rule

_READS_INPUT = re.compile(r"(?<![\w.])input\b")


def example_findings(version: Version) -> Iterator[Finding]:
    valid = {}
    for index, example in enumerate(version.definition.examples):
        if fault := _example_fault(version, example):
            file, remedy = version.source.place("examples", index, "output"), "Mend it: models copy their examples."
            yield Finding("error", "invalid-example", file, "", f"Example {index + 1} is not valid{fault}.", remedy)
        else:
            valid[index] = example
    if not valid:
        remedy = "Give one under `examples`, with an `input` and an `output` that has every field."
        yield Finding(
            "error",
            "no-complete-example",
            version.source.place("examples"),
            "",
            "No example is complete and valid.",
            remedy,
        )
    elif version.constraint.is_json:
        yield from _incompleteness(version, valid)


def _example_fault(version: Version, example: Example) -> str:
    rules = version.definition.rules
    if fault := _fault(version, example.output, "primary", example.input, rules):
        return f". {fault}"
    fault = _fault(version, example.output, "fallback", example.input, rules)
    return fault and f" as the fallback sees it, with the fields of `never_set` unset. {fault}"


def _incompleteness(version: Version, examples: dict[int, Example]) -> Iterator[Finding]:
    plan = plan_of(version.constraint_for("primary"))
    gaps = {index: omitted_fields(strict.parse(version.text_of(each.output)), plan) for index, each in examples.items()}
    index = min(gaps, key=lambda index: len(gaps[index]))
    if omitted := gaps[index]:
        file = version.source.place("examples", index, "output")
        message = f"No example has every field. The fullest, example {index + 1}, lacks {', '.join(omitted)}."
        yield Finding("error", "no-complete-example", file, omitted[0], message, "Fill in optional fields too.")


def default_findings(version: Version) -> Iterator[Finding]:
    """The default stands in for any input, so it can quote none, and rules that read the input cannot be tried."""
    default = version.definition.default
    rules = tuple(rule for rule in version.definition.rules if not _READS_INPUT.search(rule.check))
    if default is not None and (fault := _fault(version, default, "default", "", rules)):
        remedy = "Mend it, or it cannot be served when every model has failed."
        yield Finding(
            "error",
            "invalid-default",
            version.source.place("default"),
            "",
            f"The default is not valid. {fault}.",
            remedy,
        )


def _fault(version: Version, document: Any, level: Level, user_input: str, rules: tuple[Rule, ...]) -> str:
    judge = Judge(version.constraint_for(level), user_input, rules)
    return judge.as_it_stands(version.text_of(document, level)).detail.rstrip(".")


def case_findings(version: Version, cases: Sequence[Golden]) -> Iterator[Finding]:
    file = str(version.source.path.with_name(FILE_NAME))
    if not cases:
        remedy = "Write some, as `compare` and `promote` have nothing else to go by."
        yield Finding("advice", "no-cases", file, "", "The grammar has no golden cases.", remedy)
    shown = {example.input for example in version.definition.examples}
    for case in cases:
        place, user_input = f"{file}:{case.line}", last_user_text(case.conversation)
        if fault := _case_fault(version, case.expected_of(version), user_input):
            message = f"Case {case.id} expects what {version.id} cannot answer. {fault[1]}."
            remedy = f"Mend it, or say under `versions.{version.label}` what this version should answer."
            yield Finding("error", "invalid-case", place, fault[0], message, remedy)
        if user_input in shown:
            message = f"Case {case.id} is an example of {version.id} too, so its answer is in the prompt."
            yield Finding("advice", "case-is-example", place, "", message, "Give the case another input.")


def _case_fault(version: Version, expected: Any, user_input: str) -> tuple[str, str] | None:
    if expected is None:
        return None
    if not version.constraint.is_json:
        reason = mismatch(version.constraint, version.text_of(expected))
        return ("", reason) if reason else None
    plan = plan_of(version.constraint, user_input)
    return misfit(expected, plan.root, plan)
