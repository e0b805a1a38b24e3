"""What every route's reply must do, and what all of them say alike."""

import secrets
from collections.abc import Iterable, Sequence
from dataclasses import astuple, replace
from typing import Any, Protocol, get_args

from formwork.ask import Level
from formwork.job import Usage
from formwork.outcome import Answer, Delta
from formwork.parts import Logprob, ToolCall

Json = dict[str, Any]


class Reply(Protocol):
    """One route's wire format, for one request. `choice` is the index of an ask."""

    def whole(self, answers: Sequence[Answer]) -> Json: ...

    def events(self, choice: int, item: Delta | Answer) -> Iterable[bytes]:
        """Each choice's deltas come, and then its answer. The last answer ends the stream."""

    def failure(self, error: Exception) -> bytes:
        """The event that ends a stream which cannot go on."""


def lowest(levels: Iterable[Level]) -> Level:
    return max(levels, key=get_args(Level).index)


def overall(answers: Sequence[Answer], per_prompt: int = 1) -> Answer:
    """Several choices as one: the level and the model of the most degraded, and the cost of all."""
    level = lowest(answer.level for answer in answers)
    usage = Usage(*map(sum, zip(*(astuple(answer.usage) for answer in answers), strict=True)))
    prompts = [answer.usage for answer in answers[::per_prompt]]
    return replace(
        next(answer for answer in answers if answer.level == level),
        usage=replace(
            usage,
            prompt_tokens=sum(prompt.prompt_tokens for prompt in prompts),
            cached_tokens=sum(prompt.cached_tokens for prompt in prompts),
        ),
        attempts=sum(answer.attempts for answer in answers),
        adjusted=tuple(change for answer in answers for change in answer.adjusted),
    )


def facts(answer: Answer) -> Json:
    """The `formwork` object."""
    found: Json = {
        "level": answer.level,
        "degraded": answer.degraded,
        "attempts": answer.attempts,
        "forward_passes": answer.usage.forward_passes,
        "adjusted": [{"pointer": change.pointer, "reason": change.reason} for change in answer.adjusted],
    }
    if answer.grammar:
        found["grammar"] = answer.grammar
    if answer.warning:
        found["warning"] = answer.warning
    if answer.trimmed_messages:
        found["trimmed_messages"] = answer.trimmed_messages
    if answer.level == "default":
        found |= {"parse_failed": True, "raw_text": answer.failed_text}
    if answer.parts.calls and not passed_calls(answer):
        found["cut_calls"] = [{"name": call.name, "arguments": call.arguments} for call in answer.parts.calls]
    return found


def passed_calls(answer: Answer) -> tuple[ToolCall, ...]:
    """Clients run whatever calls they find, whatever the finish reason, so those of a cut answer are left out."""
    return answer.parts.calls if answer.finish_reason == "stop" else ()


def new_id(prefix: str) -> str:
    return prefix + secrets.token_hex(12)


def token_text(entry: Logprob) -> str:
    return entry.piece.decode(errors="replace")


def listed_logprobs(entries: Iterable[Logprob]) -> list[Json]:
    return [{**_scored(entry), "top_logprobs": [_scored(rival) for rival in entry.rivals]} for entry in entries]


def _scored(entry: Logprob) -> Json:
    return {"token": token_text(entry), "logprob": entry.logprob, "bytes": list(entry.piece)}
