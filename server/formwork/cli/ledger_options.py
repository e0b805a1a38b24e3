"""The options that every `formwork ledger` command shares: which ledger, and which of its rows."""

import functools
import inspect
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from formwork.ask import Level, Mode
from formwork.job import Finish
from formwork.ledger.accounts import Result
from formwork.outcome import Label, Shape

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from formwork.app.settings import Settings
    from formwork.ledger.selection import Selection

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


@dataclass(frozen=True)
class View:
    settings: "Settings"
    selection: "Selection"

    @contextmanager
    def connect(self, alone_as: str | None = None) -> Iterator["Connection"]:
        """`alone_as` names a command of which only one may run at a time."""
        from formwork.ledger.database import Database

        database = Database(self.settings.ledger, self.settings.data_dir)
        try:
            alone = database.only_one(alone_as) if alone_as else nullcontext()
            with database.explained(), database.open() as connection, alone:
                yield connection
        finally:
            database.engine.dispose()


def parse_time(text: str) -> datetime:
    try:
        if ago := re.fullmatch(r"(\d+(?:\.\d+)?)([smhdw])", text):
            return datetime.now(UTC) - timedelta(**{_UNITS[ago[2]]: float(ago[1])})
        moment = datetime.fromisoformat(text)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise typer.BadParameter(f"{text!r} is neither an age like 90m, 24h or 7d nor an ISO date or time") from None


def _filter(help: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=help, rich_help_panel="Filters", **more)


def _time(help: str) -> Any:
    return _filter(help, parser=parse_time, metavar="TIME")


def _view(
    *,
    config: Annotated[Path | None, typer.Option(help="The server's settings file.")] = None,
    data_dir: Annotated[Path | None, typer.Option(help="The server's data directory.")] = None,
    since: Annotated[
        datetime | None, _time("An age (90m, 24h, 7d), or an ISO date or time; UTC unless it says.")
    ] = None,
    until: Annotated[datetime | None, _time("Likewise; the moment itself is left out.")] = None,
    request_id: Annotated[str | None, _filter("One request.")] = None,
    task: Annotated[str | None, _filter("The caller's task tag.")] = None,
    model: Annotated[str | None, _filter("The model that tried, or that answered the request.")] = None,
    schema_version: Annotated[str | None, _filter("A grammar's name@version, or a schema's fingerprint.")] = None,
    prompt_version: Annotated[str | None, _filter("The caller's prompt tag.")] = None,
    mode: Annotated[Mode | None, _filter("How the request was decoded.")] = None,
    level: Annotated[Level | None, _filter("The rung that tried, or that answered the request.")] = None,
    finish_reason: Annotated[Finish | None, _filter("Why the text ended.")] = None,
    label: Annotated[Label | None, _filter("The attempt's verdict.", case_sensitive=False, metavar="LABEL")] = None,
    shape: Annotated[Shape | None, _filter("The failure's shape.", case_sensitive=False, metavar="SHAPE")] = None,
    result: Annotated[Result | None, _filter("How the request ended.")] = None,
    failures: Annotated[bool, _filter("Attempts with any label but OK.", "--failures")] = False,
) -> View:
    from formwork.app.settings import load_settings
    from formwork.ledger.selection import Selection

    columns = {
        "request_id": request_id,
        "task": task,
        "model": model,
        "schema_version": schema_version,
        "prompt_version": prompt_version,
        "mode": mode,
        "level": level,
        "finish_reason": finish_reason,
        "label": label,
        "shape": shape,
        "result": result,
    }
    equal = {name: str(value) for name, value in columns.items() if value is not None}
    return View(load_settings(config, data_dir=data_dir), Selection(since, until, equal, failures))


def with_view(command: Callable[..., None]) -> Callable[..., None]:
    """Put the shared options in the place of a command's first parameter, as Typer has no option groups."""
    shared = inspect.signature(_view).parameters
    own = list(inspect.signature(command).parameters.values())[1:]

    @functools.wraps(command)
    def run(**options: Any) -> None:
        command(_view(**{name: options.pop(name) for name in shared}), **options)

    run.__signature__ = inspect.Signature([*own, *shared.values()])  # type: ignore[attr-defined]
    run.__annotations__ = _view.__annotations__ | {parameter.name: parameter.annotation for parameter in own}
    return run
