"""Finds the fields that a pointer names in a schema, and fixes their values."""

from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from functools import partial
from typing import Any
from urllib.parse import unquote

from formwork.constraint import Constraint, Schema
from formwork.verdict import pointers
from formwork.verdict.schema import validator_for

_BRANCHES = ("allOf", "anyOf", "oneOf")
_TYPES = {type(None): "null", bool: "boolean", int: "integer", float: "number", str: "string", list: "array"}


def steps_of(pointer: str) -> list[str]:
    return [step.replace("~1", "/").replace("~0", "~") for step in pointer.split("/")[1:]]


def declarations(root: Schema, pointer: str) -> list[Schema]:
    """The subschemas that declare this field: none if it is not declared, several under `anyOf`."""
    found: list[Schema] = []

    def note(field: Schema) -> Schema:
        found.append(field)
        return field

    _rewritten(root, root, steps_of(pointer), note, required=False)
    return found


def admitted(constraint: Constraint, field: Schema, values: Sequence[Any]) -> list[Any]:
    """Those of the values that a part of the constraint's schema, as `declarations` gives it, can hold."""
    if isinstance(field, bool):
        return list(values) if field else []
    at = next((pointer for pointer, node in pointers.nodes(constraint.schema) if node is field), None)
    validator = validator_for(constraint)
    return [value for value in values if at is None or not validator.violation(value, at=at)]


def with_fixed(constraint: Constraint, values: Mapping[str, Any], required: Container[str]) -> Constraint:
    """Each field can hold its value alone. Definitions on the way to it are copied, as other fields may share them."""
    schema = constraint.schema
    for pointer, value in values.items():
        fix = partial(_fixed, constraint, value)
        schema = _rewritten(schema, schema, steps_of(pointer), fix, pointer in required)
    return Constraint.from_schema(schema) if values else constraint


def _fixed(constraint: Constraint, value: Any, field: Schema) -> Schema:
    """`enum`, since draft 4 would pass over `const`."""
    options = admitted(constraint, field, [value])
    return {"type": _TYPES.get(type(value), "object"), "enum": options} if options else False


def present(document: Any, pointer: str) -> list[tuple[Any, Any]]:
    """The container and key of each value that the document has at this pointer."""
    found = holders(document, steps_of(pointer))
    return [(holder, key) for holder, key in found if isinstance(holder, list) or key in holder]


def put(document: Any, root: Schema, pointer: str, value: Any) -> None:
    """Set a field, and make the objects on its way. A new key goes where the schema's order, and so a mask, has it."""
    steps = steps_of(pointer)
    for depth, step in enumerate(steps, 1):
        parent = "/".join(pointer.split("/")[:depth])
        for holder, key in holders(document, steps[:depth]):
            is_new = isinstance(holder, dict) and step not in holder
            if depth == len(steps) or is_new:
                holder[key] = value if depth == len(steps) else [] if steps[depth] == "*" else {}
            for name in declared_names(root, parent) if is_new else ():
                if name in holder:
                    holder[name] = holder.pop(name)


def declared_names(root: Schema, pointer: str = "") -> list[str]:
    holder = next(iter(declarations(root, pointer)), None)
    holder = (_target(root, holder.get("$ref")) or holder) if isinstance(holder, dict) else None
    return list(holder.get("properties", ())) if isinstance(holder, dict) else []


def holders(document: Any, steps: list[str]) -> Iterator[tuple[Any, Any]]:
    """Each container and key that the steps lead to. The last key need not be there."""
    step, *rest = steps
    keys: Any = range(len(document)) if isinstance(document, list) and step == "*" else ()
    keys = [step] if isinstance(document, dict) else keys
    for key in keys:
        if not rest:
            yield document, key
        elif isinstance(document, list) or key in document:
            yield from holders(document[key], rest)


def _rewritten(root: Schema, schema: Any, steps: list[str], change: Callable[[Schema], Schema], required: bool) -> Any:
    """The schema itself, and not a copy, if it does not declare the field."""
    if not steps:
        return change(schema)
    if not isinstance(schema, dict):
        return schema
    step, changes = steps[0], dict[str, Any]()
    if step == "*" and "items" in schema:
        changes["items"] = _rewritten(root, schema["items"], steps[1:], change, required)
    if step in schema.get("properties", ()):
        member = _rewritten(root, schema["properties"][step], steps[1:], change, required)
        changes["properties"] = schema["properties"] | {step: member}
        if required and step not in schema.get("required", ()):
            changes["required"] = [*schema.get("required", ()), step]
    for key in _BRANCHES:
        if key in schema:
            changes[key] = [_rewritten(root, branch, steps, change, required) for branch in schema[key]]
    target = _target(root, schema.get("$ref"))
    inlined = _rewritten(root, target, steps, change, required)
    if inlined is not target:
        return _joined({key: value for key, value in (schema | changes).items() if key != "$ref"}, inlined)
    return schema if all(repr(schema.get(key)) == repr(value) for key, value in changes.items()) else schema | changes


def _joined(own: dict[str, Any], inlined: dict[str, Any]) -> dict[str, Any]:
    inlined = {key: value for key, value in inlined.items() if key not in ("$id", "$anchor", "$schema")}
    if own.keys() <= {"title", "description", "default", "$schema", "$id", "$defs", "definitions"}:
        return inlined | own
    return own | {"allOf": [*own.get("allOf", ()), inlined]}


def _target(root: Any, reference: object) -> Any:
    if not isinstance(reference, str) or not (reference == "#" or reference.startswith("#/")):
        return None
    try:
        for step in steps_of(unquote(reference)):
            root = root[int(step) if isinstance(root, list) else step]
    except (LookupError, TypeError, ValueError):
        return None
    return root
