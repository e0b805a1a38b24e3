"""Runs every check on a version."""

from collections.abc import Sequence

from formwork.grammars.golden import Golden
from formwork.grammars.lint.budget import budget_findings
from formwork.grammars.lint.design import design_findings
from formwork.grammars.lint.documents import case_findings, default_findings, example_findings
from formwork.grammars.lint.enforcement import going_back_findings, refusal
from formwork.grammars.lint.finding import Finding
from formwork.grammars.lint.places import plan_of
from formwork.grammars.lint.prompts import prompt_findings
from formwork.grammars.version import Version


def lint_version(version: Version, cases: Sequence[Golden] | None = None) -> list[Finding]:
    """Errors first. A constraint that cannot be enforced is the only finding, as the other checks read it."""
    if refused := refusal(version):
        return [refused]
    answers = [example.output for example in version.definition.examples]
    answers += [answer for case in cases or () if (answer := case.expected_of(version)) is not None]
    plan = plan_of(version.constraint) if version.constraint.is_json else None
    findings = [*example_findings(version), *default_findings(version)]
    findings += () if cases is None else case_findings(version, cases)
    findings += budget_findings(version, plan, [version.text_of(answer) for answer in answers])
    if plan:
        findings = [*prompt_findings(version), *findings]
        findings += [*design_findings(version, plan, answers), *going_back_findings(version)]
    return sorted(dict.fromkeys(findings), key=lambda finding: not finding.is_error)


def lint_schema(version: Version) -> list[Finding]:
    """Only what concerns its JSON Schema, for a file that holds nothing else."""
    if refused := refusal(version):
        return [refused]
    return list(
        dict.fromkeys([*design_findings(version, plan_of(version.constraint), []), *going_back_findings(version)])
    )
