"""From an outcome or a drill to the rows that record it."""

import re
import secrets
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any, TypeAlias

from formwork.ask import Ask
from formwork.ledger.accounts import Standing, result_of, schema_version, standings
from formwork.ledger.prompts import dump_prompt
from formwork.outcome import Drill, Outcome

Row: TypeAlias = dict[str, Any]

_ROW_OVERHEAD = 1_000
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")  # PostgreSQL refuses NUL, and UTF-8 has no lone surrogates


@dataclass(frozen=True)
class Entry:
    """What is written together or not at all."""

    requests: list[Row]
    attempts: list[Row]
    assignments: list[Row] = field(default_factory=list)

    @property
    def size(self) -> int:
        """About how many bytes it holds."""
        rows = self.requests + self.attempts
        return sum(_ROW_OVERHEAD + sum(len(value) for value in row.values() if isinstance(value, str)) for row in rows)


def entry_for(event: Outcome | Drill, keep_prompts: bool) -> Entry:
    tags = _tags(event.ask) | {"result": result_of(event).value if isinstance(event, Outcome) else None}
    if isinstance(event, Drill):
        score = {"drill": True, "agreement": event.agreement, "missed_escalation": event.missed_escalation}
        return Entry([], [tags | _attempt(1, Standing(event.attempt), event.ask.store) | score])
    attempts = [
        tags | _attempt(n, standing, event.ask.store) for n, standing in enumerate(standings(event.attempts), 1)
    ]
    request = tags | _request(event, keep_prompts and event.ask.store)
    link = {name: request[name] for name in ("request_key", "time")}
    return Entry([request], attempts, [link | vars(event.ask.trial)] if event.ask.trial else [])


def storable(text: str) -> str:
    return _UNSTORABLE.sub("\ufffd", text)


def _tags(ask: Ask) -> Row:
    return {
        # Made here, so that a write can be repeated safely; rising, so that inserts go to the end of the index.
        "request_key": f"{time.time_ns():016x}{secrets.token_hex(4)}",
        "request_id": ask.id,
        "task": ask.task,
        "schema_version": schema_version(ask),
        "prompt_version": ask.prompt_version,
        "mode": ask.mode,
    }


def _request(outcome: Outcome, keep_prompt: bool) -> Row:
    answer = outcome.answer
    return {
        "time": datetime.now(UTC) - timedelta(milliseconds=outcome.latency_ms),
        "level": answer and answer.level,
        "model": answer and answer.model,
        "finish_reason": answer and answer.finish_reason,
        "error": outcome.error,
        "tenant": outcome.ask.job.tenant,
        "attempts": len(outcome.attempts),
        "latency_ms": outcome.latency_ms,
        "prompt": dump_prompt(outcome.ask) if keep_prompt else None,
    }


def _attempt(number: int, standing: Standing, keep_text: bool) -> Row:
    attempt, usage = standing.attempt, standing.attempt.usage
    return {
        "number": number,
        "time": attempt.started,
        "model": attempt.model,
        "revision": attempt.revision,
        "level": attempt.level,
        "finish_reason": attempt.finish,
        "label": attempt.label.value,
        "shape": attempt.shape and attempt.shape.value,
        "repaired": attempt.repaired,
        "delivered": attempt.delivered,
        "retry": standing.retry,
        "first_answer": standing.first_answer,
        "last_answer": standing.last_answer,
        "latency_ms": attempt.latency_ms,
        "prompt_tokens": usage.prompt_tokens,
        "completion_tokens": usage.completion_tokens,
        "cached_tokens": usage.cached_tokens,
        "discarded_tokens": usage.discarded_tokens,
        "drafted_tokens": usage.drafted_tokens,
        "accepted_tokens": usage.accepted_tokens,
        "forward_passes": usage.forward_passes,
        "drill": False,
        "agreement": None,
        "missed_escalation": None,
        "detail": attempt.detail if keep_text else None,  # it can quote the output
        "output": attempt.text if keep_text else None,
    }
