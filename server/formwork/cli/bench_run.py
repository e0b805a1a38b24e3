"""Wires a run together: its cases, its engines, its folder and its progress."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import httpx
import typer

from formwork.app.settings import Settings
from formwork.bench.case import Case
from formwork.bench.errors import RunError
from formwork.bench.folder import Folder
from formwork.bench.plan import Plan
from formwork.bench.run import Manifest, Run
from formwork.bench.runner import Runner, together
from formwork.bench.suite import read_suite
from formwork.bench.suite.entries import constraint_in_file
from formwork.bench.suite.grammars import Grammars
from formwork.bench.trial import Trial
from formwork.cli.bench_terminal import print_summary, progress, tell
from formwork.cli.grammar_options import stable_labels
from formwork.engine.protocol import Engine
from formwork.engine.remote.engine import RemoteEngine
from formwork.engine.remote.settings import RemoteSettings
from formwork.engine.settings import ModelSettings
from formwork.grammars.registry import Registry
from formwork.job import Job, Message

Model: TypeAlias = ModelSettings | RemoteSettings

_INTERRUPTED = 130
# Or else whichever arm or version goes first would be timed for what the engine sets up on first use.
_WARM_UP = Job((Message("user", "Hello"),), max_tokens=2, tenant="warm-up")
_GRAMMAR_FILES = (".json", ".lark", ".gbnf", ".regex")


@dataclass(frozen=True)
class Booking:
    """A run in its open folder, and the models that it needs."""

    run: Run
    folder: Folder
    models: Sequence[Model]


def grammars_of(settings: Settings) -> Grammars:
    return Grammars(partial(Registry.open, settings.grammars), partial(stable_labels, settings))


def constraint_default(schema: Path | None, grammar: str | None, grammars: Grammars) -> dict[str, Any]:
    if grammar and not (grammar.lower().endswith(_GRAMMAR_FILES) or Path(grammar).is_file()):
        return {"grammar": grammars.version(grammar).id}
    path = schema or (grammar and Path(grammar))
    return constraint_in_file(path) if path else {}


def read_cases(suite: str, defaults: dict[str, Any], skip_invalid: bool, grammars: Grammars) -> list[Case]:
    read = read_suite(suite, defaults, skip_invalid, grammars)
    for problem in read.problems:
        tell(f"Left out {problem}")
    if versions := dict.fromkeys(case.grammar.id for case in read.cases if case.grammar):
        tell(f"Using {', '.join(versions)}.")
    return read.cases


def thinking_default(settings: Model) -> bool | None:
    """Off, unless that takes a field which the server may refuse."""
    return None if isinstance(settings, RemoteSettings) and settings.dialect not in ("vllm", "llama.cpp") else False


def conduct(suite: str, cases: Sequence[Case], plan: Plan, models: Sequence[Model], out: Path) -> None:
    with booked(suite, cases, plan, models, out) as booking:
        carry_out([booking], "The same command resumes the run.")

        from formwork.bench.report import publish  # scipy and matplotlib take a second or two

        print_summary(publish(booking.run, out), out)


@contextmanager
def booked(suite: str, cases: Sequence[Case], plan: Plan, models: Sequence[Model], out: Path) -> Iterator[Booking]:
    folder = Folder(out)
    with folder.open(Manifest(suite, plan, tuple(map(_described, models))), cases) as run:
        yield Booking(run, folder, models)


def carry_out(bookings: Sequence[Booking], how_to_resume: str) -> None:
    try:
        asyncio.run(_run(bookings))
    except KeyboardInterrupt:
        tell(f"Interrupted. {how_to_resume}")
        raise typer.Exit(_INTERRUPTED) from None
    except RunError as error:
        raise RunError(f"{error} {how_to_resume}") from None
    finally:
        for booking in bookings:
            booking.folder.write_attempts(booking.run)
    for run in (booking.run for booking in bookings):
        if not any(trial.counts and trial.answers for trial in run.trials.values()):
            raise RunError(f"No request got an answer, so nothing was measured: {run.select()[0].error}")


async def _run(bookings: Sequence[Booking]) -> None:
    """One model is loaded at a time, and only if it has work left. The runs that share it take turns."""
    with progress([booking.run for booking in bookings]) as advance:
        runners = [(booking, _runner(booking, advance)) for booking in bookings]
        models = [settings for booking in bookings for settings in booking.models]
        for settings in (each for at, each in enumerate(models) if each not in models[:at]):
            due = [(b, runner) for b, runner in runners if settings in b.models and runner.has_work_for(settings.model)]
            if due:
                async with _started(settings, [booking for booking, _ in due]) as engine:
                    turns = asyncio.Semaphore(due[0][1].plan.concurrency)
                    await together(runner.run(engine, turns) for _, runner in due)


def _runner(booking: Booking, advance: Callable[[Trial], None]) -> Runner:
    run = booking.run

    def keep(trial: Trial) -> None:
        booking.folder.append(trial, run.case_of[trial.case])
        advance(trial)

    return Runner(run.plan, run.cases, run.trials, keep)


@asynccontextmanager
async def _started(settings: Model, bookings: Sequence[Booking]) -> AsyncIterator[Engine]:
    async with AsyncExitStack() as stack:
        if isinstance(settings, RemoteSettings):
            stack.push_async_callback((remote := RemoteEngine(settings)).close)
            yield remote
            return
        from formwork.engine.placement import local_engines  # imports transformers, which takes seconds

        [local] = local_engines([settings])
        stack.push_async_callback(local.close)
        await local.start()
        how = f"revision {local.revision or 'unknown'}, {local.process.summary}"
        for booking in bookings:
            booking.folder.note_loaded(booking.run, settings.model, how)
        async for _ in local.generate(_WARM_UP):
            pass
        yield local


def _described(settings: Model) -> dict[str, Any]:
    """Reports get passed around, and a URL can hold a password or a key."""
    described = settings.model_dump(mode="json")
    if isinstance(settings, RemoteSettings):
        described["base_url"] = str(httpx.URL(described["base_url"]).copy_with(userinfo=b"", query=None))
    return described
