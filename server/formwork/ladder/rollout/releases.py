"""The rollouts as the database has them. Every call blocks, and raises `LedgerUnavailableError` if it is away."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from pydantic import TypeAdapter

from formwork.errors import RequestError, UnknownGrammarError
from formwork.ladder.rollout.evidence import Evidence, weigh
from formwork.ladder.rollout.release import Release, previous_version
from formwork.ladder.rollout.signals import Sighting
from formwork.ladder.rollout.tally import Tally
from formwork.ledger import evidence_rows, release_rows, tables
from formwork.ledger.database import Database
from formwork.ledger.evidence_rows import EvidenceRows
from formwork.ledger.rows import storable
from formwork.ledger.settings import LedgerSettings

_RELEASES = TypeAdapter(list[Release])
_TALLY = TypeAdapter(Tally)


@dataclass(frozen=True)
class Served:
    version: str  # name@version
    hash: str
    content: str
    time: datetime = field(default_factory=lambda: datetime.now(UTC))


class Releases:
    def __init__(self, database: Database) -> None:
        self.name = database.name
        self._database = database

    def stamp(self) -> tuple[object, ...]:
        """Cheap, and different after any change to a release or to the served versions."""
        with self._database.transaction() as connection:
            return release_rows.stamp(connection)

    def current(self) -> dict[str, Release]:
        with self._database.transaction() as connection:
            rows = release_rows.latest_releases(connection)
        return {release.grammar: release for release in _RELEASES.validate_python(rows)}

    def history(self, grammar: str) -> list[Release]:
        """Oldest first."""
        with self._database.transaction() as connection:
            return _RELEASES.validate_python(release_rows.releases_of(connection, storable(grammar)))

    def known_history(self, grammar: str) -> list[Release]:
        if history := self.history(grammar):
            return history
        known = f"These have: {', '.join(current)}." if (current := self.current()) else "No grammar has."
        raise UnknownGrammarError(f"{grammar[:128]!r} has not been served by its bare name, nor promoted. {known}")

    def previous(self, grammar: str) -> str | None:
        return previous_version(self.history(grammar))

    def add(self, release: Release) -> bool:
        """False if the release that it follows is no longer the last."""
        row = asdict(release) | {"reason": storable(release.reason)}
        with self._database.transaction() as connection:
            return release_rows.add_first(connection, tables.releases, row)

    def roll_back(self, grammar: str, version: str | None, reason: str) -> Release:
        """Withdraw `version`, or else whatever was promoted last. Said twice, it does not go back twice."""
        while True:
            release = _withdrawal(grammar, version, self.known_history(grammar), reason)
            if self.add(release):
                return release

    def held(self) -> dict[str, Served]:
        with self._database.transaction() as connection:
            return {row["version"]: Served(**row) for row in release_rows.served_versions(connection)}

    def served(self) -> dict[str, str]:
        """The content of each version that has been served or promoted, by its id."""
        return {name: version.content for name, version in self.held().items()}

    def hold(self, version: Served) -> None:
        """The first record of a version stands."""
        with self._database.transaction() as connection:
            release_rows.add_first(connection, tables.served, asdict(version))

    def amend(self, version: Served) -> bool:
        """Replace the record of a draft, which no promotion has led to or from. False if there is no record."""
        name, _, label = version.version.partition("@")
        history = self.history(name)
        is_named = any(label in (release.stable, release.candidate) for release in history)
        if is_named and history[-1].action != "adopt":
            raise RequestError(
                f"{version.version} has been part of a rollout, so it is no draft. "
                "Put its file back, and make the change in a new version."
            )
        with self._database.transaction() as connection:
            return release_rows.replace_served(connection, asdict(version))

    def evidence(self, release: Release) -> Evidence:
        with self._database.transaction() as connection:
            tally = _tally(EvidenceRows(connection, release.grammar, release.number), release)
        return weigh(tally, release.plan, release.share)

    def witness(self, release: Release, sightings: Sequence[Sighting]) -> Evidence:
        """Add to what all servers have seen. An alarm ends the release in the same transaction."""
        with self._database.transaction() as connection:
            rows = EvidenceRows(connection, release.grammar, release.number)
            rows.lock()
            tally = _tally(rows, release)
            if tally.is_full:
                tally = Tally.empty(release.plan, tally.round + 1)
                rows.forget_units()
            before = rows.seen({sighting.unit for sighting in sightings})
            seen = dict(before)
            tally.add(sightings, seen)
            rows.write_seen({unit: shown for unit, shown in seen.items() if shown != before.get(unit)})
            rows.write_counts(_TALLY.dump_python(tally))
            evidence = weigh(tally, release.plan, release.share)
            if evidence.alarms:
                ending = release.rolled_back(release.stable, storable(_reason(release, evidence)), "auto-rollback")
                release_rows.add_first(connection, tables.releases, asdict(ending))
        return evidence

    def sweep(self) -> None:
        with self._database.transaction() as connection:
            evidence_rows.sweep(connection)


@contextmanager
def open_releases(settings: LedgerSettings, data_dir: Path, *, create: bool = True) -> Iterator[Releases]:
    """For a command. Without `create`, a mistyped folder is an error and not an empty ledger."""
    database = Database(settings, data_dir)
    try:
        with database.explained():
            if create:
                database.create()
            else:
                database.open().close()
        yield Releases(database)
    finally:
        database.engine.dispose()


def _withdrawal(grammar: str, version: str | None, history: list[Release], reason: str) -> Release:
    last, previous = history[-1], previous_version(history)
    if version not in (None, last.newest):
        raise RequestError(f"{grammar}@{version} is not the version to roll back: {last}.")
    if previous is None:
        raise RequestError(f"There is no earlier version of {grammar} to go back to: {last}.")
    if version is None and last.action != "promote":
        raise RequestError(
            f"{grammar} has already been rolled back: {last}. "
            f"To go further back, to {previous}, name the version to withdraw: {grammar}@{last.stable}."
        )
    return last.rolled_back(previous, reason)


def _tally(rows: EvidenceRows, release: Release) -> Tally:
    counts = rows.counts()
    return _TALLY.validate_python(counts) if counts else Tally.empty(release.plan)


def _reason(release: Release, evidence: Evidence) -> str:
    found = "; ".join(map(str, evidence.alarms[:3]))
    counts = f"{evidence.candidate_requests:,} requests on it and {evidence.stable_requests:,} on {release.stable}"
    return f"{release.candidate} had {found} ({counts})"
