"""The counts that servers pool about a release, and which users or inputs are already in them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, Table, delete, select, update

from formwork.ledger.rows import Row
from formwork.ledger.store import PRUNE_BATCH, insert_into
from formwork.ledger.tables import assignments, releases, tallies, units


@dataclass(frozen=True)
class EvidenceRows:
    connection: Connection
    grammar: str
    release: int

    def counts(self) -> Row:
        found: Row | None = self.connection.scalar(select(tallies.c.counts).where(self._of(tallies)))
        return found or {}

    def lock(self) -> None:
        """Other servers wait here until the transaction ends, as both databases lock what they write."""
        upsert = insert_into(tallies, self.connection).values(**self._key, counts={})
        self.connection.execute(upsert.on_conflict_do_update(index_elements=tallies.primary_key, set_=self._key))

    def write_counts(self, counts: Row) -> None:
        self.connection.execute(update(tallies).where(self._of(tallies)).values(counts=counts))

    def seen(self, among: Collection[int]) -> dict[int, int]:
        query = select(units.c.unit, units.c.seen).where(self._of(units), units.c.unit.in_(among))
        return {unit: int.from_bytes(seen) for unit, seen in self.connection.execute(query)}

    def write_seen(self, seen: Mapping[int, int]) -> None:
        rows = [
            self._key | {"unit": unit, "seen": bits.to_bytes((bits.bit_length() + 7) // 8)}
            for unit, bits in seen.items()
        ]
        insert = insert_into(units, self.connection)
        upsert = insert.on_conflict_do_update(index_elements=units.primary_key, set_={"seen": insert.excluded.seen})
        if rows:
            self.connection.execute(upsert, rows)

    def forget_units(self) -> None:
        self.connection.execute(delete(units).where(self._of(units)))

    def forget_some_assignments(self) -> None:
        batch = select(assignments.c.request_key).where(self._of(assignments)).limit(5 * PRUNE_BATCH)
        self.connection.execute(delete(assignments).where(assignments.c.request_key.in_(batch)))

    @property
    def _key(self) -> Row:
        return {"grammar": self.grammar, "release": self.release}

    def _of(self, table: Table) -> ColumnElement[bool]:
        return (table.c.grammar == self.grammar) & (table.c.release == self.release)


def sweep(connection: Connection) -> None:
    """Delete the digests of users and inputs that belong to a release which is over."""
    later = releases.alias()
    is_over = select(later).where(later.c.grammar == releases.c.grammar, later.c.number > releases.c.number).exists()
    has_units, has_assignments = (
        select(table).where(table.c.grammar == releases.c.grammar, table.c.release == releases.c.number).exists()
        for table in (units, assignments)
    )
    query = select(releases.c.grammar, releases.c.number).where(is_over, has_units | has_assignments).limit(1)
    if found := connection.execute(query).first():
        rows = EvidenceRows(connection, *found)
        rows.forget_units()
        rows.forget_some_assignments()
