"""`formwork grammar lint`."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from formwork.cli.grammar_options import Config, DataDir, Grammars, open_registry
from formwork.errors import GrammarFileError, RequestError

if TYPE_CHECKING:
    from formwork.grammars.lint import Finding
    from formwork.grammars.registry import Registry


def lint(
    targets: Annotated[
        list[str] | None,
        typer.Argument(help="Each a name, name@version, a version's file or a JSON Schema file.", show_default="all"),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the findings as JSON.")] = False,
    strict: Annotated[bool, typer.Option("--strict", help="Fail on advice too.")] = False,
    grammars: Grammars = None,
    config: Config = None,
    data_dir: DataDir = None,
) -> None:
    """Check grammars for stale prompts, invalid examples and schemas that models get wrong. Exits with 1 on an error."""
    from formwork.grammars.standalone import names_file

    registry = cache(lambda: open_registry(config, grammars, data_dir)[1])
    if not (targets := targets or registry().names()):
        raise RequestError(f"There are no grammars in {registry().folder}.")
    reports = (_of_file(Path(each)) if names_file(each) else _of_grammar(each, registry()) for each in targets)
    findings = list(dict.fromkeys(finding for report in reports for finding in report))
    errors = sum(finding.is_error for finding in findings)
    passed = not (findings if strict else errors)
    if as_json:
        typer.echo(json.dumps({"passed": passed, "findings": list(map(asdict, findings))}, ensure_ascii=False))
    else:
        typer.echo("\n".join([*map(str, findings), f"Errors: {errors}. Advice: {len(findings) - errors}."]))
    raise typer.Exit(0 if passed else 1)


def _of_file(path: Path) -> "list[Finding]":
    from formwork.grammars.golden import load_cases
    from formwork.grammars.lint import broken_file, lint_schema, lint_version
    from formwork.grammars.standalone import load_file

    try:
        version, is_bare = load_file(path)
        return (
            lint_schema(version) if is_bare else lint_version(version, load_cases(path.parent, path.parent.resolve()))
        )
    except GrammarFileError as error:
        return [broken_file(error)]


def _of_grammar(reference: str, registry: "Registry") -> "Iterator[Finding]":
    from formwork.grammars.lint import broken_file, lint_version

    name, at, label = reference.partition("@")
    try:
        versions = [registry.get(reference)] if at else registry.versions(name)
        problems = [each for each in registry.problems(name) if not at or Path(each.place).stem == label]
        yield from map(broken_file, problems)
        cases = registry.cases(name)
    except GrammarFileError as error:
        yield broken_file(error)
        return
    for version in versions:
        yield from lint_version(version, cases)
