"""Wires a comparison together: a run of each version on each level, in a folder of its own."""

import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from formwork.app.settings import Settings
from formwork.bench.case import Case
from formwork.bench.errors import RunError, SuiteError
from formwork.bench.figures import Figures
from formwork.bench.gate import Thresholds
from formwork.bench.plan import ModelLevel, Plan
from formwork.bench.report import write_results
from formwork.bench.suite import read_suite
from formwork.bench.suite.grammars import Grammars, golden_cases
from formwork.bench.trial import Status
from formwork.bench.versions import evidence
from formwork.bench.versions.contest import Contest
from formwork.bench.versions.page import render_comparison
from formwork.bench.versions.verdict import judge_versions
from formwork.cli.bench_run import Booking, Model, booked, carry_out, grammars_of, thinking_default
from formwork.grammars.golden import FILE_NAME
from formwork.grammars.registry import Registry
from formwork.grammars.version import Version

_FIRST_RUN = "old-primary"


@dataclass(frozen=True)
class Terms:
    thresholds: Thresholds
    suite: str | None
    limit: int | None
    temperature: float
    concurrency: int
    out: Path | None


def compare_versions(settings: Settings, registry: Registry, old_name: str, new_name: str, terms: Terms) -> Figures:
    """Gives the summary, and keeps the verdict for `promote`."""
    grammars = replace(grammars_of(settings), open_registry=lambda: registry)
    old = grammars.version(old_name)
    new = grammars.version(new_name if "@" in new_name or new_name in registry.names() else f"{old.name}@{new_name}")
    if problem := registry.problem_of(new):  # it is served as it was, which is not what its author means to test
        raise problem
    golden = () if terms.suite else registry.cases(new.name)
    versions = {"old": old, "new": new}
    cases = {side: _cases(grammars, version, new.name, terms.suite) for side, version in versions.items()}
    models: dict[tuple[ModelLevel, str], Model] = {("primary", s): _lead(settings, v) for s, v in versions.items()}
    if settings.fallback:
        models |= {("fallback", side): settings.fallback for side in versions}
    out = _folder(terms.out, settings.data_dir, old, new)
    with ExitStack() as stack:
        bookings = []
        for (level, side), model in models.items():
            plan, suite = _plan(settings, model, level, terms), terms.suite or f"the golden cases of {new.name}"
            booking = booked(suite, cases[side][: terms.limit], plan, [model], out / f"{side}-{level}")
            bookings.append(stack.enter_context(booking))
        _carry_out_whole(bookings, f"To resume, repeat the command with --out {out}")
        contests = [Contest(old, new, was.run, now.run) for was, now in zip(bookings[::2], bookings[1::2], strict=True)]
        summary = judge_versions(contests, terms.thresholds)
        summary["report"] = str(out / "report.html")
        if unscored := grammars.unscored(golden, new):
            summary["cautions"].append(
                f"Not scored, as {new.name} has no such field or version: {', '.join(unscored)}."
            )
        if terms.limit and terms.limit < len(cases["new"]):
            summary["cautions"].append("--limit left cases out, so `promote` will not go by this result.")
        else:
            fallback = settings.fallback.model if settings.fallback else None
            evidence.record(settings.data_dir, old, new, settings.primary.model, fallback, summary["obstacles"], golden)
        write_results(summary, render_comparison(contests, summary), out)
    return summary


def _cases(grammars: Grammars, version: Version, name: str, suite: str | None) -> list[Case]:
    if suite:
        return read_suite(suite, grammars=replace(grammars, imposed=version)).cases
    if not (cases := golden_cases(grammars.registry, name, version)):
        path = grammars.registry.folder / name / FILE_NAME
        raise SuiteError(f"{name} has no golden cases. Write some in {path}, or give --suite.")
    return cases


def _lead(settings: Settings, version: Version) -> Model:
    """The model that would answer first for this version, as the ladder finds it."""
    pinned = version.definition.model or settings.primary.model
    models = settings.primary, settings.fallback, *settings.models.values()
    if lead := next((model for model in models if model and model.model == pinned), None):
        return lead
    raise RunError(f"{version.id} pins {pinned}, which the settings do not have. Add it under [models].")


def _plan(settings: Settings, model: Model, level: ModelLevel, terms: Terms) -> Plan:
    return Plan(
        (model.model,),
        arms=("guided",),
        temperatures=(terms.temperature,),
        concurrency=terms.concurrency,
        false_kills=False,
        thinking=thinking_default(model),
        ladder=settings.ladder,
        level=level,
    )


def _folder(out: Path | None, data_dir: Path, old: Version, new: Version) -> Path:
    """By default a new one each time: a model can change under its name, so old answers are not to be reused."""
    try:
        if out is None:
            (parent := evidence.folder_of(data_dir, new)).mkdir(parents=True, exist_ok=True)
            return Path(tempfile.mkdtemp(prefix=f"{old.label}-{new.label}-", dir=parent))
        if out.exists() and any(out.iterdir()) and not (out / _FIRST_RUN).is_dir():
            raise RunError(f"{out} is not empty, and holds no comparison to resume. Give --out a new folder.")
    except OSError as error:
        raise RunError(f"Cannot write the comparison to {out or data_dir}: {error.strerror}") from None
    return out


def _carry_out_whole(bookings: Sequence[Booking], how_to_resume: str) -> None:
    """A verdict must not rest on whichever cases an outage spared."""
    carry_out(bookings, how_to_resume)
    if lost := [trial for each in bookings for trial in each.run.select() if trial.status is Status.OUTAGE]:
        raise RunError(f"No verdict: {len(lost):,} of the requests got no answer. {lost[0].error} {how_to_resume}")
