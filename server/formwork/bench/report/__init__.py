"""Writes a run's results into its folder."""

import json
from pathlib import Path

from formwork.bench.attempts import attempt_rows
from formwork.bench.figures import Figures
from formwork.bench.report.page import render_page
from formwork.bench.run import Run
from formwork.bench.summary import summarise
from formwork.ledger.export import write_rows


def publish(run: Run, folder: Path) -> Figures:
    """Gives the summary."""
    summary = summarise(run)
    write_results(summary, render_page(run, summary), folder)
    rows = [row for trial in run.select() for row in attempt_rows(trial, run.case_of[trial.case])]
    with (folder / "attempts.csv").open("w", encoding="utf-8", newline="") as file:
        write_rows(list(rows[0]) if rows else [], (row.values() for row in rows), file)
    return summary


def write_results(summary: Figures, page: str, folder: Path) -> None:
    text = json.dumps(summary, indent=2, ensure_ascii=False, allow_nan=False)
    (folder / "summary.json").write_text(f"{text}\n", encoding="utf-8")
    (folder / "report.html").write_text(page, encoding="utf-8")
