"""A number within bounds, on one grid and off others. The arithmetic is exact."""

import math
from collections.abc import Iterator
from fractions import Fraction
from itertools import count, islice

from formwork.grammars.diff.search.demands import failed
from formwork.grammars.diff.search.finds import Find, Found, Miss, first
from formwork.guide.lowering.case import Case
from formwork.guide.lowering.nodes import NUMBERS
from formwork.guide.lowering.numbers import exact, first_multiple, has_number, lower_bound, step_of

SPARE_TRIES = 1000  # beyond one for each excluded number
EXACT_IN_A_DOUBLE = 2**53
PLACES = [*range(18), 30, 100, 300]


def find_number(case: Case) -> Find:
    if not has_number(case):
        return Miss.EMPTY
    if step := step_of(case):
        return _on_grid(case, step)
    low, high = lower_bound(case, 1), lower_bound(case, -1)
    if low and high and low.value == -high.value:
        return _on_grid(case, abs(low.value) or Fraction(1))
    grids = (Fraction(share, 10**places) for places in PLACES for share in (5, 1) if places or share == 1)
    found = first(_on_grid(case, grid) for grid in grids)
    return found if isinstance(found, Found) else Miss.UNKNOWN


def _on_grid(case: Case, step: Fraction) -> Find:
    barred = [*map(exact, failed(case, "multipleOf")), *([] if "integer" in case.types else [Fraction(1)])]
    if any(step % other == 0 for other in barred):
        return Miss.EMPTY
    excluded = set(map(exact, case.excluded(*NUMBERS)))
    multiples = _multiples(case, step)
    miss = Miss.EMPTY
    for number in islice(multiples, len(excluded) + SPARE_TRIES):
        if number not in excluded and all(number % other for other in barred):
            if number.denominator == 1:
                return Found(int(number))
            if exact(float(number)) == number:
                return Found(float(number))
            miss = Miss.UNKNOWN  # no double has these digits
    return miss if next(multiples, None) is None else Miss.UNKNOWN


def _multiples(case: Case, step: Fraction) -> Iterator[Fraction]:
    """All within the bounds, outwards from the one nearest to zero."""
    low, high = lower_bound(case, 1), lower_bound(case, -1)
    least = first_multiple(low, step) if low else -math.inf
    most = -first_multiple(high, step) if high else math.inf
    start = Fraction(min(max(least, 0), most))
    if abs(start) > EXACT_IN_A_DOUBLE and least <= (clear := start + start // (step * 10**9) * step) <= most:
        yield clear  # a reader that compares doubles cannot tell such a bound from its neighbours
    for distance in count():
        numbers = dict.fromkeys((start + distance * step, start - distance * step))
        if not (within := [number for number in numbers if least <= number <= most]):
            return
        yield from within
