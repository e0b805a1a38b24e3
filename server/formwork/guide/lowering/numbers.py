"""Numbers in a range, as terminals. A minus sign is a lexeme of its own, so they deal in magnitudes."""

import json
import math
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from llguidance import LLMatcher

from formwork.guide.lowering.case import Case
from formwork.guide.lowering.nodes import NUMBERS
from formwork.guide.lowering.rules import Rules, probe
from formwork.verdict.notations import byte_tokenizer

WHOLE = "(0|[1-9][0-9]*)"
POINT_ZERO = r"(\.0)?"
DECIMAL = rf"/{WHOLE}(\.[0-9]+)?/"
FRACTION = rf"/{WHOLE}\.[0-9]*[1-9][0-9]*/"
SCIENTIFIC = r"/[1-9](\.[0-9]+)?[eE][+-]?([0-2]?[0-9]?[0-9]|30[0-7])/"  # stays finite and above zero in a double

MAX_ENDINGS = 100
MAX_EXCLUDED = 256  # numbers that one terminal leaves out
# llguidance keeps a state for each remainder, and many times more to find a multiple within bounds.
MAX_STEP, MAX_BOUNDED_STEP = 2_000_000, 5000


class Bound(NamedTuple):
    value: Fraction
    is_open: bool


def positional(number: float) -> str:
    """With no exponent, and no point if it is whole."""
    text = format(Decimal(repr(number)), "f")
    return text.rstrip("0").rstrip(".") if "." in text else text


def has_number(case: Case) -> bool:
    return _has_value(lower_bound(case, 1), upper_bound(case, 1), step_of(case))


def few_integers(case: Case, limit: int) -> range | None:
    """A range that holds all of the case's numbers, if they are whole and span no more than the limit."""
    low, high = lower_bound(case, 1), upper_bound(case, 1)
    if "fraction" in case.types or low is None or high is None or high.value - low.value > limit:
        return None
    return range(math.ceil(low.value), math.floor(high.value) + 1)


def number_alternatives(case: Case, rules: Rules) -> tuple[list[str], bool]:
    """The alternatives, and whether they are exact."""
    alternatives, is_exact, step = [], True, step_of(case)
    for sign, prefix in ((1, ""), (-1, "MINUS ")):
        zero = Bound(Fraction(0), sign < 0)
        low, high = max(lower_bound(case, sign) or zero, zero), upper_bound(case, sign)
        if not _has_value(low, high, step):
            continue
        excluded = tuple(sign * exact(value) for value in case.excluded(*NUMBERS) if sign * value >= 0)
        if len(excluded) > MAX_EXCLUDED:
            excluded, is_exact = (), False
        digits = _by_last_digits(step, "fraction" in case.types) if step else DECIMAL
        if step and not digits:
            # llguidance's remainders are the only other way to a multiple, and no term can be joined to them.
            multiples = _multiples(low, high, step)
            is_exact &= (
                bool(multiples) and step.numerator <= MAX_BOUNDED_STEP and "integer" in case.types and not excluded
            )
            if multiples:
                alternatives.append(prefix + rules.opaque(multiples))
                continue
        if magnitudes := _magnitudes(low, high, digits or DECIMAL, "integer" in case.types, excluded):
            alternatives.append(prefix + rules.terminal(magnitudes))
    return alternatives, is_exact


def exact(number: float) -> Fraction:
    return Fraction(repr(number))


def lower_bound(case: Case, sign: int) -> Bound | None:
    """Of the numbers multiplied by `sign`."""
    closed, opened = ("minimum", "exclusiveMinimum") if sign > 0 else ("maximum", "exclusiveMaximum")
    bounds = (Bound(sign * exact(value), key == opened) for key in (closed, opened) for value in case.every(key))
    return max(bounds, default=None)


def upper_bound(case: Case, sign: int) -> Bound | None:
    mirrored = lower_bound(case, -sign)
    return mirrored and Bound(-mirrored.value, mirrored.is_open)


def step_of(case: Case) -> Fraction | None:
    steps = [exact(step) for step in case.every("multipleOf")] + ([] if "fraction" in case.types else [Fraction(1)])
    if not steps:
        return None
    return Fraction(math.lcm(*(step.numerator for step in steps)), math.gcd(*(step.denominator for step in steps)))


def _has_value(low: Bound | None, high: Bound | None, step: Fraction | None) -> bool:
    if low is None or high is None:
        return True
    if step:
        low = Bound(first_multiple(low, step), False)
    return low.value < high.value or (low.value == high.value and not low.is_open and not high.is_open)


