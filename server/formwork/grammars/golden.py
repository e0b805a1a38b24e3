"""The golden cases that sit beside a grammar's versions."""

import json
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, JsonValue, ValidationError, model_validator

from formwork.errors import GrammarFileError
from formwork.grammars import fields
from formwork.grammars.source import read_source
from formwork.grammars.version import Version
from formwork.job import Message
from formwork.verdict import strict

FILE_NAME = "cases.jsonl"
MAX_BYTES = 64 << 20
_UNKNOWN_KEY = "no such key; a case has `input` or `messages`, `expected`, `versions`, `id` and `note`"


class Golden(BaseModel):
    """One file serves all versions, so `expected` may have fields that only some of them declare."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)

    id: str
    input: str | None = None
    messages: tuple[Message, ...] = ()
    expected: JsonValue = None
    versions: dict[str, JsonValue] = {}  # by label, what is expected otherwise of that version
    note: str = ""
    line: int = 0  # in its file

    @model_validator(mode="after")
    def _asks_something(self) -> Self:
        if not self.conversation:
            raise ValueError("a case needs an `input`, or `messages`")
        return self

    @property
    def conversation(self) -> tuple[Message, ...]:
        return self.messages if self.input is None else (*self.messages, Message("user", self.input))

    def expected_of(self, version: Version) -> Any:
        """Without the top-level fields that the version does not declare. It may lack others; None is no answer."""
        expected, own = self.expected, self.versions.get(version.label)
        if own is not None:
            expected = expected | own if isinstance(expected, dict) and isinstance(own, dict) else own
        names = fields.declared_names(version.constraint.schema) if version.constraint.is_json else []
        if not isinstance(expected, dict) or not names:
            return expected
        return {name: expected[name] for name in names if name in expected}


def load_cases(folder: Path, root: Path) -> tuple[Golden, ...]:
    path = folder / FILE_NAME
    if not path.exists():
        return ()
    cases: dict[str, Golden] = {}
    for number, line in enumerate(read_source(path, root, MAX_BYTES).text.split("\n"), 1):
        if line.strip():
            case = _case(line, path, number)
            if cases.setdefault(case.id, case) is not case:
                raise GrammarFileError(f"{path}:{number}", f"the id {case.id!r} appears twice")
    return tuple(cases.values())


def _case(line: str, path: Path, number: int) -> Golden:
    place, unnamed = f"{path}:{number}", {"id": f"{path.parent.name}-{number}"}
    try:
        row = json.loads(line)
        strict.parse(line)  # for a repeated key, or half of a surrogate pair
        return Golden.model_validate(unnamed | row | {"line": number} if isinstance(row, dict) else row)
    except ValidationError as error:
        problem = error.errors()[0]
        reason = _UNKNOWN_KEY if problem["type"] == "extra_forbidden" else problem["msg"].removeprefix("Value error, ")
        raise GrammarFileError(place, f"{'.'.join(map(str, problem['loc'])) or 'case'}: {reason}") from None
    except (ValueError, RecursionError) as error:
        raise GrammarFileError(
            place, f"each line must be a whole case in JSON: {getattr(error, 'msg', error)}"
        ) from None
