"""Documents that leave fields out."""

from collections.abc import Iterator
from typing import Any

from formwork.guide.lowering.case import Case
from formwork.guide.lowering.nodes import Shape, type_of
from formwork.guide.lowering.plan import Plan
from formwork.verdict.dialect import json_pointer
from formwork.verdict.pointers import children


def misfit(value: Any, shape: Shape, plan: Plan, pointer: str = "") -> tuple[str, str] | None:
    """Where and why the value does not fit, other than by lacking a property."""
    violation = plan.violation(shape, value)
    if violation is None:
        return None
    faults: list[tuple[str, str] | None] = []
    for case in _cases_for(value, shape, plan):
        members = list(_members(value, case, pointer))
        fault = next(filter(None, (misfit(member, held, plan, at) for at, member, held in members)), None)
        is_partial = isinstance(value, dict) and not case.required.keys() <= value.keys()
        if fault or is_partial or not all(plan.accepts(held, member) for _, member, held in members):
            faults.append(fault)
    if None in faults:
        return None
    return next(iter(faults), (pointer + violation.pointer, violation.message))


def omitted_fields(document: Any, plan: Plan) -> list[str]:
    """The declared properties that a valid document's objects lack. One item that has a property does for all."""
    declared: dict[tuple[Shape, str], str] = {}
    present = set()
    pending = [("", document, plan.root)]
    for pointer, value, shape in pending:
        cases = [case for case in _cases_for(value, shape, plan) if _fits(value, case, plan)]
        if case := min(cases, key=lambda case: len(_absent(value, case, plan)), default=None):
            for name in _absent(value, case, plan):
                declared.setdefault((shape, name), pointer + json_pointer([name]))
            present |= {(shape, key) for _, key, _ in children(value, pointer)}
            pending += _members(value, case, pointer)
    return [pointer for field, pointer in declared.items() if field not in present]


def _cases_for(value: Any, shape: Shape, plan: Plan) -> list[Case]:
    cases = plan.cases(shape) if isinstance(value, dict | list) else []
    return [case for case in cases if case.values is None and type_of(value) in case.types]


def _members(value: Any, case: Case, pointer: str) -> Iterator[tuple[str, Any, Shape]]:
    for at, key, member in children(value, pointer):
        yield at, member, case.member(key) if isinstance(value, dict) else case.item(key)


def _fits(value: Any, case: Case, plan: Plan) -> bool:
    has_required = isinstance(value, list) or case.required.keys() <= value.keys()
    return has_required and all(plan.accepts(shape, member) for _, member, shape in _members(value, case, ""))


def _absent(value: Any, case: Case, plan: Plan) -> list[str]:
    if isinstance(value, list) or len(value) == case.span("Properties")[1]:
        return []
    return [name for name in case.names if name not in value and plan.cases(case.member(name))]