def first_multiple(low: Bound, step: Fraction) -> Fraction:
    return step * (low.value // step + 1 if low.is_open else math.ceil(low.value / step))


def _by_last_digits(step: Fraction, may_have_point: bool) -> str | None:
    """The multiples of a step that their last digits give away, such as 0.01, 0.25, 5 or 1000."""
    places = len(_digits(step)[1])
    if step == Fraction(1, 10**places):
        return rf"/{WHOLE}(\.[0-9]{{1,{places}}})?/" if places else f"/{WHOLE}{POINT_ZERO * may_have_point}/"
    width = next((width for width in range(20) if 10**width % step == 0), None)
    if width is None or 10**width / step > MAX_ENDINGS:
        return None
    options = []
    for whole, fraction in (_digits(step * count) for count in range(10**width // step)):
        zeros = max(places, 1) - len(fraction)
        point = rf"\.{fraction}0{{0,{zeros}}}" if fraction else rf"(\.0{{1,{zeros}}})?" * may_have_point
        options.append(f"([1-9][0-9]*{whole.zfill(width)}|{whole}){point}" if width else WHOLE + point)
    return f"/{'|'.join(options)}/"


@lru_cache(maxsize=1024)
def _multiples(low: Bound, high: Bound | None, step: Fraction) -> str | None:
    """None for a step that llguidance cannot take."""
    bounds = {"minimum": Fraction(0), "multipleOf": step}
    if step.numerator <= MAX_BOUNDED_STEP:
        bounds["minimum"] = first_multiple(low, step)
        bounds |= {"maximum": -first_multiple(Bound(-high.value, high.is_open), step)} if high else {}
    if step.numerator > MAX_STEP or max(bounds.values()) >= 2**53:
        return None
    schema = {key: int(value) if value.denominator == 1 else float(value) for key, value in bounds.items()}
    options = {"type": "integer" if step.denominator == 1 else "number", "x-guidance": {"whitespace_flexible": False}}
    rule = f"%json {json.dumps(schema | options)}"
    return None if LLMatcher.validate_grammar(f"start: {rule}", byte_tokenizer()) else rule


@lru_cache(maxsize=1024)
def _magnitudes(
    low: Bound, high: Bound | None, digits: str, whole_too: bool, excluded: tuple[Fraction, ...]
) -> str | None:
    terms = [digits]
    terms += [] if whole_too else [FRACTION]
    terms += [_at_least(low.value)] if low.value else []
    if high:
        terms.append(
            f"~{_at_least(high.value)}" if high.is_open else f"(~{_at_least(high.value)} | {_equal(high.value)})"
        )
    terms += [f"~{_equal(value)}" for value in (*excluded, *([low.value] if low.is_open else []))]
    if digits == DECIMAL and whole_too and not (low.value or high or excluded):
        return f"{' & '.join(terms)} | {SCIENTIFIC}"
    expression = " & ".join(terms)
    return expression if (whole_too and not excluded) or probe(expression) is not False else None


def _digits(value: Fraction) -> tuple[str, str]:
    places = value.denominator.bit_length()  # enough for any product of twos and fives
    text = str(value.numerator * 10**places // value.denominator).zfill(places + 1)
    return text[:-places], text[-places:].rstrip("0")


def _equal(value: Fraction) -> str:
    whole, fraction = _digits(value)
    return rf"/{whole}\.{fraction}0*/" if fraction else rf"/{whole}(\.0+)?/"


def _at_least(value: Fraction) -> str:
    """Right for well-formed magnitudes only."""
    whole, fraction = _digits(value)
    tail = r"(\.[0-9]*)?"
    options = [f"[0-9]{{{len(whole) + 1},}}{tail}"]
    leading = whole if fraction else whole.rstrip("0")
    for index, digit in enumerate(leading):
        if digit != "9":
            options.append(f"{whole[:index]}[{int(digit) + 1}-9][0-9]{{{len(whole) - index - 1}}}{tail}")
    zeros = len(fraction) - len(fraction.lstrip("0"))
    options += [rf"{whole}\.0{{0,{zeros - 1}}}[1-9][0-9]*"] if zeros else []
    for index, digit in enumerate(fraction):
        if digit != "9" and index >= zeros:
            options.append(rf"{whole}\.{fraction[:index]}[{int(digit) + 1}-9][0-9]*")
    options.append(
        rf"{whole}\.{fraction}[0-9]*" if fraction else f"{leading}[0-9]{{{len(whole) - len(leading)}}}{tail}"
    )
    return f"/{'|'.join(options)}/"
