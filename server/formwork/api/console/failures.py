"""Recent failures with what the model wrote, and one request with all its attempts."""

import json
from datetime import UTC, datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from pydantic import AwareDatetime, Field

from formwork.api.console.door import ROOT
from formwork.api.console.rendering import page
from formwork.api.console.route import AdminRoute
from formwork.api.route import service_of
from formwork.ledger.export import attempt_query, latest_attempts, request_query, stream
from formwork.ledger.selection import Selection
from formwork.outcome import Label

PAGE_SIZE = 25
Name = Annotated[str, Query(max_length=256, pattern=r"^[^\x00]*$")]  # PostgreSQL refuses NUL
Moment = Annotated[AwareDatetime, Field(gt=datetime(1970, 1, 1, tzinfo=UTC), lt=datetime(9999, 1, 1, tzinfo=UTC))]

router = APIRouter(prefix=ROOT, route_class=AdminRoute)


@router.get("/failures")
def failures(
    request: Request, label: Label | Literal[""] = "", schema_version: Name = "", before: Moment | None = None
) -> Response:
    chosen = {name: value for name, value in {"label": str(label), "schema_version": schema_version}.items() if value}
    with service_of(request).ledger.database.transaction() as connection:
        rows = latest_attempts(connection, Selection(until=before, equal=chosen, failures_only=True), PAGE_SIZE + 1)
    rows.reverse()
    older = chosen | {"before": rows[PAGE_SIZE - 1]["time"]} if len(rows) > PAGE_SIZE else None
    labels = [each for each in Label if each is not Label.OK]
    return page(request, "failures.html", rows=rows[:PAGE_SIZE], chosen=chosen, labels=labels, older=older)


@router.get("/request")
def one_request(request: Request, id: Name) -> Response:
    selection = Selection(equal={"request_id": id.strip()})
    with service_of(request).ledger.database.transaction() as connection:
        requests = list(stream(connection, request_query(selection)))
        attempts = list(stream(connection, attempt_query(selection)))
    for row in requests:
        row["messages"] = json.loads(row["prompt"])["messages"] if row["prompt"] else None
    return page(request, "request.html", 200 if requests or attempts else 404, id=id, requests=requests, rows=attempts)
