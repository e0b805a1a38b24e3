"""Requests past each limit, and requests that grow towards one."""

import json
from collections.abc import Callable

from benchmarks.front_end_client import head
from benchmarks.front_end_server import ITEM, SCHEMA, order

MB = 2**20


def posted(body: bytes) -> bytes:
    return head(len(body)) + body


def saying(*texts: str, **fields: object) -> bytes:
    return posted(order(messages=[{"role": "user", "content": text} for text in texts], **fields))


def with_properties(properties: dict, **fields: object) -> bytes:
    return posted(order(schema=SCHEMA | {"properties": SCHEMA["properties"] | properties}, **fields))


def with_enum(values: int) -> bytes:
    return with_properties({"product": {"enum": [f"product-{number}" for number in range(values)]}})


def with_fields(count: int, **fields: object) -> bytes:
    properties = {f"field_{number}": {"type": "string", "maxLength": 9 + number} for number in range(count)}
    return with_properties(properties, **fields)


def with_tools(count: int) -> bytes:
    functions = [{"name": f"tool_{number}", "parameters": ITEM | {"title": f"{number}"}} for number in range(count)]
    return posted(order(tools=[{"type": "function", "function": function} for function in functions]))


def nested(levels: int) -> dict:
    return {"type": "array", "items": nested(levels - 1)} if levels else {"type": "string"}


def chunked(size: int) -> bytes:
    part = b"%x\r\n%b\r\n" % (MB, b" " * MB)
    return head(0).replace(b"content-length: 0", b"transfer-encoding: chunked") + part * size + b"0\r\n\r\n"


PAST_A_LIMIT: dict[str, Callable[[], bytes]] = {
    "a body of 160 MB": lambda: posted(b" " * 160 * MB),
    "the same in chunks": lambda: chunked(160),
    "headers of 1 MB": lambda: head(0).replace(b"host", b"x-padding: %b\r\nhost" % (b"x" * MB)),
    "8 million levels of JSON": lambda: posted(b"[" * 8 * MB + b"]" * 8 * MB),
    "5 million JSON values": lambda: posted(b'{"metadata": {"a": [' + b"[]," * 5 * MB + b"0]}}"),
    "240,000 unknown fields": lambda: posted(order(**{f"field_{number}": 0 for number in range(240_000)})),
    "240,000 wrong biases": lambda: posted(order(logit_bias={f"token {number}": "x" for number in range(240_000)})),
    "80,000 messages": lambda: saying(*["Hello"] * 80_000),
    "a prompt of 15 MB": lambda: saying("to be or not " * (15 * MB // 13)),
    "a prompt of 5 MB": lambda: saying("to be or not " * (5 * MB // 13)),
    "a prompt of 5 MB, n = 128": lambda: saying("to be or not " * (5 * MB // 13), n=128),
    "a schema 150 levels deep, as text": lambda: saying(
        "Hi", response_format=None, guided_json=json.dumps(nested(150))
    ),
    "a schema of 15 MB": lambda: with_properties({"note": {"description": "x" * 15 * MB}}),
    "a schema of 28,000 properties": lambda: with_fields(28_000),
    "the same, not shown in the prompt": lambda: with_fields(27_999, formwork={"show_schema": False}),
    "an enum of 200,000 values": lambda: with_enum(200_000),
    "5,000 tools": lambda: with_tools(5000),
    "n = 1,000": lambda: saying("Hi", n=1000),
}

# Each with its usual size.
GROWING: dict[str, tuple[Callable[[int], bytes], int]] = {
    "prompt, in words": (lambda words: saying("to be or not " * (words // 4)), 8000),
    "messages": (lambda count: saying(*["Please add one more anchor."] * count), 50),
    "properties": (with_fields, 100),
    "enum values": (with_enum, 1000),
    "levels of a schema": (lambda levels: with_properties({"grid": nested(levels)}), 10),
    "tools": (with_tools, 50),
    "n": (lambda n: saying("Hi", n=n), 12),
}
