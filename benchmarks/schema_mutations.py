"""Seeded edits of the kinds that people make to a schema."""

import copy
import json
from collections.abc import Callable
from random import Random
from typing import Any

from formwork.verdict.dialect import Document

Sub = dict[str, Any]
Edit = Callable[[Sub, Random], None]

FIELDS = [
    {"type": "string"},
    {"type": "integer", "minimum": 0},
    {"type": ["boolean", "null"]},
    {"enum": ["low", "high"]},
    {"type": "array", "items": {"type": "string"}},
    {"type": "object", "properties": {"id": {"type": "integer"}}, "required": ["id"]},
]
PATTERNS = ["^[a-z]+$", r"^\w{1,16}$", r"^[A-Z]{2}-\d{4}$", r"\S", "^https?://", "^.{2,}$", r"^[^\s]*$"]
FORMATS = ["date", "date-time", "email", "uri", "uri-reference", "uuid", "ipv4", "hostname"]
LIMITS = {
    "string": ("minLength", "maxLength"),
    "array": ("minItems", "maxItems"),
    "object": ("minProperties", "maxProperties"),
    "integer": ("minimum", "maximum"),
    "number": ("minimum", "maximum"),
}


def _toggle(sub: Sub, keyword: str, value: Any, random: Random) -> None:
    if keyword in sub and (sub[keyword] == value or random.random() < 0.5):
        del sub[keyword]
    else:
        sub[keyword] = value


def _add_field(sub: Sub, random: Random) -> None:
    sub["properties"]["added_field"] = random.choice(FIELDS)
    if random.random() < 0.5:
        sub["required"] = [*sub.get("required", ()), "added_field"]


def _drop_field(sub: Sub, random: Random, new_name: str | None = None) -> None:
    name = random.choice(list(sub["properties"]))
    member, required = sub["properties"].pop(name), sub.pop("required", [])
    if new_name:
        sub["properties"][new_name] = member
    if kept := [new_name if each == name else each for each in required if each != name or new_name]:
        sub["required"] = kept


def _toggle_required(sub: Sub, random: Random) -> None:
    if required := sorted(set(sub.pop("required", ())) ^ {random.choice(list(sub["properties"]))}):
        sub["required"] = required


def _retype(sub: Sub, random: Random, among: list[str]) -> None:
    types = {sub["type"]} if isinstance(sub["type"], str) else set(sub["type"])
    sub["type"] = sorted(types ^ {random.choice(among)}) or "boolean"


def _change_list(sub: Sub, keyword: str, extra: Any, random: Random) -> None:
    if len(sub[keyword]) > 1 and random.random() < 0.5:
        del sub[keyword][random.randrange(len(sub[keyword]))]
    else:
        sub[keyword].append(extra)


def _move_limit(sub: Sub, random: Random) -> None:
    keyword = random.choice(LIMITS[sub["type"]])
    usual = random.choice([1, 2, 3] if keyword.startswith("min") else [3, 10, 255])
    _toggle(sub, keyword, max(sub[keyword] + random.choice([-1, 1, 5]), 0) if keyword in sub else usual, random)


def _add_condition(sub: Sub, random: Random) -> None:
    one, other = (random.choice(list(sub["properties"])) for _ in range(2))
    condition = random.choice(
        [{"if": {"required": [one]}, "then": {"required": [other]}}, {"dependencies": {one: [other]}}]
    )
    sub["allOf"] = [*sub.get("allOf", ()), condition]


def _respell(sub: Sub, random: Random) -> None:
    """Leaves the meaning as it is."""
    sub["description"] = "Reworded."
    if "properties" in sub:
        sub["properties"] = dict(reversed(sub["properties"].items()))
    if "anyOf" not in sub and "nullable" not in sub:
        if "enum" in sub:
            sub["anyOf"] = [{"enum": [value]} for value in sub.pop("enum")]
        elif "type" in sub:
            types = sub.pop("type")
            sub["anyOf"] = [{"type": name} for name in ([types] if isinstance(types, str) else types)]


def _union(sub: Sub) -> str:
    return "oneOf" if "oneOf" in sub else "anyOf"


def _is(*types: str) -> Callable[[Sub], bool]:
    return lambda sub: sub.get("type") in types


def _has(*keywords: str) -> Callable[[Sub], bool]:
    return lambda sub: any(sub.get(keyword) for keyword in keywords)


EDITS: dict[str, tuple[Callable[[Sub], bool], Edit]] = {
    "add field": (_has("properties"), _add_field),
    "remove field": (_has("properties"), _drop_field),
    "rename field": (_has("properties"), lambda sub, random: _drop_field(sub, random, "renamed_field")),
    "required": (_has("properties"), _toggle_required),
    "null": (_has("type"), lambda sub, random: _retype(sub, random, ["null"])),
    "type": (_has("type"), lambda sub, random: _retype(sub, random, ["string", "integer", "number"])),
    "enum": (_has("enum"), lambda sub, random: _change_list(sub, "enum", "added value", random)),
    "limit": (_is(*LIMITS), _move_limit),
    "multipleOf": (_is("integer", "number"), lambda sub, r: _toggle(sub, "multipleOf", r.choice([0.01, 0.5, 2, 7]), r)),
    "pattern": (_is("string"), lambda sub, random: _toggle(sub, "pattern", random.choice(PATTERNS), random)),
    "other pattern": (_has("pattern"), lambda sub, random: _toggle(sub, "pattern", random.choice(PATTERNS), random)),
    "format": (_is("string"), lambda sub, random: _toggle(sub, "format", random.choice(FORMATS), random)),
    "uniqueItems": (_is("array"), lambda sub, random: _toggle(sub, "uniqueItems", True, random)),
    "additionalProperties": (
        _has("properties", "patternProperties"),
        lambda sub, random: _toggle(sub, "additionalProperties", random.choice([False, {"type": "string"}]), random),
    ),
    "union": (_has("anyOf", "oneOf"), lambda sub, r: _change_list(sub, _union(sub), r.choice(FIELDS), r)),
    "condition": (_has("properties"), _add_condition),
    "respelling": (_has("type", "enum", "properties"), _respell),
}


def mutated(schema: Any, random: Random) -> tuple[str, Any]:
    """The name of an edit, and a copy of the schema with it made at one place."""
    document = Document(json.dumps(schema))
    places = [sub for sub in document.subschemas if "$ref" not in sub]
    suited = {name: found for name, (suits, _) in EDITS.items() if (found := list(filter(suits, places)))}
    if not suited:
        return "respelling", document.root
    name = random.choice(list(suited))
    EDITS[name][1](random.choice(suited[name]), random)
    return name, copy.deepcopy(document.root)
