"""What a comparison shows in the terminal."""

from collections.abc import Iterable, Iterator, Sequence

import typer
from rich.cells import cell_len

from formwork.bench.figures import Figures
from formwork.bench.formats import TITLES
from formwork.bench.versions import tables
from formwork.cli.ledger_output import printable

_CHANGES_SHOWN = 10
_CHANGE_WIDTH = 160


def print_comparison(summary: Figures) -> None:
    typer.echo(printable("\n".join(_lines(summary))))


def _lines(summary: Figures) -> Iterator[str]:
    old, new = tables.names_of(summary)
    for level, figures in summary["levels"].items():
        fields = (line._replace(title=f"  {line.title}") for line in tables.field_lines(summary, level))
        lines = list(tables.figure_lines(summary, level))
        at = next(
            (number for number, line in enumerate(lines, 1) if line.title == TITLES["field_accuracy"]), len(lines)
        )
        rows = [(*line[:5], line.finding) for line in (*lines[:at], *fields, *lines[at:])]
        yield tables.level_title(summary, level)
        yield from _table(("", old, new, "change", "95% interval", ""), rows)
        yield from _changes(figures["changed_cases"])
        yield ""
    if summary["floor"]:
        yield from _table(("The fallback's floor", old, new, "95% interval", "needed", ""), tables.floor_lines(summary))
        yield ""
    yield from (*summary["cautions"], f"Report: {summary['report']}", "", summary["headline"])
    yield from (f"  {obstacle}" for obstacle in summary["obstacles"])


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> Iterator[str]:
    """Never wrapped or cut to a width, since a CI log has none."""
    cells = [headings, *rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    for title, *figures, finding in cells:
        aligned = (figure.rjust(width) for figure, width in zip(figures, widths[1:], strict=False))
        yield "  ".join([title + " " * (widths[0] - cell_len(title)), *aligned, finding]).rstrip()


def _changes(changes: list[Figures]) -> Iterator[str]:
    yield f"Answers that changed: {len(changes):,}"
    for change in sorted(changes, key=lambda change: change["direction"], reverse=True)[:_CHANGES_SHOWN]:
        text = tables.change_text(change)
        clipped = text if len(text) <= _CHANGE_WIDTH else f"{text[:_CHANGE_WIDTH]}…"
        yield f"  {change['direction']}: {change['case']}: {clipped}"
    if len(changes) > _CHANGES_SHOWN:
        yield f"  and {len(changes) - _CHANGES_SHOWN:,} more in the report"
