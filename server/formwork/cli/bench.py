"""`formwork bench`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args

from typer import Argument, BadParameter, Option

from formwork.ask import Mode
from formwork.cli.bench_options import model_option

T = TypeVar("T")


def _sweep(help: str, default: str) -> Any:
    return Option(help=help, show_default=default, rich_help_panel="Sweeps (repeat the option, or use commas)")


def _suite(help: str, *names: str) -> Any:
    return Option(*names, help=help, rich_help_panel="For suites of your own")


def bench(
    suite: Annotated[
        str, Argument(help="JSON Lines, CSV, a folder of schemas, a bundled suite's name, or `bundled` for them all.")
    ],
    out: Annotated[Path, Option(help="A new or empty folder, or a run to resume.")],
    arms: Annotated[
        str | None, Option(help="Some of free,fast-fail,repair,outlines,guided.", show_default="all")
    ] = None,
    limit: Annotated[int | None, Option(min=1, help="Take only the first so many cases.")] = None,
    repeats: Annotated[int, Option(min=1, help="Runs of each arm, with different seeds.")] = 1,
    seed: Annotated[int, Option(help="From which each case's seed is derived.")] = 0,
    concurrency: Annotated[int, Option(min=1, max=1024, help="Requests in flight at once.")] = 16,
    timing: Annotated[bool, Option(help="Without it the arms overlap, which is quicker but gives no speeds.")] = True,
    false_kills: Annotated[bool, Option(help="Run aborted attempts again to their end, outside the accounts.")] = True,
    thinking: Annotated[
        bool | None, Option(help="Whether a reasoning model thinks, in every arm.", show_default="off, where possible")
    ] = None,
    model: Annotated[list[str] | None, _sweep("A model on the hub, in a folder, or at --base-url.", "serve's")] = None,
    temperature: Annotated[list[str] | None, _sweep("The temperature of a first attempt.", "0")] = None,
    examples: Annotated[list[str] | None, _sweep("How many of a case's examples go into the prompt.", "all")] = None,
    max_tokens: Annotated[list[str] | None, _sweep("The token budget.", "the case's own, or 1024")] = None,
    schema: Annotated[Path | None, _suite("A JSON Schema, for cases that have no constraint.")] = None,
    grammar: Annotated[str | None, _suite("Likewise, NAME or NAME@VERSION, or a .lark, .gbnf or .regex file.")] = None,
    grammars: Annotated[Path | None, _suite("The folder in which grammars are looked up by name.")] = None,
    instruction: Annotated[str | None, _suite("The system prompt, for cases that have none.")] = None,
    skip_invalid: Annotated[bool, _suite("Leave out unsound cases, and do not stop.", "--skip-invalid")] = False,
    config: Annotated[Path | None, model_option("The settings file, whose ladder settings apply too.")] = None,
    base_url: Annotated[str | None, model_option("An OpenAI-style URL at which --model is served.")] = None,
    api_key_env: Annotated[str | None, model_option("The variable that holds the key for --base-url.")] = None,
    dialect: Annotated[str | None, model_option("How --base-url takes a constraint.")] = None,
    engine: Annotated[str | None, model_option("auto, embedded or vllm.")] = None,
    dtype: Annotated[str | None, model_option("auto, float32, bfloat16, float16 or int8.")] = None,
) -> None:
    """Measure what constrained decoding saves on a model and a suite, and whether the answers are as good."""
    if schema and grammar:
        raise BadParameter("give --schema or --grammar, not both")
    chosen = _values([arms] if arms is not None else None, "--arms", _arm, ())
    sweeps: dict[str, Any] = {
        "temperatures": _values(temperature, "--temperature", _temperature, (0.0,)),
        "examples": _values(examples, "--examples", _count, (None,)),
        "max_tokens": _values(max_tokens, "--max-tokens", _budget, (None,)),
    }

    from formwork.app.settings import load_settings
    from formwork.bench.plan import ARMS, Plan
    from formwork.cli.bench_run import conduct, constraint_default, grammars_of, read_cases, thinking_default

    remote = {name: value for name, value in {"api_key_env": api_key_env, "dialect": dialect}.items() if value}
    flags = {"base_url": base_url, "engine": engine, "dtype": dtype, "primary": remote, "grammars": grammars}
    settings = [load_settings(config, model=name, **flags) for name in _values(model, "--model", str, (None,))]
    plan = Plan(
        models=tuple(each.primary.model for each in settings),
        arms=tuple(arm for arm in ARMS if arm in (chosen or ARMS)),
        repeats=repeats,
        seed=seed,
        concurrency=concurrency,
        timed=timing,
        false_kills=false_kills,
        thinking=thinking_default(settings[0].primary) if thinking is None else thinking,
        ladder=settings[0].ladder,
        **sweeps,
    )
    registry = grammars_of(settings[0])
    defaults = constraint_default(schema, grammar, registry) | {"instruction": instruction or ""}
    cases = read_cases(suite, defaults, skip_invalid, registry)[:limit]
    conduct(suite, cases, plan, [each.primary for each in settings], out)


def _values(
    given: list[str] | None, option: str, parse: Callable[[str], T], default: tuple[T | None, ...]
) -> tuple[T | None, ...]:
    if not given:
        return default
    try:
        return tuple(dict.fromkeys(parse(part.strip()) for text in given for part in text.split(",")))
    except ValueError as error:
        raise BadParameter(str(error), param_hint=option) from None


def _arm(text: str) -> str:
    if text not in get_args(Mode):
        raise ValueError(f"{text!r} is not one of {', '.join(get_args(Mode))}")
    return text


def _temperature(text: str) -> float:
    if not 0 <= (value := float(text)) <= 2:
        raise ValueError(f"{text} is not between 0 and 2")
    return value


def _count(text: str) -> int:
    if not text.isdecimal():
        raise ValueError(f"{text!r} is not a whole number")
    return int(text)


def _budget(text: str) -> int:
    if not (tokens := _count(text)):
        raise ValueError("a budget is at least 1 token")
    return tokens
