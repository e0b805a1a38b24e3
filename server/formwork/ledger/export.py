"""Rows out of the ledger, as JSON Lines or CSV."""

import csv
import json
import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any, TextIO

from sqlalchemy import Connection, Select, select

from formwork.ledger.rows import Row
from formwork.ledger.selection import Selection
from formwork.ledger.tables import attempts, feedback, requests

# What a spreadsheet would take for a formula, a number or a date. A leading apostrophe is doubled to stay reversible.
_NOT_PLAIN_TEXT = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n']|[\s.$(]*\d[\d\s.,:/%)eE+-]*\Z")
_LINE_BREAKS = re.compile("[\x85\u2028\u2029]")  # JSON leaves these bare, and some readers split lines at them


def attempt_query(selection: Selection) -> Select[Any]:
    """Oldest first, each with its request's prompt."""
    joined = attempts.outerjoin(requests, attempts.c.request_key == requests.c.request_key)
    query = select(attempts, requests.c.prompt).select_from(joined).where(selection.of(attempts))
    return query.order_by(attempts.c.time, attempts.c.number)


def request_query(selection: Selection) -> Select[Any]:
    rating = select(feedback.c.rating).where(feedback.c.request_key == requests.c.request_key).scalar_subquery()
    return select(requests, rating.label("feedback")).where(selection.of(requests)).order_by(requests.c.time)


def latest_attempts(connection: Connection, selection: Selection, limit: int) -> list[Row]:
    newest_first = select(attempts).where(selection.of(attempts)).order_by(attempts.c.time.desc()).limit(limit)
    return list(stream(connection, newest_first))[::-1]


def stream(connection: Connection, query: Select[Any]) -> Iterator[Row]:
    for row in connection.execute(query.execution_options(yield_per=200)).mappings():
        yield {name: value.isoformat() if isinstance(value, datetime) else value for name, value in row.items()}


def json_line(row: Row) -> str:
    return _LINE_BREAKS.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(row, ensure_ascii=False)) + "\n"


def write_jsonl(connection: Connection, query: Select[Any], out: TextIO) -> None:
    for row in stream(connection, query):
        prompt = row["prompt"] and json.loads(row["prompt"])
        out.write(json_line(row | {"prompt": prompt}))


def write_csv(connection: Connection, query: Select[Any], out: TextIO) -> None:
    write_rows(query.selected_columns.keys(), (row.values() for row in stream(connection, query)), out)


def write_rows(columns: Iterable[str], rows: Iterable[Iterable[object]], out: TextIO) -> None:
    """CSV whose text stays text in a spreadsheet."""
    out.write("\ufeff")  # without it, Excel reads UTF-8 as the local code page
    writer = csv.writer(out, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(columns)
    writer.writerows(map(_cell, row) for row in rows)


def _cell(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and _NOT_PLAIN_TEXT.match(value) else value
