"""What callers say of a reply."""

import time
from datetime import UTC, datetime
from typing import Literal, TypeAlias

from sqlalchemy import Connection, select

from formwork.assignment import Assignment
from formwork.errors import LedgerUnavailableError, UnknownReplyError
from formwork.ledger.store import insert_into
from formwork.ledger.tables import assignments, feedback, requests
from formwork.ledger.writer import Ledger

Rating: TypeAlias = Literal["good", "bad"]

PATIENCE_S = 1.0  # a reply goes out before its row is written, perhaps by another server
_LOOK_EVERY_S = 0.1
_AWAY = "Feedback cannot be recorded while the ledger is away. Send it again later."


def record_feedback(ledger: Ledger, request_id: str, tenant: str, rating: Rating) -> Assignment | None:
    """Return the reply's place in a rollout, if it has one and this rating is news. It blocks."""
    give_up = time.monotonic() + PATIENCE_S
    while not ledger.problem:
        try:
            with ledger.database.transaction() as connection:
                its_own = (requests.c.request_id == request_id) & (requests.c.tenant == tenant)
                if key := connection.scalar(select(requests.c.request_key).where(its_own)):
                    return _assignment(connection, key) if _rate(connection, key, request_id, rating) else None
        except LedgerUnavailableError:  # its message names the database, which is not the caller's to know
            break
        if time.monotonic() > give_up:
            raise UnknownReplyError(f"This API key has had no reply {request_id!r}, or it has expired.", "id")
        time.sleep(_LOOK_EVERY_S)
    raise LedgerUnavailableError(_AWAY)


def _rate(connection: Connection, key: str, request_id: str, rating: Rating) -> bool:
    said = {"time": datetime.now(UTC), "rating": rating}
    insert = insert_into(feedback, connection).values(request_key=key, request_id=request_id, **said)
    upsert = insert.on_conflict_do_update(index_elements=["request_key"], set_=said, where=feedback.c.rating != rating)
    return connection.execute(upsert.returning(feedback.c.request_key)).first() is not None


def _assignment(connection: Connection, key: str) -> Assignment | None:
    row = connection.execute(select(assignments).where(assignments.c.request_key == key)).first()
    return None if row is None else Assignment(row.grammar, row.release, row.on_candidate, row.unit)
