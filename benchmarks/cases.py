"""Cases to measure on, and how an answer to one is judged."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

import jsonschema_rs

from formwork.bench.suite import read_suite
from formwork.verdict.pointers import leaves

MAX_TOKENS = 512


@dataclass(frozen=True)
class Case:
    id: str
    schema: dict | None  # None asks for free text
    messages: list[dict]
    expected: object = None
    max_tokens: int = MAX_TOKENS
    with_tools: dict | None = None  # the fields that ask the same through `tools`; `schema` then describes a call

    @property
    def fingerprint(self) -> str:
        """Of the input alone, since a server that has seen it under another prompt can still draft from its answer."""
        return hashlib.sha256(self.messages[-1]["content"].encode()).hexdigest()[:12]

    def request(self) -> dict:
        request = {"messages": self.messages, "temperature": 0, "max_tokens": self.max_tokens}
        if self.with_tools or self.schema is None:
            return request | (self.with_tools or {})
        answer = {"name": "answer", "schema": self.schema}
        return request | {"response_format": {"type": "json_schema", "json_schema": answer}}

    def parse(self, text: str, finish_reason: str | None) -> object | None:
        """The answer's value if it is valid. This is the client's own check, whatever the server claims."""
        if self.schema is None:
            return text if text and finish_reason in ("stop", "length") else None
        if finish_reason not in ("stop", "tool_calls"):
            return None
        try:
            value = json.loads(text)
        except ValueError:
            return None
        return value if jsonschema_rs.is_valid(self.schema, value, validate_formats=True, offline=True) else None

    def score(self, value: object | None) -> tuple[int, int]:
        """How many of the expected fields are right, and how many there are."""
        expected = leaves(self.expected) if self.expected else {}
        given = {} if value is None else leaves(value)
        return sum(field in given and given[field] == truth for field, truth in expected.items()), len(expected)


def read_cases(path: Path, examples: int) -> list[Case]:
    """The cases of a suite that have a schema, in the form that a client sends."""
    return [
        Case(
            case.id,
            case.constraint.schema,
            [{"role": message.role, "content": message.content} for message in case.messages(examples)],
            case.expected and json.loads(case.expected),
            case.max_tokens or MAX_TOKENS,
        )
        for case in read_suite(str(path)).cases
        if case.constraint.is_json
    ]
