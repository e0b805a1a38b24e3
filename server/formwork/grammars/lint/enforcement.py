"""Whether Formwork can enforce a schema, and where it would have to go back to."""

from collections.abc import Iterator
from typing import get_args

from formwork.ask import Level
from formwork.constraint import Constraint
from formwork.errors import ConstraintError
from formwork.grammars.lint.finding import Finding
from formwork.grammars.lint.places import Place, places_of
from formwork.grammars.loading import blamed_steps
from formwork.grammars.version import Version
from formwork.guide.lowering import lower_schema
from formwork.guide.lowering.nodes import ASSERTIONS
from formwork.guide.lowering.plan import Plan
from formwork.guide.notation import as_regex
from formwork.guide.outlines.coverage import refuse_unenforced
from formwork.verdict.dialect import GROUNDED
from formwork.verdict.schema import validator_for

ALWAYS_MASKED = {"type", "enum", "const", "properties", "required", "additionalProperties", "items", "allOf", "$ref"}
ALWAYS_MASKED |= {"prefixItems", "additionalItems", "minItems", "maxItems", "minLength", "then", "else", GROUNDED}
ALWAYS_MASKED |= {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"}


def refusal(version: Version) -> Finding | None:
    """The error that a request would get, at the first level that has one."""
    if not version.constraint.is_json:  # loading has compiled it
        if version.definition.mask_backend != "outlines" or as_regex(version.constraint) is not None:
            return None
        file, remedy = version.source.place("mask_backend"), "Take `mask_backend` out."
        return Finding("error", "unenforceable", file, "", "Outlines cannot enforce a grammar.", remedy)
    for level in get_args(Level):
        constraint = version.constraint_for(level)
        try:
            _lowered(constraint)
            if version.definition.mask_backend == "outlines":
                refuse_unenforced(validator_for(constraint).document)
        except ConstraintError as error:
            file = version.source.place("schema", *blamed_steps(error))
            cause = "" if level == "primary" else f"With the values that are fixed for the {level}: "
            message = f"{cause}{str(error).rstrip('.')}."
            return Finding("error", "unenforceable", file, "", message, "Requests fail until the schema is mended.")
    return None


def going_back_findings(version: Version) -> Iterator[Finding]:
    plan = _lowered(version.constraint)
    for place in places_of(plan):
        if keywords := _checked_keywords(place, plan):
            message = f"No mask says all of {' with '.join(keywords)} here, so a wrong value is only seen once written."
            remedy = "Going back costs tokens and can fail the attempt: simplify it, or check it in your own code."
            yield Finding(
                "advice", "going-back", version.source.place("schema", *place.steps), place.pointer, message, remedy
            )


def _lowered(constraint: Constraint) -> Plan:
    """What grounding allows depends on each request's message, so it is left out."""
    return lower_schema(
        Constraint("json_schema", constraint.source.replace(f'"{GROUNDED}": true', f'"{GROUNDED}": false'))
    ).plan


def _checked_keywords(place: Place, plan: Plan) -> list[str]:
    if place.shape in plan.loose:
        sources = [part.source for case in place.cases for part in case.parts if part.source]
        named = [keyword for source in sources for keyword in source if keyword in ASSERTIONS - ALWAYS_MASKED]
        return [f"`{keyword}`" for keyword in dict.fromkeys(named)] or ["the schema"]
    may_repeat = place.shape in plan.inexact and any(case.every("uniqueItems") for case in place.free("array"))
    return ["`uniqueItems`"] * may_repeat
