"""The values of `enum` and `const`."""

import json
from collections import defaultdict
from typing import Any

from formwork.guide.lowering.case import Case
from formwork.guide.lowering.numbers import positional
from formwork.guide.lowering.rules import EMPTY_ARRAY, EMPTY_OBJECT, Rules, literal


def value_alternatives(case: Case, rules: Rules) -> list[str]:
    values = list((case.values or {}).values())
    found = [_value(value, rules) for value in values if isinstance(value, dict | list)]
    return found + _scalars(
        [value for value in values if not isinstance(value, dict | list)], "fraction" in case.types, rules
    )


def scalar(value: Any, may_have_point: bool, rules: Rules) -> str:
    return _scalars([value], may_have_point, rules)[0]


def _scalars(values: list[Any], may_have_point: bool, rules: Rules) -> list[str]:
    """They share terminals, as llguidance's time grows with the square of their number."""
    by_sign = defaultdict(list)
    for value in values:
        if isinstance(value, bool) or not isinstance(value, int | float):
            by_sign[""].append(literal(json.dumps(value, ensure_ascii=False)))
        else:
            digits = positional(abs(value))
            point = ' ".0"?' if may_have_point and "." not in digits else ""
            by_sign["MINUS " * (value < 0)].append(literal(digits) + point)
    return [sign + rules.terminal(" | ".join(words)) for sign, words in by_sign.items()]


def _value(value: Any, rules: Rules) -> str:
    if isinstance(value, list):
        return f"LBRACKET {' COMMA '.join(_value(item, rules) for item in value)} RBRACKET" if value else EMPTY_ARRAY
    if isinstance(value, dict):
        members = (f"{_value(key, rules)} COLON {_value(item, rules)}" for key, item in value.items())
        return f"LBRACE {' COMMA '.join(members)} RBRACE" if value else EMPTY_OBJECT
    return scalar(value, True, rules)
