"""Advice on the shapes of schema that small models get wrong."""

import re
from collections.abc import Iterator
from typing import Any

from formwork.grammars.fields import holders, steps_of
from formwork.grammars.lint.finding import Finding
from formwork.grammars.lint.names import is_cryptic
from formwork.grammars.lint.places import MAX_DEPTH, Place, places_of
from formwork.grammars.version import Version
from formwork.guide.lowering.case import Case
from formwork.guide.lowering.nodes import Node
from formwork.guide.lowering.plan import Plan
from formwork.guide.lowering.strings import MAX_PATTERNED_LENGTH, string_terms
from formwork.verdict.dialect import GROUNDED

MAX_OPTIONS = 5
ENOUGH_ANSWERS = 5  # to say that a field is never filled
SHORT_FORMATS = {"date", "time", "date-time", "duration", "uuid", "ipv4", "ipv6", "email", "hostname"}
PLACEHOLDERS = {"", "-", "n/a", "none", "null", "unknown", "not given", "not specified", "无", "未知", "不详", "未提供"}
_SAID_OPTIONAL = re.compile(
    r"\b(optional|if (any|present|known|given|available|applicable|mentioned|provided))\b|可选|如有|若有", re.IGNORECASE
)
_VERY_LONG = Node({"minLength": MAX_PATTERNED_LENGTH})

Advice = tuple[str, str, str]  # code, message, remedy


def design_findings(version: Version, plan: Plan, answers: list[Any]) -> Iterator[Finding]:
    """`answers` are those of the examples and the golden cases."""
    told, stamps = set(), version.stamps("primary")
    places = [place for place in places_of(plan) if place.pointer not in stamps]
    for place in places:
        for code, message, remedy in (*_shape(place), *_bounds(place, plan), *_requirement(place, answers)):
            if (code, place.steps) not in told:
                told.add((code, place.steps))
                yield Finding(
                    "advice", code, version.source.place("schema", *place.steps), place.pointer, message, remedy
                )


def _shape(place: Place) -> Iterator[Advice]:
    if place.depth == MAX_DEPTH and place.adds_a_level:
        yield "deep-nesting", f"It is nested more than {MAX_DEPTH} deep.", "Flatten it, or ask for it in a second call."
    options = {text for case in place.cases for text in case.values or ()} - {"null"}
    if len(options) > MAX_OPTIONS:
        remedy = f"Small models choose best among {MAX_OPTIONS} or fewer: merge some, or choose in two steps."
        yield "large-enum", f"The enum has {len(options)} values.", remedy
    if place.name is not None and is_cryptic(place.name):
        yield "cryptic-name", f"The name `{place.name}` tells a model little.", "Spell out what it holds."


def _bounds(place: Place, plan: Plan) -> Iterator[Advice]:
    if not all(map(_is_bounded_string, place.free("string"))):
        yield "unbounded-string", "The string can go on until the budget ends.", "Give it a `maxLength`."
    if not all(_is_bounded_array(case, plan) for case in place.free("array") if case.every("type")):
        yield "unbounded-array", "The array can go on until the budget ends.", "Give it a `maxItems`."
    if any(case.names and _is_open(case, plan) for case in place.free("object")):
        remedy = "Set `additionalProperties: false`."
        yield "open-object", "The model may add properties that the schema does not declare.", remedy


def _is_bounded_string(case: Case) -> bool:
    if case.types != {"string"} and not case.every("type") and (case.names or case.every("items")):
        return True  # an object or an array whose `type` was left out
    if case.span("Length")[1] is not None or case.every(GROUNDED) or SHORT_FORMATS.intersection(case.every("format")):
        return True
    return bool(case.every("pattern")) and not string_terms(case.joined((_VERY_LONG,)))[0]


def _is_bounded_array(case: Case, plan: Plan) -> bool:
    items = plan.cases(case.item(case.prefix_length))
    are_few = bool(case.every("uniqueItems")) and all(item.values is not None for item in items)
    return case.span("Items")[1] is not None or not items or are_few


def _is_open(case: Case, plan: Plan) -> bool:
    return case.span("Properties")[1] is None and not case.member_matching([]) and not case.every("propertyNames")


def _requirement(place: Place, answers: list[Any]) -> Iterator[Advice]:
    if place.is_required and (cause := _why_needless(place, answers)):
        remedy = "A model must invent a required value that the input lacks: make it optional, or allow null."
        yield "needless-required", f"It is required, but {cause}.", remedy
    elif place.is_required and _is_never_filled(_given(place, answers)):
        message = "It is required, but null in every example and golden case."
        yield "needless-required", message, "Drop it, or add a case that fills it."


def _why_needless(place: Place, answers: list[Any]) -> str | None:
    if any("null" in case.types and "null" in (case.values or ["null"]) for case in place.cases):
        return None
    declaration = place.declaration if isinstance(place.declaration, dict) else {}
    if "default" in declaration:
        return "it has a `default`"
    if _SAID_OPTIONAL.search(str(declaration.get("description", ""))):
        return "its description says that it may be absent"
    texts = (value for value in _given(place, answers) if isinstance(value, str) and place.free("string"))
    filler = next((text for text in texts if text.strip().lower() in PLACEHOLDERS), None)
    return None if filler is None else f"an example or a golden case fills it with {filler!r}"


def _is_never_filled(values: list[Any]) -> bool:
    return len(values) >= ENOUGH_ANSWERS and all(value is None for value in values)


def _given(place: Place, answers: list[Any]) -> list[Any]:
    found = (pair for answer in answers for pair in holders(answer, steps_of(place.pointer)))
    return [holder[key] for holder, key in found if isinstance(holder, dict) and key in holder]
