"""A run's folder. trials.jsonl only grows, and its last line on a trial holds; the results are made from it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pydantic import TypeAdapter, ValidationError

from formwork.bench.attempts import attempt_rows
from formwork.bench.case import Case
from formwork.bench.environment import describe_environment
from formwork.bench.errors import RunError
from formwork.bench.plan import Plan
from formwork.bench.run import Manifest, Run, Sitting
from formwork.bench.trial import Trial
from formwork.ledger.export import json_line

_MANIFEST, _CASE, _TRIAL = TypeAdapter(Manifest), TypeAdapter(Case), TypeAdapter(Trial)
_LOCK = ".lock"
_FIRST_FILES = (_LOCK, "run.partial")  # all that a start can leave before its manifest is whole


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._manifest = path / "run.json"
        self._cases = path / "cases.jsonl"
        self._trials = path / "trials.jsonl"
        self._attempts = path / "attempts.jsonl"

    def read(self) -> Run:
        if not self._manifest.is_file():
            raise RunError(f"{self.path} holds no run of `formwork bench`.")
        try:
            manifest = _MANIFEST.validate_json(self._manifest.read_bytes())
            cases = tuple(map(_CASE.validate_json, _whole_lines(self._cases)))
            trials = map(_TRIAL.validate_json, _whole_lines(self._trials))
            return Run(manifest, cases, {trial.key: trial for trial in trials})
        except (OSError, ValidationError) as error:
            raise RunError(f"The run in {self.path} cannot be read: {error}") from None

    @contextmanager
    def open(self, manifest: Manifest, cases: Sequence[Case]) -> Iterator[Run]:
        """Begin a run, or resume the very same one. Nothing else is ever written over."""
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            if not self._manifest.exists() and any(entry.name not in _FIRST_FILES for entry in self.path.iterdir()):
                raise RunError(f"{self.path} is not empty, and holds no run to resume. Give --out a new folder.")
            earlier = self._manifest.exists() and self.read()  # before the lock, whose file is no litter elsewhere
            with FileLock(self.path / _LOCK, blocking=False):
                yield self._sit(Run(manifest, tuple(cases)), self.read() if earlier else None)
        except Timeout:
            raise RunError(f"Another `formwork bench` is writing to {self.path}.") from None
        except OSError as error:
            raise RunError(f"Cannot write the run to {self.path}: {error.strerror}") from None

    def append(self, trial: Trial, case: Case) -> None:
        with self._trials.open("ab") as file:
            file.write(_TRIAL.dump_json(trial) + b"\n")
        if not any(take.sequel for take in trial.takes):  # or else its rows are there already
            with self._attempts.open("a", encoding="utf-8") as file:
                file.writelines(map(json_line, attempt_rows(trial, case)))

    def note_loaded(self, run: Run, model: str, how: str) -> None:
        run.manifest.sittings[-1].loaded[model] = how
        self._write_manifest(run)

    def write_attempts(self, run: Run) -> None:
        rows = (row for trial in run.select() for row in attempt_rows(trial, run.case_of[trial.case]))
        with self._attempts.open("w", encoding="utf-8") as file:
            file.writelines(map(json_line, rows))

    def _sit(self, wanted: Run, earlier: Run | None) -> Run:
        # A start that never got an answer, as with a mistyped model or URL, left nothing to lose.
        resumes = earlier is not None and any(trial.answers for trial in earlier.trials.values())
        if earlier and resumes and (differences := _differences(earlier, wanted)):
            raise RunError(f"{self.path} holds a run with other {' and '.join(differences)}. Give --out a new folder.")
        run = earlier if earlier and resumes else wanted
        sitting = Sitting(datetime.now(UTC).isoformat(timespec="seconds"), describe_environment())
        run = replace(run, manifest=replace(run.manifest, sittings=(*run.manifest.sittings, sitting)))
        self._write_manifest(run)  # first, as it marks the folder as ours if the process dies here
        _replace(self._trials, b"".join(_TRIAL.dump_json(trial) + b"\n" for trial in run.trials.values()))
        _replace(self._cases, b"".join(_CASE.dump_json(case) + b"\n" for case in run.cases))
        self.write_attempts(run)
        return run

    def _write_manifest(self, run: Run) -> None:
        _replace(self._manifest, _MANIFEST.dump_json(run.manifest, indent=2))


def _whole_lines(path: Path) -> list[bytes]:
    """A line with no end was being written when the process died."""
    return path.read_bytes().split(b"\n")[:-1] if path.exists() else []


def _replace(path: Path, content: bytes) -> None:
    partial = path.with_suffix(".partial")
    partial.write_bytes(content)
    partial.replace(path)


def _differences(earlier: Run, wanted: Run) -> list[str]:
    names = [field.name for field in fields(Plan)]
    found = [name for name in names if getattr(earlier.plan, name) != getattr(wanted.plan, name)]
    if earlier.cases != wanted.cases:
        found.append("cases")
    engines = zip(earlier.manifest.engines, wanted.manifest.engines, strict=False)
    if "models" not in found and any(_disagree(was, now) for was, now in engines):
        found.append("engine settings")
    return found


def _disagree(was: dict[str, Any], now: dict[str, Any]) -> bool:
    """A setting that only one of them knows came or went with a release, unless a remote took a local's place."""
    return ("base_url" in was) != ("base_url" in now) or any(was[name] != now[name] for name in was.keys() & now)
