"""What became of each attempt, and of the request."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum, auto
from typing import Literal, Self

from formwork.ask import Ask, Level
from formwork.job import Adjustment, Finish, Usage
from formwork.parts import Parts

# The detail of a `length` from a remote that was given no budget, and so may go further if it gets one.
CUT_AT_OWN_LIMIT = "The remote server cut the answer at a limit of its own"


class Label(StrEnum):
    OK = "OK"
    NON_JSON_TEXT = "NON_JSON_TEXT"
    LENGTH_TRUNCATED = "LENGTH_TRUNCATED"
    RUNAWAY = "RUNAWAY"
    INVALID_JSON = "INVALID_JSON"
    SCHEMA_MISMATCH = "SCHEMA_MISMATCH"
    RULE_VIOLATION = "RULE_VIOLATION"
    EMPTY = "EMPTY"
    TIMEOUT = "TIMEOUT"
    NETWORK_ERROR = "NETWORK_ERROR"


class Shape(StrEnum):
    PROSE_BEFORE = auto()
    PROSE_AFTER = auto()
    CODE_FENCE = auto()
    MISSING_FIELD = auto()
    EXTRA_FIELD = auto()
    WRONG_TYPE = auto()
    ENUM_DRIFT = auto()
    WRONG_NESTING = auto()
    TRUNCATION = auto()
    BAD_ESCAPE = auto()
    SEVERAL_DOCUMENTS = auto()
    OTHER = auto()


@dataclass(frozen=True)
class Attempt:
    """One call of one model. `label` and `shape` judge the raw text, before any repair."""

    started: datetime
    model: str
    revision: str | None
    level: Level
    text: str
    finish: Finish | None  # None if it was aborted or the engine failed
    label: Label
    shape: Shape | None
    detail: str
    usage: Usage
    latency_ms: float
    repaired: bool = False  # local repair made it valid
    delivered: bool = False


class Delta(str):
    """A piece of a streamed answer. It names its source, since a stream's headers go out before the answer ends."""

    model: str
    level: Level
    parts: Parts  # with these, the text may be empty

    def __new__(cls, text: str, model: str, level: Level, parts: Parts | None = None) -> Self:
        delta = super().__new__(cls, text)
        delta.model, delta.level, delta.parts = model, level, parts or Parts()
        return delta


@dataclass(frozen=True)
class Answer:
    """What the caller gets."""

    text: str
    finish_reason: Literal["stop", "length"]
    model: str
    level: Level
    usage: Usage  # of the delivered attempt, but with the forward passes of them all
    attempts: int
    adjusted: tuple[Adjustment, ...] = ()
    degraded: bool = False  # the first level that the request could use did not answer it
    trimmed_messages: int = 0  # dropped or shortened
    failed_text: str | None = None  # at the default level, the last raw text that did not pass
    parts: Parts = field(default_factory=Parts)  # the calls of an answer that was cut have passed no check
    grammar: str | None = None  # `name@version`
    warning: str = ""


@dataclass(frozen=True)
class Outcome:
    """A finished request, for the ledger. It has an answer, or else an error's code."""

    ask: Ask
    attempts: tuple[Attempt, ...]
    latency_ms: float
    answer: Answer | None = None
    error: str | None = None  # `cancelled` if the caller left


@dataclass(frozen=True)
class Drill:
    """An attempt on the fallback that is scored against the primary's answer and never delivered."""

    ask: Ask
    attempt: Attempt
    agreement: float | None  # the share of the primary's fields that it matched; None if there were none to match
    missed_escalation: bool
