"""A server's part in the rollouts."""

import logging
from contextlib import suppress
from pathlib import Path

from formwork.ask import Ask
from formwork.assignment import Assignment
from formwork.errors import LedgerUnavailableError
from formwork.ladder.rollout.mirror import Mirror
from formwork.ladder.rollout.release import Release, adopted
from formwork.ladder.rollout.releases import Releases, Served
from formwork.ladder.rollout.routine import Routine
from formwork.ladder.rollout.split import assign
from formwork.ladder.rollout.watcher import Watcher
from formwork.ledger.accounts import Result, result_of
from formwork.ledger.feedback import Rating, record_feedback
from formwork.ledger.writer import Ledger
from formwork.outcome import Drill, Outcome

log = logging.getLogger(__name__)

SYNC_EVERY_S = 0.1
REPORT_EVERY_S = 0.5


class Rollouts:
    """Only `rate`, `roll_back` and `close` wait on the database."""

    def __init__(self, ledger: Ledger, data_dir: Path) -> None:
        self.releases = Releases(ledger.database)
        self._ledger = ledger
        self._mirror = Mirror(self.releases, data_dir / "rollouts.json", self._note_change)
        self._watcher = Watcher(self.releases, self._mirror.releases)
        if not ledger.problem:
            self._sync()
        if not (self._mirror.releases or self._mirror.served):  # the ledger is away, or was deleted
            self._mirror.restore()
        # Two threads, so that a rollback never queues behind a write.
        self._routines = (
            Routine("rollout watch", self._watcher.report, REPORT_EVERY_S, ledger),
            Routine("rollout sync", self._mirror.sync, SYNC_EVERY_S, ledger),
        )

    def knows(self, grammar: str) -> bool:
        return grammar in self._mirror.releases

    def adopt(self, grammar: str, version: str) -> None:
        """Give a grammar its first release, unless it has one."""
        self._mirror.releases.setdefault(grammar, adopted(grammar, version))

    def choose(self, grammar: str, ask: Ask) -> tuple[str, Assignment | None]:
        """The version for the bare name of a grammar that it knows."""
        release = self._mirror.releases[grammar]
        if release.candidate is None:
            return release.stable, None
        place = assign(release, ask)
        return release.candidate if place.on_candidate else release.stable, place

    def observe(self, event: Outcome | Drill) -> None:
        """Never raises."""
        if event.ask.trial and isinstance(event, Outcome) and result_of(event) is not Result.CANCELLED:
            try:
                self._watcher.note_request(event, event.ask.trial)
            except Exception:
                log.exception("Request %s could not be counted in its rollout", event.ask.id)

    def hold(self, version_id: str, digest: str, content: str) -> None:
        self._mirror.served.setdefault(version_id, Served(version_id, digest, content))

    def content_of(self, version_id: str) -> str | None:
        served = self._mirror.served.get(version_id)
        return served.content if served else None

    def served(self) -> dict[str, str]:
        """The content of each version that any server has served, by its id."""
        return {name: version.content for name, version in self._mirror.served.copy().items()}

    def rate(self, reply_id: str, tenant: str, rating: Rating) -> None:
        place = record_feedback(self._ledger, reply_id, tenant, rating)
        if place and rating == "bad":
            self._watcher.note_complaint(place)

    def roll_back(self, grammar: str, version: str | None, reason: str = "") -> Release:
        release = self.releases.roll_back(grammar, version, reason)
        self._sync()
        return release

    def close(self) -> None:
        """Before the ledger closes."""
        for routine in self._routines:
            routine.close()

    def _note_change(self, release: Release) -> None:
        is_alarm = release.action == "auto-rollback"
        self._ledger.metrics.rollbacks.inc(is_alarm)
        level = logging.WARNING if is_alarm else logging.INFO
        log.log(level, "Grammar %s, %s: %s. %s", release.grammar, release.action, release, release.reason)

    def _sync(self) -> bool:
        with suppress(LedgerUnavailableError):
            self._mirror.sync()
            return True
        return False
