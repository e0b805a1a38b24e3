"""How every `formwork grammar` command finds its settings and its registry."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option, echo

from formwork.errors import LedgerUnavailableError, StartupError

if TYPE_CHECKING:
    from formwork.app.settings import Settings
    from formwork.grammars.registry import Registry

Config = Annotated[Path | None, Option(help="The settings file.", show_default="formwork.toml, if it exists")]
Grammars = Annotated[
    Path | None, Option(help="The folder of grammars.", show_default="./grammars, or else the bundled ones")
]
DataDir = Annotated[Path | None, Option(help="Where the ledger is kept.")]


def open_registry(
    config: Path | None, grammars: Path | None, data_dir: Path | None = None, **flags: object
) -> "tuple[Settings, Registry]":
    """`flags` are further settings, as `formwork serve` takes them."""
    from formwork.app.settings import load_settings
    from formwork.grammars.registry import Registry
    from formwork.ladder.rollout.releases import open_releases

    settings = load_settings(config, grammars=grammars, data_dir=data_dir, **flags)
    registry = Registry.open(settings.grammars)
    try:
        # Where nothing has been served there is no ledger, as in CI.
        with suppress(StartupError), open_releases(settings.ledger, settings.data_dir, create=False) as releases:
            registry.remember(releases.served())
    except LedgerUnavailableError as error:
        echo(f"Edits to versions that have been served will go unnoticed. {error}", err=True)
    return settings, registry


def stable_labels(settings: "Settings") -> dict[str, str]:
    """By name, the version that a request gets, or most of them during a rollout."""
    from formwork.ladder.rollout.releases import open_releases

    with suppress(StartupError), open_releases(settings.ledger, settings.data_dir, create=False) as releases:
        return {name: release.stable for name, release in releases.current().items()}
    return {}
