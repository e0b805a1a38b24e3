"""The results file: a line of JSON for each heat, added as it ends."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from benchmarks.load import Result, Run


@dataclass(frozen=True)
class Record:
    model: str
    dtype: str
    workload: str
    concurrency: int
    repeat: int
    contender: str
    command: str  # that started the server
    inputs: list[str]  # the cases' fingerprints
    peak_bytes: int
    run: Run


def append(path: Path, record: Record) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.write(json.dumps(asdict(record)) + "\n")


def read(path: Path) -> list[Record]:
    rows = map(json.loads, path.read_text().splitlines() if path.exists() else [])
    return [Record(**row | {"run": _run(**row["run"])}) for row in rows]


def _run(results: list[dict], seconds: float) -> Run:
    return Run([Result(**result) for result in results], seconds)
