"""What a run shows in the terminal."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any

import typer
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Column, Table

from formwork.bench.run import Run
from formwork.bench.trial import Trial
from formwork.cli.ledger_output import printable

_LOG_SECONDS = 15
_WHOLE_RUN = 7 * 86400  # seconds; the arms differ so much that recent speed is a poor guide
_COLUMNS = {
    "raw": "raw_failure_rate",
    "net": "net_failure_rate",
    "residual": "residual_failure_rate",
    "wasted\nper case": "wasted_tokens_per_case",
    "tokens\nper valid": "tokens_per_valid",
    "fields\nright": "field_accuracy",
    "valid/s": "valid_per_second",
}


def tell(text: str) -> None:
    typer.echo(printable(text), err=True)


@contextmanager
def progress(runs: Sequence[Run]) -> Iterator[Callable[[Trial], None]]:
    """A bar with an estimate, or a line now and then where the output is a log."""

    def done() -> int:
        return sum(len(run.trials) for run in runs)

    console, total = Console(stderr=True), sum(len(run.plan.heats) * len(run.cases) for run in runs)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    bar = Progress(*columns, console=console, speed_estimate_period=_WHOLE_RUN, disable=not console.is_terminal)
    task = bar.add_task("loading", total=total, completed=done())
    logged = time.monotonic()

    def advance(trial: Trial) -> None:
        nonlocal logged
        bar.update(task, completed=done(), description=trial.heat.arm)
        if not console.is_terminal and time.monotonic() - logged >= _LOG_SECONDS:
            logged, left = time.monotonic(), bar.tasks[0].time_remaining
            estimate = f", about {timedelta(seconds=left)} left" if left else ""
            tell(f"{done():,} of {total:,} done{estimate} ({trial.heat.arm}; {trial.heat.setting})")

    if done():
        tell(f"Resuming after {done():,} of {total:,} requests.")
    with bar:
        yield advance


def print_summary(summary: dict[str, Any], out: Path) -> None:
    from formwork.bench.formats import written

    console = Console(markup=False, highlight=False, emoji=False)
    for section in summary["settings"]:
        table = Table("arm", *(Column(title, justify="right") for title in _COLUMNS), box=None, pad_edge=False)
        for arm, figures in section["arms"].items():
            table.add_row(arm, *(written(name, figures[name]) for name in _COLUMNS.values()))
        console.print(printable(section["name"]), style="bold", soft_wrap=True)
        console.print(table, "")
    for line in (summary["headline"], *summary["cautions"], f"Report: {out / 'report.html'}"):
        console.print(printable(line), soft_wrap=True)
