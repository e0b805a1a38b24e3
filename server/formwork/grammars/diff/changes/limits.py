"""The limits that a variant sets on its own value, in one spelling for each meaning."""

from collections.abc import Iterator
from fractions import Fraction

from formwork.grammars.diff.result import Change, shown
from formwork.guide.lowering.case import Case
from formwork.guide.lowering.numbers import first_multiple, lower_bound, step_of

NOUNS = {"string": "Length", "array": "Items", "object": "Properties"}


def limit_changes(old: Case, new: Case, kind: str, pointer: str) -> Iterator[Change]:
    before, after = _limits(old, kind), _limits(new, kind)
    for keyword in before | after:
        was, now = before.get(keyword), after.get(keyword)
        name = keyword if keyword in ("pattern", "format") else "limit"
        if was is None or now is None:
            subject = keyword if keyword == "uniqueItems" else f"{keyword} {now or was}"
            yield Change(pointer, name, f"{subject} {'added' if was is None else 'removed'}")
        elif was != now:
            yield Change(pointer, name, f"{keyword} changed from {was} to {now}")


def _limits(case: Case, kind: str) -> dict[str, str]:
    if kind == "number":
        return _number_limits(case)
    least, most = case.span(noun := NOUNS[kind])
    limits = {f"min{noun}": str(least or ""), f"max{noun}": "" if most is None else str(most)}
    for keyword in {"string": ("pattern", "format"), "array": ("uniqueItems",)}.get(kind, ()):
        limits[keyword] = " and ".join(sorted(set(map(shown, case.every(keyword)))))
    return {keyword: text for keyword, text in limits.items() if text}


def _number_limits(case: Case) -> dict[str, str]:
    step, limits = step_of(case), {}
    for keyword, sign in (("minimum", 1), ("maximum", -1)):
        if bound := lower_bound(case, sign):
            number = first_multiple(bound, Fraction(1)) if "fraction" not in case.types else bound.value
            limits[keyword] = _number(sign * number) + " (exclusive)" * (bound.is_open and "fraction" in case.types)
    return limits | ({"multipleOf": _number(step)} if step and step != 1 else {})


def _number(number: Fraction) -> str:
    return shown(int(number) if number.denominator == 1 and abs(number) < 10**20 else float(number))
