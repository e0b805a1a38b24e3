"""What a caller wants, free of any wire format."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from formwork.assignment import Assignment
from formwork.job import Job, Message

Mode: TypeAlias = Literal["guided", "outlines", "fast-fail", "repair", "free"]
Level: TypeAlias = Literal["primary", "fallback", "cache", "default"]


@dataclass(frozen=True)
class Ask:
    """`job` holds the caller's own messages, constraint and sampling; the ladder derives each attempt from it."""

    id: str
    job: Job
    model: str | None = None  # None is the primary
    stream: bool = False
    mode: Mode = "guided"
    show_schema: bool = True
    retry: bool = True
    ladder: tuple[Level, ...] | None = None
    deadline_ms: int | None = None
    fallback_messages: tuple[Message, ...] | None = None
    task: str | None = None
    prompt_version: str | None = None
    store: bool = True
    fail_rungs: frozenset[Level] = frozenset()  # an operator's forced failures
    grammar: str | None = None  # `name` or `name@version`; in an outcome, the version that was used
    grammar_hash: str = ""  # of that version, as a draft can be amended
    user: str | None = None  # keeps an end user on one version during a rollout
    trial: Assignment | None = None
    warning: str = ""  # for the caller, if the version's file does not say what is served
