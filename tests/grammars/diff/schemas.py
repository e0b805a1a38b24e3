"""Short ways to write schemas."""

from formwork.constraint import Constraint
from formwork.grammars.diff import diff_constraints

STRING, INTEGER, NUMBER, NULL = ({"type": name} for name in ("string", "integer", "number", "null"))


def diff(old, new):
    return diff_constraints(Constraint.from_schema(old), Constraint.from_schema(new))


def closed(*, optional=(), **properties):
    required = [name for name in properties if name not in optional]
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


def opened(**properties):
    return {"type": "object", "properties": properties}


def array(items, **keywords):
    return {"type": "array", "items": items, **keywords}


def tree(label):
    return {"$ref": "#/$defs/node", "$defs": {"node": closed(label=label, children=array({"$ref": "#/$defs/node"}))}}


def shapes(key="oneOf", **variants):
    return {key: [closed(kind={"const": name}, size=size) for name, size in variants.items()]}
