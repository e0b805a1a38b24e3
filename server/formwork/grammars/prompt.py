"""Puts the constraint into the prompt."""

import json
from dataclasses import replace
from threading import Lock

from cachetools import LRUCache, cached

from formwork.constraint import ANY_OBJECT, Constraint, Schema
from formwork.grammars.outline import outline
from formwork.grammars.wording import wording
from formwork.job import Message

CACHED_CHARACTERS = 4 << 20


def with_constraint_shown(messages: tuple[Message, ...], constraint: Constraint) -> tuple[Message, ...]:
    """It goes into the system message, so that requests with one schema share a cached prefix."""
    text, *signs = _texts(constraint)
    prompt = _squeezed("".join(message.content for message in messages))
    if any(sign in prompt for sign in signs):
        return messages
    first = messages[0]
    if first.role == "system":
        return (replace(first, content=f"{first.content}\n\n{text}"), *messages[1:])
    return (Message("system", text), *messages)


def shown(constraint: Constraint) -> str:
    return _texts(constraint)[0]


@cached(
    LRUCache(CACHED_CHARACTERS, getsizeof=lambda texts: 1000 + sum(map(len, texts))),
    key=lambda constraint: constraint.fingerprint,
    lock=Lock(),
)
def _texts(constraint: Constraint) -> tuple[str, ...]:
    """What to tell the model, followed by the signs that a prompt has told it already."""
    if not constraint.is_json:
        return (text := wording(constraint)), _squeezed(text)
    if constraint == ANY_OBJECT:
        return ("Answer with a JSON object.",)
    schema = constraint.schema
    fields = outline(schema)
    text = f"Answer in JSON.\n{fields}" if fields else f"Answer with JSON that fits this schema:\n{constraint.source}"
    return text, _squeezed(text), *_spellings(schema)


def _spellings(schema: Schema) -> set[str]:
    """Clients that paste a schema into the prompt often drop its title or add to its top level."""
    if not isinstance(schema, dict) or not schema:
        return set()
    core = schema.get("properties") or schema
    return {_squeezed(text) for text in (json.dumps(core), json.dumps(core, ensure_ascii=False), repr(core))}


def _squeezed(text: str) -> str:
    """`split` would make an object of every word of a long prompt."""
    return text.replace(" ", "").replace("\n", "").replace("\t", "").replace("\r", "")
