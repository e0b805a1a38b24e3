"""`formwork grammar promote`, `rollback`, `amend` and `status`."""

import json
import math
import time
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from formwork.cli.grammar_options import Config, DataDir, Grammars, open_registry
from formwork.cli.ledger_output import printable
from formwork.errors import FormworkError

if TYPE_CHECKING:
    from formwork.grammars.registry import Registry

FIRST_SHARE = 0.1
_SETTLE_SYNCS = 4

Reason = Annotated[str, Option(help="A note for the history.")]


def parse_share(text: str) -> float:
    try:
        share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        share = math.nan
    if not 0 < share <= 1:
        raise typer.BadParameter(f"{text!r} is not a share of traffic, such as 25% or 0.25")
    return share


def _as_served(help: str) -> object:
    return Option(help=help, rich_help_panel="As given to serve and compare")


def promote(
    version: Annotated[str, Argument(metavar="NAME@VERSION", help="The version to send traffic to.")],
    share: Annotated[
        float | None, Option(parser=parse_share, metavar="SHARE", help="Such as 25% or 0.25.", show_default="10%")
    ] = None,
    everything: Annotated[bool, Option("--all", help="Send it all traffic, which ends the watch.")] = False,
    force: Annotated[bool, Option("--force", help="Go ahead whatever lint, diff, compare and the floor say.")] = False,
    expect: Annotated[
        list[str] | None,
        Option(metavar="SIGNAL", help="A change that is meant: a field's pointer, or a signal such as lower-levels."),
    ] = None,
    reason: Reason = "",
    config: Config = None,
    grammars: Grammars = None,
    data_dir: DataDir = None,
    model: Annotated[str | None, _as_served("The primary model.")] = None,
    base_url: Annotated[str | None, _as_served("The primary's URL, if it is remote.")] = None,
    fallback_model: Annotated[str | None, _as_served("The fallback model.")] = None,
) -> None:
    """Send a share of a grammar's traffic to another version, and watch it."""
    from formwork.app.promotion import Promotion
    from formwork.ladder.rollout.releases import open_releases

    if everything and share is not None:
        raise typer.BadParameter("give --share or --all, and not both")
    models = {"model": model, "base_url": base_url, "fallback_model": fallback_model}
    settings, registry = open_registry(config, grammars, data_dir, **models)
    _require_label(version, registry)
    with open_releases(settings.ledger, settings.data_dir) as releases:
        promotion = Promotion(settings, registry, releases, version)
        release = promotion.make(1.0 if everything else share or FIRST_SHARE, expect or (), force, reason)
        for obstacle in promotion.overridden:
            typer.echo(printable(f"Forced past: {obstacle}"), err=True)
        _announce(f"{release.grammar}: {release}", releases.name)
        for caution in promotion.cautions():
            typer.echo(caution, err=True)


def rollback(
    grammar: Annotated[str, Argument(metavar="NAME[@VERSION]", help="The grammar, or the version to withdraw.")],
    reason: Reason = "",
    config: Config = None,
    grammars: Grammars = None,
    data_dir: DataDir = None,
) -> None:
    """Withdraw the version that was promoted last, on every server."""
    from formwork.app.settings import load_settings
    from formwork.ladder.rollout.releases import open_releases

    settings = load_settings(config, grammars=grammars, data_dir=data_dir)  # no grammar file can stand in its way
    name, _, version = grammar.partition("@")
    with open_releases(settings.ledger, settings.data_dir, create=False) as releases:
        _announce(f"{name}: {releases.roll_back(name, version or None, reason)}", releases.name)


def amend(
    version: Annotated[str, Argument(metavar="NAME@VERSION", help="A version that was edited after it was served.")],
    config: Config = None,
    grammars: Grammars = None,
    data_dir: DataDir = None,
) -> None:
    """Serve a draft as its file now stands. A version that has been part of a rollout is no draft."""
    from formwork.app.settings import load_settings
    from formwork.grammars.registry import Registry
    from formwork.ladder.rollout.releases import Served, open_releases

    settings = load_settings(config, grammars=grammars, data_dir=data_dir)
    registry = Registry.open(settings.grammars)  # the files alone
    _require_label(version, registry)
    draft = registry.get(version)
    with open_releases(settings.ledger, settings.data_dir, create=False) as releases:
        if not releases.amend(Served(draft.id, draft.hash, draft.content)):
            raise FormworkError(f"No server that uses {releases.name} has served {draft.id}, so edits to it just work.")
        _announce(f"{draft.id} is served as {draft.source.path} has it", releases.name)


def status(
    name: Annotated[str | None, Argument(help="One grammar, with its history and evidence.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    config: Config = None,
    grammars: Grammars = None,
    data_dir: DataDir = None,
) -> None:
    """Which versions serve, how that came about, and what the watch has seen."""
    from formwork.app.settings import load_settings
    from formwork.cli.rollout_tables import print_releases, print_rollout
    from formwork.ladder.rollout.releases import open_releases

    settings = load_settings(config, grammars=grammars, data_dir=data_dir)
    with open_releases(settings.ledger, settings.data_dir, create=False) as releases:
        shown = releases.known_history(name) if name else list(releases.current().values())
        trial = next((release for release in reversed(shown) if name and release.candidate), None)
        evidence = releases.evidence(trial) if trial else None
    if as_json:
        listed = [{key: value for key, value in vars(release).items() if key != "plan"} for release in shown]
        watched = trial and evidence and {"release": trial.number, **asdict(evidence)}
        typer.echo(json.dumps({"releases": listed, "evidence": watched}, indent=2, default=lambda at: at.isoformat()))
    elif name:
        print_rollout(shown, trial, evidence)
    else:
        print_releases(shown)


def _require_label(reference: str, registry: "Registry") -> None:
    if "@" not in reference:
        known = ", ".join(f"{reference}@{label}" for label in registry.labels(reference))
        raise FormworkError(f"Name the version: {known}.")


def _announce(change: str, ledger: str) -> None:
    """After every server has had time to look, so that the next request already finds the change."""
    from formwork.ladder.rollout.rollouts import SYNC_EVERY_S

    time.sleep(_SETTLE_SYNCS * SYNC_EVERY_S)
    typer.echo(printable(f"{change}, on every server that uses {ledger}."))
