"""The history of each grammar's releases, and the versions that have been served."""

from sqlalchemy import Connection, Table, func, select, update

from formwork.ledger.rows import Row
from formwork.ledger.store import insert_into
from formwork.ledger.tables import releases, served

_COUNTS = (select(func.count()).select_from(table).scalar_subquery() for table in (releases, served))
_STAMP = select(*_COUNTS, select(func.max(served.c.time)).scalar_subquery())


def stamp(connection: Connection) -> tuple[object, ...]:
    """Rows are never deleted, and an amended one gets a new time, so this changes whenever anything does."""
    return tuple(connection.execute(_STAMP).one())


def latest_releases(connection: Connection) -> list[Row]:
    other = releases.alias()
    last = select(func.max(other.c.number)).where(other.c.grammar == releases.c.grammar).scalar_subquery()
    query = select(releases).where(releases.c.number == last).order_by(releases.c.grammar)
    return [dict(row) for row in connection.execute(query).mappings()]


def releases_of(connection: Connection, grammar: str) -> list[Row]:
    query = select(releases).where(releases.c.grammar == grammar).order_by(releases.c.number)
    return [dict(row) for row in connection.execute(query).mappings()]


def served_versions(connection: Connection) -> list[Row]:
    return [dict(row) for row in connection.execute(select(served)).mappings()]


def replace_served(connection: Connection, row: Row) -> bool:
    """False if the version has not been served."""
    return connection.execute(update(served).where(served.c.version == row["version"]).values(row)).rowcount > 0


def add_first(connection: Connection, table: Table, row: Row) -> bool:
    """False if another row has taken its key."""
    statement = insert_into(table, connection).on_conflict_do_nothing().returning(*table.primary_key)
    return connection.execute(statement, row).first() is not None
