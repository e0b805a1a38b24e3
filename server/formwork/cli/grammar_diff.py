"""`formwork grammar diff`."""

import json
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from formwork.cli.grammar_options import Config, DataDir, Grammars, open_registry, stable_labels

if TYPE_CHECKING:
    from formwork.grammars.diff import Direction
    from formwork.grammars.version import Version

EXIT_CODES = {False: 0, True: 1, None: 3}
MAX_WITNESS = 2000  # characters on a terminal
Side = Annotated[str, typer.Argument(help="name@version, a version's file, or a JSON Schema file.", show_default=False)]


def diff(
    old: Side,
    new: Side,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
    check: Annotated[bool, typer.Option("--check", help="Exit with 1 if breaking, and 3 if undecided.")] = False,
    grammars: Grammars = None,
    config: Config = None,
    data_dir: DataDir = None,
) -> None:
    """Say what changed from OLD to NEW, and whether NEW can produce an answer that a reader of OLD rejects."""
    from formwork.grammars.diff import diff_constraints, diff_versions
    from formwork.grammars.standalone import load_file, names_file

    def load(side: str, is_new: bool) -> "tuple[Version, bool]":
        if names_file(side):
            return load_file(Path(side))
        settings, registry = opened()
        label = None if "@" in side else stable_labels(settings).get(side)
        version = registry.recall(f"{side}@{label}" if label else side)
        if is_new and (problem := registry.problem_of(version)):  # or `--check` would pass an edit that it never saw
            raise problem
        return version, False

    opened = cache(lambda: open_registry(config, grammars, data_dir))
    (before, was_bare), (after, is_bare) = load(old, is_new=False), load(new, is_new=True)
    result = (
        diff_constraints(before.constraint, after.constraint) if was_bare or is_bare else diff_versions(before, after)
    )
    if as_json:
        typer.echo(json.dumps(result.as_json(), ensure_ascii=False))
    else:
        lines = ["Changes:", *(f"  {change}" for change in result.changes)] if result.changes else ["No changes."]
        typer.echo("\n".join([*lines, "", result.summary, *_proof(result), "", *_reverse(result.reverse)]))
    raise typer.Exit(EXIT_CODES[result.breaking] if check else 0)


def _reverse(direction: "Direction") -> list[str]:
    verdict = {
        True: "the old version can produce an answer that the new one rejects",
        False: "the new version accepts every answer that the old one can produce",
        None: "undecided",
    }[direction.breaking]
    return [f"The other direction: {verdict}.", *_proof(direction)]


def _proof(direction: "Direction") -> list[str]:
    if not direction.breaking:
        return []
    text = json.dumps(direction.witness, ensure_ascii=False)
    if len(text) > MAX_WITNESS:
        text = f"{text[:MAX_WITNESS]}… ({len(text):,} characters; --json prints them all)"
    return [f"  Witness: {text}", f"  {direction.reason}"]
