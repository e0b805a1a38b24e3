"""Recording, off the request's path."""

import logging
import threading
import time
from collections import deque
from datetime import UTC, datetime, timedelta
from pathlib import Path

from sqlalchemy.exc import DataError, SQLAlchemyError

from formwork.ledger import store
from formwork.ledger.database import Database
from formwork.ledger.metrics import Metrics
from formwork.ledger.rows import Entry, entry_for
from formwork.ledger.settings import LedgerSettings
from formwork.outcome import Drill, Outcome

log = logging.getLogger(__name__)

BACKLOG_BYTES = 128 * 2**20
BATCH = 200
WRITE_EVERY_S = 0.1
RETRY_EVERY_S = 2.0
PRUNE_EVERY_S = 600.0
CLOSE_WAIT_S = 15.0


class Ledger:
    """A thread writes what `record` queues. While the database is away, entries wait in a bounded backlog."""

    def __init__(self, settings: LedgerSettings, data_dir: Path, metrics: Metrics) -> None:
        """Raise `StartupError` for a fault that waiting cannot mend, such as a bad URL or a newer release's tables."""
        self.problem: str | None = None
        self._settings = settings
        self.metrics = metrics
        self.database = Database(settings, data_dir)
        self._backlog: deque[tuple[Entry, int]] = deque()
        self._backlog_bytes = 0
        self._overflowed = False
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._prune_at = 0.0
        metrics.ledger_up.set_function(lambda: self.problem is None)
        metrics.ledger_backlog.set_function(lambda: len(self._backlog))
        try:
            self.database.create()
        except (SQLAlchemyError, OSError) as error:
            self._report(error)
        self._thread = threading.Thread(target=self._run, name="ledger", daemon=True)
        self._thread.start()

    def record(self, event: Outcome | Drill) -> None:
        """Count the event in the metrics and queue its rows. Never blocks or raises."""
        try:
            self.metrics.observe(event)
            self._queue(entry_for(event, self._settings.keep_prompts))
        except Exception:
            self.metrics.ledger_lost.inc()
            log.exception("Request %s could not be recorded", event.ask.id)

    def close(self) -> None:
        """Write what is queued, if the database will take it."""
        self._closing.set()
        self._thread.join(CLOSE_WAIT_S)
        if self._backlog:
            log.error("The ledger closed with %d records unwritten", len(self._backlog))

    def _queue(self, entry: Entry) -> None:
        size = entry.size
        with self._lock:
            if self._backlog_bytes + size <= BACKLOG_BYTES:
                self._backlog_bytes += size
                self._backlog.append((entry, size))
                return
        self.metrics.ledger_lost.inc()
        if not self._overflowed:
            self._overflowed = True
            log.error("The ledger's backlog is full, so new records are being dropped")

    def _run(self) -> None:
        closing = False
        while not closing:
            closing = self._closing.wait(RETRY_EVERY_S if self.problem else WRITE_EVERY_S)
            try:
                self._work()
            except Exception as error:
                self._report(error)
        self.database.engine.dispose()

    def _work(self) -> None:
        if self.problem:
            self.database.engine.dispose()
            self.database.create()
        self.database.require_same_file()
        self._prune()  # first, as it can make room on a full disk
        while self._backlog:
            self._write_batch()
            self._recover()
        self._recover()
        self._overflowed = False

    def _write_batch(self) -> None:
        self.database.require_same_file()
        batch = [self._backlog[index] for index in range(min(BATCH, len(self._backlog)))]
        self._write([entry for entry, _ in batch])
        with self._lock:
            self._backlog_bytes -= sum(self._backlog.popleft()[1] for _ in batch)

    def _write(self, entries: list[Entry]) -> None:
        try:
            store.append(self.database.engine, entries)
        except (DataError, OverflowError) as error:
            # A value that no column can hold, such as a remote's absurd token count, costs only its own entry.
            if len(entries) > 1:
                for entry in entries:
                    self._write([entry])
            else:
                self.metrics.ledger_lost.inc()
                log.error("The ledger refused a record: %s", self.database.explain(error))

    def _prune(self) -> None:
        days = self._settings.retention_days
        if days == "forever" or time.monotonic() < self._prune_at:
            return
        self._prune_at = time.monotonic() + PRUNE_EVERY_S  # set first, so that a failure does not hold up writes
        if store.prune(self.database.engine, datetime.now(UTC) - timedelta(days=days)):
            self._prune_at = 0.0

    def _report(self, error: Exception) -> None:
        problem = self.database.explain(error)
        self.metrics.ledger_errors.inc()
        if problem != self.problem:
            log.error("The ledger cannot be written; records wait in memory. %s", problem)
        self.problem = problem

    def _recover(self) -> None:
        if self.problem:
            log.warning("The ledger can be written again")
            self.problem = None
