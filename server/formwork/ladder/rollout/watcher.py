"""Gathers what requests show, and takes it to the database in batches."""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field

from formwork.assignment import Assignment
from formwork.ladder.rollout.release import Release
from formwork.ladder.rollout.releases import Releases
from formwork.ladder.rollout.signals import Reader, Sighting
from formwork.outcome import Outcome

BACKLOG = 50_000  # for each grammar; the oldest give way, from both sides alike
BATCH = 2_000


@dataclass
class _Trial:
    release: Release
    reader: Reader
    waiting: deque[Sighting] = field(default_factory=lambda: deque(maxlen=BACKLOG))
    batch: list[Sighting] = field(default_factory=list)  # kept until the database has it


class Watcher:
    def __init__(self, store: Releases, current: Mapping[str, Release]) -> None:
        self._store = store
        self._current = current
        self._trials: dict[tuple[str, int], _Trial] = {}

    def note_request(self, outcome: Outcome, place: Assignment) -> None:
        if trial := self._trial(place):
            trial.waiting.append(trial.reader.request(outcome, place.unit, place.on_candidate))

    def note_complaint(self, place: Assignment) -> None:
        if trial := self._trial(place):
            trial.waiting.append(trial.reader.complaint(place.unit, place.on_candidate))

    def report(self) -> None:
        """It blocks."""
        for (grammar, number), trial in self._trials.copy().items():
            if self._current[grammar].number == number:
                self._report(trial)
            else:
                del self._trials[grammar, number]
        if self._current:
            self._store.sweep()

    def _report(self, trial: _Trial) -> None:
        for _ in range(len(trial.waiting) // BATCH + 1):
            trial.batch = trial.batch or [trial.waiting.popleft() for _ in range(min(BATCH, len(trial.waiting)))]
            is_over = not trial.batch or self._store.witness(trial.release, trial.batch).alarms
            trial.batch = []
            if is_over:
                return

    def _trial(self, place: Assignment) -> _Trial | None:
        release, key = self._current.get(place.grammar), (place.grammar, place.release)
        if release is None or release.number != place.release:
            return None
        return self._trials.get(key) or self._trials.setdefault(key, _Trial(release, Reader(release.plan)))
