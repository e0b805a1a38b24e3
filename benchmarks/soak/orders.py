"""The mix of requests. Each has a ticket of its own, which a right answer must carry or depend on."""

import re
from dataclasses import dataclass
from random import Random
from typing import Any

from benchmarks.soak.shelf import QUOTED, Shelf, closed_object

CHAT, RESPONSES, COMPLETIONS = "/v1/chat/completions", "/v1/responses", "/v1/completions"
# By weight. `quoted`, `registry` and `plain` share their constraint, so the server's own check would miss a mix-up.
MIX = {"schema": 22, "quoted": 12, "registry": 18, "plain": 10, "responses": 6, "tool": 6, "regex": 5, "choice": 5}
MIX |= {"several": 4, "unmasked": 4, "cut": 4, "bad": 4}
STREAMED, DROPPED = 0.5, 0.1

_FIELDS = [
    {"type": "boolean"},
    {"type": "integer", "minimum": -50, "maximum": 5000},
    {"type": ["string", "null"], "maxLength": 6},
    {"type": "string", "pattern": "^[A-Z]{2}-[0-9]{3}$"},
    {"enum": ["north", "南", 'a "quote"', 7]},
    {"type": "array", "items": {"enum": [1, 2, 3]}, "minItems": 2, "maxItems": 3, "uniqueItems": True},
    {"type": "integer", "minimum": 0, "maximum": 3, "not": {"const": 2}},
]


@dataclass(frozen=True)
class Order:
    kind: str
    ticket: str
    path: str
    body: dict[str, Any]
    shape: dict[str, Any] | str | None  # a schema or a regex; None where the registry or the model alone decides
    patience: float | None = None  # the client leaves after so many seconds, or in a stream after its first event


def order_for(number: int, dice: Random, shelf: Shelf) -> Order:
    ticket, [kind] = f"T{number:07}", dice.choices(list(MIX), list(MIX.values()))
    path, own, shape = _request(kind, ticket, dice, shelf)
    body = {"temperature": dice.choice([0, 0.7, 1]), "stream": dice.random() < STREAMED} | own
    body["formwork"] = {"task": ticket} | body.get("formwork", {})
    if path == CHAT:
        body["messages"] = [{"role": "user", "content": ticket}]
    return Order(kind, ticket, path, body, shape, dice.uniform(0, 0.1) if dice.random() < DROPPED else None)


def _request(kind: str, ticket: str, dice: Random, shelf: Shelf) -> tuple[str, dict[str, Any], Any]:
    schema = closed_object({"ticket": QUOTED}) if kind == "quoted" else _new_schema(ticket, dice)
    named = {"name": "answer", "schema": schema}
    asking = {"response_format": {"type": "json_schema", "json_schema": named}}
    match kind:
        case "registry":
            return CHAT, {"formwork": {"grammar": shelf.reference(dice)}}, None
        case "plain":
            return COMPLETIONS, {"prompt": f"{'Dear model, ' * 4}{ticket}", "temperature": 0, "max_tokens": 12}, None
        case "responses":
            return RESPONSES, {"input": ticket, "text": {"format": {"type": "json_schema", **named}}}, schema
        case "tool":
            tool = {"type": "function", "function": {"name": "file", "parameters": schema}}
            return CHAT, {"tools": [tool], "tool_choice": "required", "parallel_tool_calls": False}, schema
        case "regex":
            pattern = f"{ticket}-[a-f]{{3}}[0-9]{{1,3}}"
            return CHAT, {"structured_outputs": {"regex": pattern}}, pattern
        case "choice":
            choices = [f"{ticket} yes", f"{ticket} 不"]
            return CHAT, {"structured_outputs": {"choice": choices}}, "|".join(map(re.escape, choices))
        case "several":
            return CHAT, asking | {"n": 2}, schema
        case "unmasked":  # these models never write JSON unaided, so no success can come of it
            return CHAT, asking | {"max_tokens": 16, "formwork": {"mode": dice.choice(["free", "repair"])}}, schema
        case "cut":
            return CHAT, asking | {"max_tokens": 5}, schema
        case "bad":
            return (
                CHAT,
                {"structured_outputs": dice.choice([{"json": {"type": ticket}}, {"regex": f"({ticket}"}])},
                None,
            )
    return CHAT, asking, schema


def _new_schema(ticket: str, dice: Random) -> dict[str, Any]:
    fields = {f"f{dice.randrange(100)}": field for field in dice.sample(_FIELDS, dice.randint(1, 3))}
    return closed_object({"ticket": {"const": ticket}, **fields})
