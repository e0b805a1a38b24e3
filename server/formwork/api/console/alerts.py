"""What needs the operator now. The rules on traffic are those of deploy/alerts.yml, read from the ledger."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal
from urllib.parse import quote

from sqlalchemy import Connection

from formwork.app.service import Service
from formwork.bench.percent import percent
from formwork.ledger import summary
from formwork.ledger.export import latest_attempts
from formwork.ledger.selection import Selection

_ENOUGH_FAILURES = 5


@dataclass(frozen=True)
class Alert:
    severity: Literal["critical", "warning"]
    text: str
    path: str = ""  # of the page that tells more


def of_service(service: Service) -> Iterator[Alert]:
    """These need no database."""
    for engine in service.engines:
        if engine.state == "failed":
            yield Alert("critical", f"{engine.model} is down. The server's log gives the cause.")
        elif engine.state == "loading":
            yield Alert("warning", f"{engine.model} is loading.")
    if problem := service.ledger.problem:
        yield Alert("warning", f"The ledger cannot be written, so records wait in memory. {problem}")
    if broken := service.grammars.problems():
        others = f" {len(broken) - 1:,} more files have faults." if len(broken) > 1 else ""
        yield Alert("warning", f"{broken[0]}{others}", "/grammars")


def of_rollouts(service: Service, now: datetime) -> Iterator[Alert]:
    for name, release in service.rollouts.releases.current().items():
        if release.action == "auto-rollback" and now - release.time < timedelta(days=1):
            text = f"{name} was rolled back to {release.stable} by itself. {release.reason}"
            yield Alert("warning", text, f"/grammars/{quote(name)}")


def of_traffic(connection: Connection, now: datetime) -> Iterator[Alert]:
    yield from _lost_answers(connection, now - timedelta(minutes=15))
    yield from _rising_failures(connection, now - timedelta(minutes=30))
    drills = summary.drill_totals(connection, Selection(now - timedelta(hours=6)))
    if (failed := drills["failed"]) > 0.1 * drills["total"]:
        yield Alert("warning", f"The fallback failed {failed:,} of its {drills['total']:,} drills in 6 hours.")


def _lost_answers(connection: Connection, since: datetime) -> Iterator[Alert]:
    requests = summary.request_totals(connection, Selection(since))
    results, defaults = requests["results"], requests["levels"]["default"]
    served = results["answered"] + results["degraded"] + results["failed"]
    for count, fate in (results["failed"], "ended in an error"), (defaults, "got the default document"):
        if count > 0.01 * served:
            yield Alert("critical", f"{percent(count / served)} of requests {fate} in 15 minutes.", "/failures")
    if latest_attempts(connection, Selection(since, equal={"finish_reason": "length"}), 1):
        advice = "Answers ran out of tokens in the last 15 minutes. Raise the budget or bound the schema."
        yield Alert("warning", advice, "/failures?label=LENGTH_TRUNCATED")


def _rising_failures(connection: Connection, since: datetime) -> Iterator[Alert]:
    for group in summary.group_totals(connection, Selection(since), ["model"]):
        if group["raw_failures"] < _ENOUGH_FAILURES:
            continue
        day_before = Selection(since - timedelta(days=1), since, {"model": group["model"]})
        for before in summary.group_totals(connection, day_before, ["model"]):
            rate, usual = group["raw_failure_rate"], before["raw_failure_rate"]
            if usual is not None and rate > 0.01 + 1.5 * usual:
                rise = f"{percent(rate)} of first answers in 30 minutes, against {percent(usual)} the day before"
                yield Alert("warning", f"{group['model']} failed {rise}.", "/failures")
