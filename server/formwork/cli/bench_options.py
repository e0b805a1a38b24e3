"""Options that the benchmark's commands share."""

from typing import Any

from typer import BadParameter, Option


def parse_share(text: str | float) -> float:
    """`15%` or `0.15`. A bare 15 is refused, since a bare 1 could mean either."""
    written = str(text).strip()
    try:
        share = float(written.removesuffix("%")) / (100 if written.endswith("%") else 1)
    except ValueError:
        share = -1
    if not 0 <= share <= 1:
        raise BadParameter(f"{written!r} is not a share such as 15% or 0.15")
    return share


def share_option(help: str, **more: Any) -> Any:
    return Option(help=help, parser=parse_share, metavar="SHARE", **more)


def model_option(help: str) -> Any:
    return Option(help=help, rich_help_panel="How the model is run, as for `serve`")
