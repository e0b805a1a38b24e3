"""Adding rows, and removing those past their retention."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import Connection, Engine, Table, delete, select
from sqlalchemy.dialects import postgresql, sqlite

from formwork.ledger.rows import Entry, Row, storable
from formwork.ledger.tables import assignments, attempts, feedback, requests, reruns

PRUNE_BATCH = 2_000


def insert_into(table: Table, connection: Connection) -> sqlite.Insert | postgresql.Insert:
    """An insert that can be told what to do on a conflict."""
    return sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)


def append(engine: Engine, entries: Sequence[Entry]) -> None:
    """All or nothing. It is safe to repeat, as it must be after a connection is lost during the commit."""
    rows = {
        requests: [_cleaned(row) for entry in entries for row in entry.requests],
        attempts: [_cleaned(row) for entry in entries for row in entry.attempts],
        assignments: [row for entry in entries for row in entry.assignments],
    }
    with engine.begin() as connection:
        for table in filter(rows.get, rows):
            connection.execute(insert_into(table, connection).on_conflict_do_nothing(), rows[table])


def prune(engine: Engine, before: datetime) -> bool:
    """Delete one batch, so that other writers never wait long. Return whether there may be more."""
    deleted = 0
    for table in (requests, attempts, reruns, feedback, assignments):
        expired = select(table.c.request_key).where(table.c.time < before).limit(PRUNE_BATCH)
        with engine.begin() as connection:
            deleted += connection.execute(delete(table).where(table.c.request_key.in_(expired))).rowcount
    return deleted > 0


def _cleaned(row: Row) -> Row:
    return {name: storable(value) if isinstance(value, str) else value for name, value in row.items()}
