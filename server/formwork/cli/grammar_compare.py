"""`formwork grammar compare`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from formwork.cli.bench_options import model_option, share_option
from formwork.cli.grammar_options import Config, Grammars, open_registry

_EXIT_CODES = {"passed": 0, "failed": 1, "undecided": 3}  # 2 is a bad option


def _threshold(help: str, **more: Any) -> Any:
    return share_option(help, rich_help_panel="What counts as a regression", **more)


def compare(
    old: Annotated[str, Argument(help="NAME@VERSION, or NAME for the version that is being served.")],
    new: Annotated[str, Argument(help="NAME@VERSION, or just the VERSION.")],
    suite: Annotated[
        str | None, Option(help="Cases as JSON Lines or CSV.", show_default="the grammar's golden cases")
    ] = None,
    limit: Annotated[int | None, Option(min=1, help="Only the first so many cases, for a quick look.")] = None,
    out: Annotated[
        Path | None, Option(help="A new or empty folder, or a comparison to resume.", show_default="in --data-dir")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print the figures and the verdict as JSON.")] = False,
    temperature: Annotated[float, Option(min=0, max=2, help="The temperature of a first attempt.")] = 0,
    concurrency: Annotated[int, Option(min=1, max=1024, help="More is quicker, but blurs the latencies.")] = 1,
    max_failure_rise: Annotated[float, _threshold("In a failure rate.")] = 0.01,
    max_accuracy_drop: Annotated[float, _threshold("In accuracy, over all fields or on one.")] = 0.05,
    max_token_rise: Annotated[float | None, _threshold("In tokens per case.", show_default="any")] = None,
    config: Config = None,
    grammars: Grammars = None,
    data_dir: Annotated[Path | None, Option(help="Where the result is kept for `promote`.")] = None,
    model: Annotated[str | None, model_option("The primary model.")] = None,
    base_url: Annotated[str | None, model_option("An OpenAI-style URL at which --model is served.")] = None,
    fallback_model: Annotated[str | None, model_option("The fallback model.")] = None,
    engine: Annotated[str | None, model_option("auto, embedded or vllm.")] = None,
    dtype: Annotated[str | None, model_option("auto, float32, bfloat16, float16 or int8.")] = None,
) -> None:
    """Run two versions on the same cases, on the primary and the fallback. Exits with 0 if the new one passes."""
    from formwork.bench.gate import Thresholds
    from formwork.cli.bench_compare import Terms, compare_versions
    from formwork.cli.bench_compare_terminal import print_comparison

    flags = {"model": model, "base_url": base_url, "fallback_model": fallback_model, "engine": engine, "dtype": dtype}
    settings, registry = open_registry(config, grammars, data_dir, **flags)
    thresholds = Thresholds(max_failure_rise, max_accuracy_drop, max_token_rise)
    summary = compare_versions(
        settings, registry, old, new, Terms(thresholds, suite, limit, temperature, concurrency, out)
    )
    if as_json:
        typer.echo(json.dumps(summary, indent=2))
    else:
        print_comparison(summary)
    raise typer.Exit(_EXIT_CODES[summary["verdict"]])
