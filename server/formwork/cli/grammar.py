"""`formwork grammar`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from formwork.cli import grammar_compare, grammar_diff, grammar_files, grammar_lint, grammar_rollout

app = typer.Typer(help="Work with schemas and grammars.", no_args_is_help=True)
app.command()(grammar_lint.lint)
app.command()(grammar_diff.diff)
app.command()(grammar_compare.compare)
app.command()(grammar_rollout.promote)
app.command()(grammar_rollout.rollback)
app.command()(grammar_rollout.status)
app.command()(grammar_rollout.amend)
app.command("list")(grammar_files.list_grammars)
app.command()(grammar_files.export)


@app.command()
def replay(
    cases: Annotated[Path, typer.Argument(help="JSON lines of {id, schema, tests: [{data, valid}]}; may be .xz.")],
    model: Annotated[str, typer.Option(help="Whose tokenizer to use. No weights are loaded.")] = (
        "HuggingFaceTB/SmolLM2-1.7B-Instruct"
    ),
    as_json: Annotated[bool, typer.Option("--json", help="Print a line of JSON for each case.")] = False,
) -> None:
    """Feed instances to the guide token by token, and show which it admits."""
    from formwork.engine.checkpoint import Checkpoint
    from formwork.engine.settings import ModelSettings
    from formwork.guide import replay as replaying
    from formwork.guide.factory import GuideFactory

    loaded = list(replaying.read_cases(cases))
    factory = GuideFactory(Checkpoint.load(ModelSettings(model=model)).vocabulary)
    right = 0
    for case in loaded:
        result = replaying.replay(case, factory)
        surprise = _surprise(case, result)
        right += not surprise
        if as_json:
            typer.echo(json.dumps(result))
        elif surprise or any("valid" not in test for test in case["tests"]):
            typer.echo(f"{case['id']}: {surprise or _admissions(result['admitted'])}")
    if not as_json:
        typer.echo(f"{right} of {len(loaded)} schemas are enforced and agree with every `valid` label.")


def _admissions(admitted: list[bool]) -> str:
    return ", ".join("admitted" if verdict else "blocked" for verdict in admitted)


def _surprise(case: dict[str, Any], result: dict[str, Any]) -> str:
    if "refused" in result:
        return f"refused: {result['refused']}"
    return "; ".join(
        f"test {index} is labelled {'invalid but admitted' if admitted else 'valid but blocked'}"
        for index, (test, admitted) in enumerate(zip(case["tests"], result["admitted"], strict=True))
        if test.get("valid", admitted) != admitted
    )
