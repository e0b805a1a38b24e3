"""Failure rates, costs and latency over a selection. The database does the adding up."""

import math
from collections.abc import Sequence
from typing import Any, get_args

from sqlalchemy import BigInteger, ColumnElement, Connection, Subquery, Text, cast, func, select

from formwork.ask import Level
from formwork.ledger.accounts import Result
from formwork.ledger.rows import Row
from formwork.ledger.selection import Selection
from formwork.ledger.tables import AMOUNTS, GROUPS, KINDS, attempts, requests
from formwork.outcome import Label

GROUPINGS = (*GROUPS, "day")

_RATES = {
    "raw_failure_rate": ("raw_failures", "first_answers"),
    "net_failure_rate": ("net_failures", "first_answers"),
    "residual_failure_rate": ("residual_failures", "first_answers"),
    "retry_success_rate": ("valid_retries", "retries"),
    "draft_acceptance": ("accepted_tokens", "drafted_tokens"),
    "mean_latency_ms": ("total_latency_ms", "attempts"),
}


def summarise(connection: Connection, selection: Selection, by: Sequence[str] = ("model",)) -> Row:
    """Rates are fractions, and None where nothing was counted. Drills stay out of every figure but their own."""
    return {
        "requests": request_totals(connection, selection),
        "groups": group_totals(connection, selection, by),
        "failures": _failures(connection, selection),
        "drills": drill_totals(connection, selection),
    }


def request_totals(connection: Connection, selection: Selection) -> Row:
    chosen, column = selection.of(requests), requests.c
    counts = [func.count().filter(column.result == result.value).label(result.value) for result in Result]
    counts += [func.count().filter(column.level == level).label(level) for level in get_args(Level)]
    row = connection.execute(select(func.count().label("total"), *counts).where(chosen)).mappings().one()
    slowest_first = select(column.latency_ms).where(chosen).order_by(column.latency_ms.desc()).limit(1)
    total = row["total"]
    return {
        "total": total,
        "results": {result.value: row[result.value] for result in Result},
        "levels": {level: row[level] for level in get_args(Level)},
        "latency_ms": {
            f"p{rank}": connection.scalar(slowest_first.offset(total - math.ceil(total * rank / 100)))
            for rank in (50, 95, 99)
        },
    }


def group_totals(connection: Connection, selection: Selection, by: Sequence[str]) -> list[Row]:
    alike = _alike_attempts(connection, selection, by)
    keys = [alike.c[name] for name in by]
    sums = [cast(func.coalesce(total, 0), BigInteger).label(name) for name, total in _totals(alike).items()]
    latency = func.sum(alike.c.latency_ms).label("total_latency_ms")
    order = [key.nulls_last() for key in keys]
    query = select(*keys, *sums, latency).group_by(*keys).order_by(*order)
    return [
        dict(row) | {rate: row[part] / row[whole] if row[whole] else None for rate, (part, whole) in _RATES.items()}
        for row in connection.execute(query).mappings()
    ]


def _alike_attempts(connection: Connection, selection: Selection, by: Sequence[str]) -> Subquery:
    """A first pass, grouped by a prefix of the summary index, which spares SQLite a sort of every row."""
    depth = max((GROUPS.index(name) + 1 for name in by if name in GROUPS), default=0)
    keys: list[ColumnElement[Any]] = [attempts.c[name] for name in (*KINDS, *GROUPS[:depth])]
    if "day" in by:
        utc = attempts.c.time if connection.dialect.name == "sqlite" else func.timezone("UTC", attempts.c.time)
        keys.insert(0, func.substr(cast(utc, Text), 1, 10).label("day"))  # this does sort, and is quickest first
    sums = [func.sum(attempts.c[name]).label(name) for name in AMOUNTS]
    query = select(*keys, func.count().label("n"), *sums).where(selection.of(attempts), ~attempts.c.drill)
    return query.group_by(*keys).subquery()


def _totals(alike: Subquery) -> dict[str, ColumnElement[Any]]:
    column, count = alike.c, func.sum(alike.c.n)
    failed = column.label != Label.OK.value
    invalid = failed & ~column.repaired
    discarded = func.sum(column.discarded_tokens)
    undelivered = func.coalesce(func.sum(column.completion_tokens).filter(~column.delivered), 0)
    return {
        "attempts": count,
        "first_answers": count.filter(column.first_answer),
        "raw_failures": count.filter(column.first_answer & failed),
        "net_failures": count.filter(column.first_answer & invalid),
        "residual_failures": count.filter(column.last_answer & invalid),
        "retries": count.filter(column.retry),
        "valid_retries": count.filter(column.retry & ~invalid),
        "prompt_tokens": func.sum(column.prompt_tokens),
        "completion_tokens": func.sum(column.completion_tokens) + discarded,
        "wasted_prompt_tokens": func.sum(column.prompt_tokens).filter(~column.delivered),
        "wasted_completion_tokens": undelivered + discarded,
        "drafted_tokens": func.sum(column.drafted_tokens),
        "accepted_tokens": func.sum(column.accepted_tokens),
    }


def _failures(connection: Connection, selection: Selection) -> list[Row]:
    column = attempts.c
    query = (
        select(column.label, column.shape, func.count().label("attempts"))
        .add_columns(func.count().filter(column.repaired).label("repaired"))
        .where(selection.of(attempts), column.label != Label.OK.value, ~column.drill)
        .group_by(column.label, column.shape)
        .order_by(func.count().desc(), column.label, column.shape.nulls_last())
    )
    return [dict(row) for row in connection.execute(query).mappings()]


def drill_totals(connection: Connection, selection: Selection) -> Row:
    column = attempts.c
    invalid = (column.label != Label.OK.value) & ~column.repaired
    query = select(
        func.count().label("total"),
        func.count().filter(invalid | column.missed_escalation).label("failed"),
        func.count().filter(invalid).label("invalid"),
        func.count().filter(column.missed_escalation).label("missed_escalations"),
        func.avg(column.agreement).label("mean_agreement"),
    ).where(selection.of(attempts), column.drill)
    return dict(connection.execute(query).mappings().one())
