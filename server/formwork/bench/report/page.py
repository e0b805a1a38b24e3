"""report.html: one file with no script, which fetches nothing."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from jinja2 import Environment, PackageLoader, StrictUndefined
from pydantic import TypeAdapter

from formwork.bench import formats
from formwork.bench.case import Case
from formwork.bench.figures import Figures
from formwork.bench.plan import Heat, Setting
from formwork.bench.report import charts
from formwork.bench.run import Manifest, Run
from formwork.bench.scoring import Score, score
from formwork.bench.trial import Status, Trial

_CHARTS = {
    "Failure rates": charts.failure_rates,
    "Failure shapes": charts.failure_shapes,
    "Where the tokens went": charts.token_use,
    "Accuracy against cost": charts.accuracy_against_cost,
}
PAGES = Environment(
    loader=PackageLoader(__package__, "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


@dataclass(frozen=True)
class Column:
    """One arm's go at a case."""

    title: str
    trial: Trial
    score: Score

    @property
    def verdict(self) -> str:
        if self.trial.status is not Status.VALID or not self.score.fields:
            return self.trial.status.value
        return "correct" if self.score.exact else "wrong"


@dataclass(frozen=True)
class Row:
    case: Case
    repeat: int
    columns: list[Column]

    @property
    def arms_differ(self) -> bool:
        return len({(each.verdict, each.score.right, len(each.trial.takes)) for each in self.columns}) > 1


def render_page(run: Run, summary: Figures) -> str:
    return PAGES.get_template("report.html").render(
        run=run,
        summary=summary,
        formats=formats,
        charts_of=_charts_of,
        rows_of=partial(_rows_of, run),
        manifest=manifest_text(run),
    )


def manifest_text(run: Run) -> str:
    return json.dumps(TypeAdapter(Manifest).dump_python(run.manifest, mode="json"), indent=2, ensure_ascii=False)


def _charts_of(arms: charts.Arms) -> dict[str, str]:
    measured = {arm: figures for arm, figures in arms.items() if figures["trials"]}
    scored = any(figures["field_accuracy"] is not None for figures in measured.values())
    return {
        title: charts.data_url(partial(draw, arms=measured))
        for title, draw in _CHARTS.items()
        if measured and (scored or draw is not charts.accuracy_against_cost)
    }


def _rows_of(run: Run, setting: Setting) -> Iterator[Row]:
    for case in run.cases:
        for repeat in range(1, run.plan.repeats + 1):
            trials = filter(None, (run.trials.get((Heat(setting, arm, repeat), case.id)) for arm in run.plan.arms))
            yield Row(case, repeat, [Column(t.heat.arm, t, score(case, t.answer)) for t in trials])
