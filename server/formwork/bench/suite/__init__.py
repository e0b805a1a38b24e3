"""Reads a suite, and checks it whole."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

from formwork.bench.case import Case
from formwork.bench.errors import SuiteError
from formwork.bench.suite.entries import case_of
from formwork.bench.suite.grammars import Grammars
from formwork.bench.suite.sources import Source, csv_rows, jsonl_rows, schema_files
from formwork.errors import FormworkError
from formwork.grammars.registry import Registry

BUNDLED_FOLDER = Path(__file__).parent.parent / "bundled"
BUNDLED = ("flat", "nested", "classification", "arrays", "tool-arguments", "long", "chinese", "files")
_PROBLEMS_SHOWN = 10


@dataclass(frozen=True)
class Suite:
    cases: list[Case]
    problems: list[str]  # of the cases that were left out


def read_suite(
    name: str, defaults: Mapping[str, Any] | None = None, skip_invalid: bool = False, grammars: Grammars | None = None
) -> Suite:
    """`name` is a path, a bundled suite, or `bundled` for them all. `defaults` fill in what a case leaves out."""
    cases: dict[str, tuple[str, Case]] = {}
    problems, grammars = [], grammars or Grammars(Registry.open)
    for source in _sources(name):
        try:
            case = case_of(source, defaults or {}, grammars)
            place, first = cases.setdefault(case.id, (source.place, case))
            # The ledger exports a request once for each of its attempts.
            if first is not case and not (first == case and "request_key" in source.read()):
                raise SuiteError(f"the id {case.id!r} is also that of {place}")
        except FormworkError as error:
            problems.append(f"{source.place}: {error}")
    if problems and not (skip_invalid and cases):
        more = len(problems) - _PROBLEMS_SHOWN
        advice = ["--skip-invalid runs the other cases."] if cases else []
        raise SuiteError("\n".join([*problems[:_PROBLEMS_SHOWN], *[f"And {more} more."] * (more > 0), *advice]))
    if not cases:
        raise SuiteError(f"{name} holds no cases.")
    return Suite([case for _, case in cases.values()], problems)


def _sources(name: str) -> Iterator[Source]:
    if name == "bundled":  # in turns, so that the first N cases cover every suite
        return filter(None, chain.from_iterable(zip_longest(*map(_sources, BUNDLED))))
    path = BUNDLED_FOLDER / f"{name}.jsonl" if name in BUNDLED else Path(name)
    if path.is_dir():
        return schema_files(path)
    if not path.exists():
        raise SuiteError(f"{name} is no file, folder or bundled suite. Those are: bundled, {', '.join(BUNDLED)}.")
    return csv_rows(path) if path.suffix.lower() in (".csv", ".tsv") else jsonl_rows(path)
