"""What must hold. Each check gives a line for every breach, and uses none of the server's validators."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from jsonschema import Draft202012Validator

from benchmarks.soak.client import Choice, Seen
from benchmarks.soak.shelf import FIRST, NAME

Row = Mapping[str, Any]

SPARE_FILES = 4  # the database's pool of connections fills as it is needed
SPARE_BYTES, BYTES_A_REQUEST = 8 * 2**20, 512
WARM_REQUESTS = 10_000  # an engine's draft memory is the last to fill, at about 8,000
_TICKET = re.compile(r"T\d{7}")
_OUTAGES = ("engine_unavailable", "timeout", "overloaded")


@dataclass(frozen=True)
class Sample:
    """A process at rest between two rounds."""

    pid: int
    requests: int
    memory: int
    files: int


def invalid_successes(replies: Sequence[Seen], versions: Mapping[str, dict[str, Any]]) -> Iterator[str]:
    for seen in replies:
        wanted = seen.order.body["formwork"].get("grammar")
        shape = versions.get(seen.grammar or "", False) if wanted else seen.order.shape
        for choice in _successes(seen):
            if wanted not in (None, NAME, seen.grammar) or (shape is not None and not _fits(shape, choice.text)):
                yield _told(seen, f"{choice.text!r} came as a success")


def strays(replies: Sequence[Seen], would_write: Mapping[str, Callable[[str, str], bool]]) -> Iterator[str]:
    """Answers that belong to another request. Plain text is held against the model that the reply names."""
    for seen in replies:
        ticket = seen.order.ticket
        for choice in seen.choices.values():
            foreign = set(_TICKET.findall(choice.text)) - {ticket}
            if seen.order.kind == "plain":
                is_own = not choice.finish or would_write[seen.model](seen.order.body["prompt"], choice.text)
            else:
                is_own = ticket in choice.text or choice not in _successes(seen)
            if foreign or not is_own:
                yield _told(seen, f"{choice.text!r} is not its answer")


def hangs(replies: Sequence[Seen]) -> Iterator[str]:
    return (_told(seen, f"no end in {seen.seconds:.0f} s") for seen in replies if seen.end == "hung")


def wrong_errors(replies: Sequence[Seen]) -> Iterator[str]:
    """Replies that break off, bad requests that are answered, and errors which no injected fault explains."""
    for seen in replies:
        allowed = {"bad": ["invalid_constraint"], "unmasked": ["invalid_answer"]}.get(seen.order.kind, [])
        if seen.order.body["formwork"].get("grammar") not in (None, NAME, FIRST):
            allowed = ["grammar_not_found", "broken_grammar"]  # its file may not have been read yet, or be gone
        unexplained = seen.end == "error" and seen.error not in (*allowed, *_OUTAGES)
        if unexplained or seen.end == "broken" or (seen.order.kind == "bad" and seen.end == "answered"):
            yield _told(seen, f"{seen.end} with status {seen.status} and error {seen.error}")


def disagreements(replies: Sequence[Seen], requests: Sequence[Row], attempts: Sequence[Row]) -> Iterator[str]:
    """The ledger against what clients saw. A request's ticket is its `task`."""
    outputs = {row["request_key"]: row["output"] for row in attempts if row["delivered"]}
    by_ticket = defaultdict(list)
    for row in sorted(requests, key=lambda row: row["request_id"]):
        by_ticket[row["task"]].append(row)
    for seen in replies:
        rows = by_ticket.pop(seen.order.ticket, [])
        if not _agrees(seen, rows, outputs):
            yield _told(seen, f"{seen.end} with {seen.error or seen.choices}, but the ledger has {rows}")
    yield from (f"The ledger has {ticket}, which was never sent" for ticket in by_ticket)


def torn_records(requests: Sequence[Row], attempts: Sequence[Row]) -> Iterator[str]:
    missing = defaultdict(int, {row["request_key"]: row["attempts"] for row in requests})
    for row in attempts:
        missing[row["request_key"]] -= not row["drill"]
    return (f"Request {key} and its attempts differ by {count}" for key, count in missing.items() if count)


def lost_records(before: Sequence[Row], after: Sequence[Row], counted: int) -> Iterator[str]:
    kept = {row["request_key"]: row for row in after}
    yield from (f"{row['request_id']} is gone or changed" for row in before if kept.get(row["request_key"]) != row)
    if counted != len(after):
        yield f"`formwork ledger` counts {counted} of {len(after)} requests"


def growth(samples: Sequence[Sample]) -> Iterator[str]:
    """Open files count from a process's first round, and memory from when its bounded caches are full."""
    for pid in {sample.pid for sample in samples}:
        own = [sample for sample in samples if sample.pid == pid]
        first, last = own[0], own[-1]
        if last.files > first.files + SPARE_FILES:
            yield f"Process {pid} went from {first.files} open files to {last.files}"
        warm = next((sample for sample in own if sample.requests >= first.requests + WARM_REQUESTS), last)
        if last.memory - warm.memory > SPARE_BYTES + BYTES_A_REQUEST * (last.requests - warm.requests):
            yield f"Process {pid} went from {warm.memory / 2**20:.0f} MB to {last.memory / 2**20:.0f} MB"


def _agrees(seen: Seen, rows: Sequence[Row], outputs: Mapping[str, str]) -> bool:
    count = seen.order.body.get("n", 1)
    if seen.end == "answered":
        choices = [choice for _, choice in sorted(seen.choices.items())]
        return len(rows) == count and all(
            _records(row, seen, choice, outputs.get(row["request_key"]))
            for row, choice in zip(rows, choices, strict=True)
        )
    if seen.end == "error" and (rows or seen.status != 429):  # load is shed before a request is read
        return len(rows) == count and any(row["error"] == seen.error for row in rows)
    return len(rows) <= count


def _records(row: Row, seen: Seen, choice: Choice, output: str | None) -> bool:
    finish = "length" if choice.finish == "length" else "stop"
    text = choice.text.replace("\0", "\ufffd")  # as the ledger keeps it, since PostgreSQL refuses NUL
    same_text = text in (output or "") if seen.order.kind == "tool" else text == output
    same_facts = (row["level"], row["finish_reason"]) == (choice.level, finish)
    return same_text and same_facts and row["request_id"].startswith(seen.id)


def _successes(seen: Seen) -> list[Choice]:
    return [choice for choice in seen.choices.values() if choice.finish in ("stop", "tool_calls")]


def _fits(shape: Any, text: str) -> bool:
    if isinstance(shape, str):
        return re.fullmatch(shape, text) is not None
    try:
        return Draft202012Validator(shape).is_valid(json.loads(text))
    except ValueError:
        return False


def _told(seen: Seen, what: str) -> str:
    return f"{seen.order.ticket} ({seen.order.kind}): {what}"
