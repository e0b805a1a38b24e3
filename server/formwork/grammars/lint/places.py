"""Every place in an answer that a schema describes."""

from dataclasses import dataclass
from typing import Any

from formwork.constraint import Constraint
from formwork.grammars.diff.search.graph import ANY_MESSAGE
from formwork.grammars.fields import steps_of
from formwork.guide.lowering.case import Case
from formwork.guide.lowering.nodes import Shape
from formwork.guide.lowering.plan import Plan
from formwork.verdict.dialect import json_pointer
from formwork.verdict.schema import validator_for

MAX_DEPTH = 2


@dataclass(frozen=True)
class Place:
    pointer: str  # into an answer, with `*` for any item or undeclared property
    shape: Shape
    cases: list[Case]
    steps: tuple[str, ...] = ()  # to where the schema declares it
    declaration: Any = True  # the subschema there
    name: str | None = None  # of a declared property
    is_required: bool = False
    depth: int = 0  # the objects that hold it, and the arrays that are items themselves; it stops past the limit

    def free(self, kind: str) -> list[Case]:
        """Its cases of this type that are not a list of values."""
        return [case for case in self.cases if case.values is None and kind in case.types]

    @property
    def adds_a_level(self) -> bool:
        is_item = self.name is None and bool(self.pointer)
        return any(case.names or case.types == {"object"} for case in self.free("object")) or (
            is_item and any(case.every("items") or case.prefix_length for case in self.free("array"))
        )


def plan_of(constraint: Constraint, grounding: str = ANY_MESSAGE) -> Plan:
    """For a schema that is known to compile within the limits."""
    plan = Plan(validator_for(constraint), grounding)
    plan.budget.close()
    return plan


def places_of(plan: Plan) -> list[Place]:
    """Outermost first. A definition that is used again is entered once for each depth."""
    places, entered = [Place("", plan.root, plan.cases(plan.root))], set()
    for place in places:
        if place.shape and (place.shape, place.depth) not in entered:
            entered.add((place.shape, place.depth))
            places += {(held.pointer, held.shape): held for held in _within(place, plan) if held.cases}.values()
    return places


def _within(place: Place, plan: Plan) -> list[Place]:
    depth = min(place.depth + place.adds_a_level, MAX_DEPTH + 1)

    def member(case: Case, step: str, shape: Shape, keywords: list[str], name: str | None = None) -> Place:
        steps, declaration = _declared(case, plan, keywords) or (place.steps, True)
        pointer = place.pointer + json_pointer([step])
        return Place(pointer, shape, plan.cases(shape), steps, declaration, name, name in case.required, depth)

    found = []
    for case in place.free("object"):
        found += [member(case, name, case.member(name), ["properties", name], name) for name in case.names]
        others = [([], ["additionalProperties"]), *(([each], ["patternProperties", each]) for each in case.patterns)]
        found += [member(case, "*", shape, at) for matched, at in others if (shape := case.member_matching(matched))]
    for case in place.free("array"):
        found += [member(case, str(index), case.item(index), ["prefixItems"]) for index in range(case.prefix_length)]
        found += [member(case, "*", shape, ["items"]) for shape in [case.item(case.prefix_length)] if shape]
    return found


def _declared(case: Case, plan: Plan, keywords: list[str]) -> tuple[tuple[str, ...], Any] | None:
    for source in (part.source for part in case.parts if part.source):
        held: Any = source
        for keyword in keywords:
            held = held.get(keyword) if isinstance(held, dict) else None
        if held is not None:
            return (*steps_of(plan.document.pointer(source)), *keywords), held
    return None
