"""A comparison's report.html."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from formwork.bench.figures import Figures
from formwork.bench.report import charts
from formwork.bench.report.page import PAGES, Column, Row, manifest_text
from formwork.bench.versions import tables
from formwork.bench.versions.contest import Contest


@dataclass(frozen=True)
class _Row(Row):
    changes: dict[str, Figures]  # by level

    @property
    def arms_differ(self) -> bool:
        return bool(self.changes)


def render_comparison(contests: Sequence[Contest], summary: Figures) -> str:
    levels = summary["levels"]
    totals = {f"{side}, {level}": each for level in levels for side, each in levels[level]["totals"].items()}
    runs = {f"{side}, {c.level}": run for c in contests for side, run in (("old", c.old_run), ("new", c.new_run))}
    return PAGES.get_template("compare.html").render(
        summary=summary,
        words=tables,
        names=tables.names_of(summary),
        charts={
            "What changed": charts.data_url(partial(charts.differences, levels=levels)),
            "Where the tokens went": charts.data_url(partial(charts.token_use, arms=totals)),
        },
        rows=list(_rows(contests, summary)),
        manifests={title: manifest_text(run) for title, run in runs.items()},
    )


def _rows(contests: Sequence[Contest], summary: Figures) -> Iterator[_Row]:
    changed = {level: {each["case"]: each for each in its["changed_cases"]} for level, its in summary["levels"].items()}
    for pairs in zip(*(contest.pairs for contest in contests), strict=True):
        columns = [
            Column(f"{name}, {side.level}", side.trial, side.score(side.fields))
            for pair in pairs
            for name, side in zip(tables.names_of(summary), (pair.old, pair.new), strict=True)
        ]
        case = pairs[0].new.case
        yield _Row(case, 1, columns, {level: its[case.id] for level, its in changed.items() if case.id in its})
