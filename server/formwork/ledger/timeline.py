"""How requests ended, step by step over a span of time."""

from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from sqlalchemy import BigInteger, Connection, cast, extract, func, select

from formwork.ledger.selection import Selection
from formwork.ledger.tables import requests


@dataclass(frozen=True)
class Step:
    start: datetime
    results: Counter[str]

    @property
    def total(self) -> int:
        return self.results.total()


def timeline(connection: Connection, until: datetime, step: timedelta, steps: int) -> list[Step]:
    """Oldest first, empty steps included. They begin at multiples of `step`, so they hold still as time goes on."""
    seconds = int(step.total_seconds())
    last = int(until.timestamp()) // seconds
    found = {n: Step(datetime.fromtimestamp(n * seconds, UTC), Counter()) for n in range(last - steps + 1, last + 1)}
    epoch = extract("epoch", requests.c.time)
    whole = epoch if connection.dialect.name == "sqlite" else func.floor(epoch)  # PostgreSQL's cast would round
    number = (cast(whole, BigInteger) // seconds).label("number")
    span = Selection(since=found[min(found)].start, until=found[last].start + step)
    query = select(number, requests.c.result, func.count()).where(span.of(requests)).group_by("number", "result")
    for at, result, count in connection.execute(query):
        if at in found:  # SQLite rounds the span's last half millisecond up
            found[at].results[result] = count
    return list(found.values())
