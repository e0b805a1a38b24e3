"""Reads a body as JSON, once it is clear that this will not take too much time or memory."""

from array import array
from itertools import accumulate
from typing import Any

import pydantic_core

from formwork.errors import BodyTooLargeError, RequestError

MAX_DEPTH = 128
MAX_VALUES = 250_000  # 16 MB of `[],` would become 400 MB of lists

_NOT_MARKS = bytes(set(range(256)).difference(b'[]{},"'))
_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")


def count_values(body: bytes) -> int:
    """About how many values the JSON text holds. Raises a `RequestError` past a limit."""
    marks = body.replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, _NOT_MARKS)
    values = marks.count(b'"') // 4  # each has a name and a text at most
    if values <= MAX_VALUES:
        marks = b"".join(marks.split(b'"')[::2])
        steps = marks.translate(_STEPS, b",")
        if max(accumulate(array("b", steps[: 2 * MAX_VALUES])), default=0) > MAX_DEPTH:
            raise RequestError(f"The body is nested more than {MAX_DEPTH} levels deep.")
        values = len(marks) - len(steps) // 2
    if values > MAX_VALUES:
        raise BodyTooLargeError(f"The body holds more than {MAX_VALUES:,} JSON values.")
    return values


def parse(body: bytes) -> Any:
    """Unlike the standard parser, this one refuses NaN and half a surrogate pair."""
    try:
        return pydantic_core.from_json(body.removeprefix(b"\xef\xbb\xbf"), allow_inf_nan=False)
    except ValueError as error:
        raise RequestError(f"The body is not valid JSON: {error}.") from error
