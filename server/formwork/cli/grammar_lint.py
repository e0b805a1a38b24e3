"""`formwork grammar lint`."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from formwork.cli.grammar_options import Config, DataDir, Grammars, open_registry
from formwork.errors import GrammarFileError, RequestError

if TYPE_CHECKING:
    from formwork.grammars.golden import Golden
    from formwork.grammars.lint import Finding
    from formwork.grammars.registry import Registry
    from formwork.grammars.version import Version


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
    """Check grammars for stale prompts, invalid examples and awkward schemas. Exits with 1 on an error."""
    from formwork.grammars.lint import broken_file
    from formwork.grammars.standalone import names_file

    registry = cache(lambda: open_registry(config, grammars, data_dir)[1])
    broken = [] if targets else registry().problems()  # with those that belong to no grammar
    if not (targets := targets or registry().names()) and not broken:
        raise RequestError(f"There are no grammars in {registry().folder}.")
    reports = (_of_file(Path(each)) if names_file(each) else _of_grammar(each, registry()) for each in targets)
    findings = list(dict.fromkeys(chain(map(broken_file, broken), *reports)))
    errors = sum(finding.is_error for finding in findings)
    passed = not (findings if strict else errors)
    if as_json:
        typer.echo(json.dumps({"passed": passed, "findings": list(map(asdict, findings))}, ensure_ascii=False))
    else:
        typer.echo("\n".join([*map(str, findings), f"Errors: {errors}. Advice: {len(findings) - errors}."]))
    raise typer.Exit(0 if passed else 1)


def _of_file(path: Path) -> "Iterator[Finding]":
    from formwork.grammars.golden import load_cases
    from formwork.grammars.lint import broken_file, lint_schema
    from formwork.grammars.standalone import load_file

    try:
        version, is_bare = load_file(path)
    except GrammarFileError as error:
        yield broken_file(error)
        return
    cases = partial(load_cases, path.parent, path.parent.resolve())
    yield from lint_schema(version) if is_bare else _of_versions([version], cases)


def _of_grammar(reference: str, registry: "Registry") -> "Iterator[Finding]":
    from formwork.grammars.lint import broken_file

    name, at, _ = reference.partition("@")
    try:
        versions = [registry.get(reference)] if at else registry.versions(name)
    except GrammarFileError as error:
        yield broken_file(error)
        return
    yield from map(broken_file, filter(None, map(registry.problem_of, versions) if at else registry.problems(name)))
    yield from _of_versions(versions, partial(registry.cases, name))


def _of_versions(versions: "list[Version]", read_cases: "Callable[[], Sequence[Golden]]") -> "Iterator[Finding]":
    from formwork.grammars.lint import broken_file, lint_version

    try:
        cases = read_cases()
    except GrammarFileError as error:
        cases = None
        yield broken_file(error)
    for version in versions:
        yield from lint_version(version, cases)
