"""How every `formwork grammar` command finds its settings and its registry."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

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

    settings = load_settings(config, grammars=grammars, data_dir=data_dir, **flags)
    return settings, Registry.open(settings.grammars)
