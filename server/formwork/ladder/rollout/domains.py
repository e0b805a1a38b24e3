"""What each field of a schema can hold, roughly: enough to see which changes in its values were meant."""

import json
from collections import deque
from dataclasses import dataclass
from typing import Any

from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from formwork.constraint import Constraint, Schema
from formwork.ladder.rollout.signals import Scalar, identity, plain
from formwork.verdict.pointers import children

MAX_FIELDS = 500  # the shallowest come first; a recursive schema has no last one
MAX_DEPTH = 8
_BRANCHES = ("anyOf", "oneOf", "allOf")
_ANY_TYPE = ("string", "array", "object", "number", "boolean", "null")

Part = dict[str, Any]


@dataclass(frozen=True)
class Domain:
    values: dict[tuple[bool, Scalar], Scalar]  # those of its enums, by identity
    is_open: bool  # it can hold others too
    nullable: bool  # or it can be left out
    can_be_empty: bool
    shapes: int  # how many kinds of object or array it can be

    def exceeds(self, other: "Domain") -> bool:
        wider = (self.is_open and not other.is_open) or (self.nullable and not other.nullable)
        return wider or not self.values.keys() <= other.values.keys()


def domains(constraint: Constraint) -> dict[str, Domain]:
    """By pointer, parents first, with `*` for the items of an array."""
    if constraint.kind == "choice":
        return {"": _domain([{"enum": json.loads(constraint.source)}], optional=False)}
    if not constraint.is_json:
        return {}
    root = constraint.schema
    resolver = Registry().with_resource("", DRAFT202012.create_resource(root)).resolver()
    found: dict[str, Domain] = {}
    pending: deque[tuple[str, list[Schema], bool]] = deque([("", [root], False)])
    while pending and len(found) < MAX_FIELDS:
        pointer, declarations, optional = pending.popleft()
        parts = _parts(declarations, resolver)
        found[pointer] = _domain(parts, optional)
        if pointer.count("/") < MAX_DEPTH:
            pending += _members(pointer, parts)
    return found


def _parts(declarations: list[Schema], resolver: Any) -> list[Part]:
    """Every subschema that speaks of this one value, through references and branches."""
    parts: dict[int, Part] = {}
    pending = deque(declarations)
    while pending:
        part = pending.popleft()
        if not isinstance(part, dict) or id(part) in parts:
            continue
        parts[id(part)] = part
        pending += (branch for keyword in _BRANCHES for branch in part.get(keyword, ()))
        try:
            pending += [resolver.lookup(part["$ref"]).contents] if "$ref" in part else []
        except Unresolvable:  # under another $id, which leaves its members unwatched
            continue
    return list(parts.values())


def _domain(parts: list[Part], optional: bool) -> Domain:
    listed = [value for part in parts for value in ([part["const"]] if "const" in part else part.get("enum", ()))]
    types = {kind for part in parts if not part.keys() & {"enum", "const"} for kind in _types(part)}
    types = types if types or listed else set(_ANY_TYPE)
    listed += [True, False] if "boolean" in types else []
    scalars = [value for value in map(plain, listed) if not isinstance(value, dict | list)]
    return Domain(
        values={identity(value): value for value in scalars if value is not None},
        is_open=bool(types - {"boolean", "null"}),
        nullable=optional or "null" in types or None in scalars,
        can_be_empty=bool(types & {"string", "array"}),
        shapes=sum("properties" in part or "items" in part for part in parts),
    )


def _types(part: Part) -> list[str]:
    kinds = part.get("type", [])
    return ([kinds] if isinstance(kinds, str) else kinds) + (["null"] if part.get("nullable") is True else [])


def _members(pointer: str, parts: list[Part]) -> list[tuple[str, list[Schema], bool]]:
    objects = [part for part in parts if "properties" in part]
    members: dict[tuple[str, str], list[Schema]] = {}
    for part in objects:
        for path, name, member in children(part["properties"], pointer):
            members.setdefault((path, name), []).append(member)
    found = [
        (path, declarations, not all(name in part.get("required", ()) for part in objects))
        for (path, name), declarations in members.items()
    ]
    items: list[Schema] = [part["items"] for part in parts if isinstance(part.get("items"), dict)]
    return found + ([(f"{pointer}/*", items, False)] if items else [])
