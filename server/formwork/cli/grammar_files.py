"""`formwork grammar list` and `export`."""

import json
import pkgutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from formwork.cli.grammar_options import Config, DataDir, Grammars, open_registry
from formwork.cli.ledger_output import printable
from formwork.errors import FormworkError

if TYPE_CHECKING:
    from formwork.grammars.registry import Registry
    from formwork.grammars.version import Version


def list_grammars(
    name: Annotated[str | None, typer.Argument(help="Only this grammar.")] = None,
    config: Config = None,
    grammars: Grammars = None,
    data_dir: DataDir = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a line of JSON for each version.")] = False,
) -> None:
    """Show each grammar's versions. Exits with 1 if a file is broken, or was edited after it was served."""
    _, registry = open_registry(config, grammars, data_dir)
    rows = [
        _row(version, registry)
        for each in ([name] if name else registry.names())
        for version in registry.versions(each)
    ]
    if as_json:
        for row in rows:
            typer.echo(json.dumps(row, ensure_ascii=False))
    else:
        _print_table(rows, registry.folder)
    problems = registry.problems(name)
    for problem in problems:
        typer.echo(printable(str(problem)), err=True)
    raise typer.Exit(bool(problems))


def export(
    model: Annotated[str, typer.Argument(help="A pydantic model, as `package.module:Class`. The module is imported.")],
) -> None:
    """Print a pydantic model's JSON Schema, to be saved beside a version."""
    from pydantic import PydanticUserError, TypeAdapter

    sys.path.insert(0, "")
    try:
        if ":" not in model:
            raise ValueError("name it as `package.module:Class`")
        schema = TypeAdapter(pkgutil.resolve_name(model)).json_schema()
    except (ImportError, AttributeError, ValueError, PydanticUserError) as error:
        raise FormworkError(f"Cannot export {model}: {error}") from None
    typer.echo(json.dumps(schema, ensure_ascii=False, indent=2))


def _row(version: "Version", registry: "Registry") -> dict[str, Any]:
    return {
        "name": version.name,
        "version": version.label,
        "kind": version.constraint.kind,
        "hash": version.hash,
        "served": registry.is_held(version),
        "model": version.definition.model,
        "description": version.definition.description,
    }


def _print_table(rows: list[dict[str, Any]], folder: Path) -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    if not rows:
        typer.echo(f"There are no grammars in {folder}. A version is a file such as {folder / 'ticket' / 'v1.yaml'}.")
        return
    table = Table(
        *(Column(head, no_wrap=True) for head in ("version", "hash", "served")),
        Column("description", overflow="fold"),
        box=None,
    )
    for row in rows:
        about = row["description"] + (f" Pinned to {row['model']}." if row["model"] else "")
        cells = (f"{row['name']}@{row['version']}", row["hash"], "yes" if row["served"] else "", about.strip())
        table.add_row(*(Text(printable(cell)) for cell in cells))
    Console().print(table)
