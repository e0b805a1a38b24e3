"""A schema's regular expressions, as the validator reads them."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import jsonschema_rs

_DATA_KEYWORDS = ("const", "enum", "default", "examples")
_NAMING_KEYWORDS = ("properties", "patternProperties", "dependencies", "dependentSchemas", "$defs", "definitions")
# A class, an escape with braces of its own, any other escape, a count, or a brace that is none of these.
_PIECE = re.compile(
    r"(?P<set>\[(?:\\.|[^\]\\])*+\]?)|\\[pPu]\{[^{}]*+\}|\\.|\{\d*+,?\d*+(?<!\{)\}|(?P<brace>[{}])", re.DOTALL
)
_DASH_BY_CLASS = re.compile(r"(?P<before>\\[dDwWsS])-(?!\])|-(?=\\[dDwWsS])|\\.", re.DOTALL)


@lru_cache(maxsize=1024)
def pattern_test(pattern: str) -> Callable[[str], bool]:
    return jsonschema_rs.validator_for({"pattern": pattern}).is_valid


def escape_stray_marks(schema: Any) -> None:
    r"""JavaScript reads the dash in `[\w-.]` and the braces in `^{x}$` as themselves. The validator refuses them."""
    pending = [schema]
    for held in pending:
        if isinstance(held, list):
            pending += held
        elif isinstance(held, dict):
            if isinstance(held.get("pattern"), str):
                held["pattern"] = _PIECE.sub(_escaped, held["pattern"])
            if isinstance(held.get("patternProperties"), dict):
                held["patternProperties"] = _with_escaped_keys(held["patternProperties"])
            for keyword, value in held.items():
                if keyword not in _DATA_KEYWORDS:
                    pending += value.values() if keyword in _NAMING_KEYWORDS and isinstance(value, dict) else [value]


def _with_escaped_keys(members: dict[str, Any]) -> dict[str, Any]:
    escaped: dict[str, Any] = {}
    for pattern, member in members.items():
        key = _PIECE.sub(_escaped, pattern)
        escaped[key] = {"allOf": [escaped[key], member]} if key in escaped else member
    return escaped


def _escaped(piece: re.Match[str]) -> str:
    if piece["set"]:
        return _DASH_BY_CLASS.sub(
            lambda dash: dash[0][:-1] + r"\-" if dash["before"] or dash[0] == "-" else dash[0], piece[0]
        )
    return "\\" + piece[0] if piece["brace"] else piece[0]
