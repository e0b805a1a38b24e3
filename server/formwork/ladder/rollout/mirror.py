"""A server's copy of the releases and served versions, so that no request waits on the database."""

import logging
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from formwork.ladder.rollout.release import Release
from formwork.ladder.rollout.releases import Releases, Served

log = logging.getLogger(__name__)


class _Saved(BaseModel):
    database: str
    releases: dict[str, Release]
    served: dict[str, Served]


class Mirror:
    """It never goes back. What the database lacks, because it is new or was lost, is written to it."""

    def __init__(self, store: Releases, file: Path, on_change: Callable[[Release], None]) -> None:
        self.releases: dict[str, Release] = {}
        self.served: dict[str, Served] = {}
        self._store = store
        self._file = file
        self._on_change = on_change
        self._synced: object = None
        self._lock = threading.Lock()

    def sync(self) -> None:
        with self._lock:
            state = (self._store.stamp(), len(self.releases), len(self.served))
            if state == self._synced:
                return
            stored = self._store.current()
            self._sync_served()  # in between, so that no release is here before the content of its versions
            self._sync_releases(stored)
            self._synced = state
            if self.releases or self.served:
                self._save()

    def restore(self) -> None:
        """For a start without the database, or with an empty one."""
        with suppress(OSError, ValidationError):
            saved = _Saved.model_validate_json(self._file.read_bytes())
            if saved.database == self._store.name:
                self.releases.update(saved.releases)
                self.served.update(saved.served)

    def _sync_releases(self, stored: dict[str, Release]) -> None:
        mine = self.releases.copy()
        for name, release in stored.items():
            if name in mine and release.number > mine[name].number:
                self._on_change(release)
            if name not in mine or release.number >= mine[name].number:
                self.releases[name] = release
        for name, release in mine.items():
            if name not in stored or stored[name].number < release.number:
                self._store.add(release)

    def _sync_served(self) -> None:
        stored = self._store.held()
        self.served.update(stored)
        for name, version in self.served.copy().items():
            if name not in stored:
                self._store.hold(version)

    def _save(self) -> None:
        saved = _Saved(database=self._store.name, releases=self.releases.copy(), served=self.served.copy())
        try:
            self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self._file.parent) as folder:
                draft = Path(folder, self._file.name)
                draft.touch(mode=0o600)
                draft.write_text(saved.model_dump_json(), encoding="utf-8")
                draft.replace(self._file)
        except OSError as error:
            log.warning("Cannot write %s, which a start without the database needs: %s", self._file, error.strerror)
