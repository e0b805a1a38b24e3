"""The final check for constraints that are not JSON.

Regexes, choices and files are checked by other code than made their masks. A grammar is parsed again by llguidance,
as nothing else reads its dialect, but from the answer's bytes and without the model's tokenizer.
"""

import json
import re
import time
from collections.abc import Callable
from functools import lru_cache, partial

from llguidance import LLMatcher
from pydantic_core import SchemaError, SchemaValidator, core_schema

from formwork.constraint import Constraint
from formwork.errors import ConstraintError
from formwork.verdict.files import check_paths, files_mismatch
from formwork.verdict.notations import (
    byte_matcher,
    byte_tokenizer,
    grammar_as_lark,
    matcher_of,
    plain_regex,
    regex_as_lark,
)

MAX_SOURCE_CHARACTERS = 500_000
PARSE_SECONDS = 1.0  # an ambiguous grammar takes cubic time
PARSE_STRIDE = 16  # bytes between two looks at the clock
_LISTS = ("choice", "files")
_SURROGATE = re.compile("[\ud800-\udfff]")


def mismatch(constraint: Constraint, text: str) -> str | None:
    """Why the text does not fit, if it does not. Raises `ConstraintError` if the constraint is itself at fault."""
    return _check_for(constraint)(text)


def listed(constraint: Constraint) -> list[str]:
    """The options of a `choice`, or the paths of `files`."""
    strings: list[str] = json.loads(constraint.source)
    return strings


@lru_cache(maxsize=64)
def _check_for(constraint: Constraint) -> Callable[[str], str | None]:
    if len(constraint.source) > MAX_SOURCE_CHARACTERS:
        raise ConstraintError(f"The constraint is longer than {MAX_SOURCE_CHARACTERS} characters.")
    if any(map(_SURROGATE.search, listed(constraint) if constraint.kind in _LISTS else [constraint.source])):
        raise ConstraintError("The constraint holds half of a surrogate pair.")
    match constraint.kind:
        case "regex":
            return partial(_regex_mismatch, _regex_validator(constraint.source))
        case "choice":
            if not (options := frozenset(listed(constraint))):
                raise ConstraintError("A choice needs at least one option.")
            return lambda text: None if text in options else "The answer is not one of the choices"
        case "files":
            check_paths(listed(constraint))
            return partial(files_mismatch, listed(constraint))
        case _:
            lark = grammar_as_lark(constraint)
            return partial(_grammar_mismatch, lark, byte_matcher(lark, "grammar"))


def _regex_validator(pattern: str) -> SchemaValidator:
    """Rust's regex engine takes linear time, where Python's can take for ever on `(a+)+b`."""
    byte_matcher(regex_as_lark(pattern), "regex")
    try:
        return SchemaValidator(core_schema.str_schema(pattern=rf"\A(?:{plain_regex(pattern)})\z"))
    except SchemaError as error:
        raise ConstraintError(f"The regex cannot be used: {str(error).splitlines()[-1].strip()}") from error


def _regex_mismatch(validator: SchemaValidator, text: str) -> str | None:
    return None if validator.isinstance_python(text) else "The answer does not match the regular expression"


def _grammar_mismatch(lark: str, start: LLMatcher, text: str) -> str | None:
    """Copies share a lexer, which refuses everything once they have used up its fuel. A new one has the last word."""
    data = text.encode(errors="replace")
    deadline = time.thread_time() + PARSE_SECONDS * (1 + len(data) / 50_000)
    if _misreading(start.deep_copy(), data, deadline) is None:
        return None
    return _misreading(matcher_of(lark, byte_tokenizer()), data, deadline)


def _misreading(matcher: LLMatcher, data: bytes, deadline: float) -> str | None:
    for offset in range(0, len(data), PARSE_STRIDE):
        piece = data[offset : offset + PARSE_STRIDE]
        read = matcher.try_consume_tokens(list(piece))
        if matcher.is_error() or time.thread_time() > deadline:
            return "The grammar gives the answer too many readings to check"
        if read < len(piece):
            fitting = data[: offset + read].decode(errors="ignore")
            return f"The answer leaves the grammar at character {len(fitting) + 1}"
    return None if matcher.is_accepting() else "The answer ends before the grammar does"
