"""The first page: how serving has gone over a window of time."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, Literal, get_args

from fastapi import APIRouter, Request, Response

from formwork.api.console import alerts
from formwork.api.console.door import ROOT
from formwork.api.console.rendering import page
from formwork.api.console.route import AdminRoute
from formwork.api.route import service_of
from formwork.errors import LedgerUnavailableError
from formwork.ledger.rows import Row
from formwork.ledger.selection import Selection
from formwork.ledger.summary import summarise
from formwork.ledger.timeline import timeline

GROUPS_SHOWN = 30
Grouping = Literal["model", "schema_version", "task", "mode", "prompt_version"]


@dataclass(frozen=True)
class Window:
    title: str
    step: timedelta
    steps: int


WINDOWS = {
    "15m": Window("15 minutes", timedelta(seconds=15), 60),
    "1h": Window("hour", timedelta(minutes=1), 60),
    "1d": Window("day", timedelta(minutes=30), 48),
    "7d": Window("7 days", timedelta(hours=3), 56),
}

router = APIRouter(prefix=ROOT, route_class=AdminRoute)


@router.get("")
def overview(request: Request, window: Literal["15m", "1h", "1d", "7d"] = "1h", by: Grouping = "model") -> Response:
    """With the database away, it still shows what the server itself knows."""
    service, now = service_of(request), datetime.now(UTC)
    raised, figures = list(alerts.of_service(service)), None
    try:
        with service.ledger.database.transaction() as connection:
            raised += alerts.of_traffic(connection, now)
            steps = timeline(connection, now, WINDOWS[window].step, WINDOWS[window].steps)
            summary = summarise(connection, Selection(steps[0].start), [by])
            figures = _figures(summary) | {"steps": steps}
        raised += alerts.of_rollouts(service, now)
    except LedgerUnavailableError as error:
        raised.append(alerts.Alert("critical", str(error)))
    return page(
        request,
        "overview.html",
        alerts=sorted(raised, key=lambda alert: alert.severity),
        figures=figures,
        service=service,
        windows=WINDOWS,
        window=window,
        groupings=get_args(Grouping),
        by=by,
        now=now,
    )


def _figures(summary: Row) -> dict[str, Any]:
    groups = [group | _tokens(group) for group in summary["groups"]]
    counts = ("first_answers", "raw_failures", "net_failures", "residual_failures", "tokens", "wasted_tokens")
    return summary | {
        "groups": sorted(groups, key=lambda group: -group["attempts"])[:GROUPS_SHOWN],
        "groups_left_out": max(len(groups) - GROUPS_SHOWN, 0),
        "totals": {name: sum(group[name] for group in groups) for name in counts},
    }


def _tokens(group: Row) -> Row:
    return {
        "tokens": group["prompt_tokens"] + group["completion_tokens"],
        "wasted_tokens": group["wasted_prompt_tokens"] + group["wasted_completion_tokens"],
    }
