"""What callers say of a reply."""

from contextlib import suppress
from datetime import UTC, datetime
from typing import Literal, TypeAlias

from sqlalchemy import Connection, select

from formwork.assignment import Assignment
from formwork.errors import LedgerUnavailableError, UnknownReplyError
from formwork.ledger.store import insert_into
from formwork.ledger.tables import assignments, feedback, requests
from formwork.ledger.writer import Ledger

Rating: TypeAlias = Literal["good", "bad"]


def record_feedback(ledger: Ledger, request_id: str, tenant: str, rating: Rating) -> Assignment | None:
    """Return the reply's place in a rollout, if it has one and this rating is news. It blocks."""
    if not ledger.problem:
        # The database's own error names its host, which is not the caller's to know.
        with suppress(LedgerUnavailableError), ledger.database.transaction() as connection:
            its_own = (requests.c.request_id == request_id) & (requests.c.tenant == tenant)
            key = connection.scalar(select(requests.c.request_key).where(its_own))
            if key is None:
                raise UnknownReplyError(f"This API key has had no reply {request_id!r}, or it has expired.", "id")
            return _assignment(connection, key) if _rate(connection, key, request_id, rating) else None
    raise LedgerUnavailableError("Feedback cannot be recorded while the ledger is away. Send it again later.")


def _rate(connection: Connection, key: str, request_id: str, rating: Rating) -> bool:
    said = {"time": datetime.now(UTC), "rating": rating}
    insert = insert_into(feedback, connection).values(request_key=key, request_id=request_id, **said)
    upsert = insert.on_conflict_do_update(index_elements=["request_key"], set_=said, where=feedback.c.rating != rating)
    return connection.execute(upsert.returning(feedback.c.request_key)).first() is not None


def _assignment(connection: Connection, key: str) -> Assignment | None:
    row = connection.execute(select(assignments).where(assignments.c.request_key == key)).first()
    return None if row is None else Assignment(row.grammar, row.release, row.on_candidate, row.unit)
