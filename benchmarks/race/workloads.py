"""The kinds of request that are raced."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from random import Random

from benchmarks.cases import Case, read_cases
from benchmarks.race import recipes
from benchmarks.suites.decisions import TOOL_ARGUMENTS
from benchmarks.suites.extraction import CHINESE
from benchmarks.suites.parts import Recipe
from formwork.constraint import Constraint
from formwork.engine.template.conversation import in_plain_format
from formwork.job import Message, Tool, Toolbox

DRAWS = 1000
PROSE_TOKENS = 64
STREAM = {"stream": True, "stream_options": {"include_usage": True}}
# llama.cpp would otherwise sample from a narrower distribution than the rest.
SAMPLING = {"temperature": 0.7, "top_p": 1, "top_k": 0, "min_p": 0}


@dataclass(frozen=True)
class Suite:
    path: Path
    examples: int


@dataclass(frozen=True)
class Workload:
    pool: Callable[[Suite], list[Case]]
    warm_up: int
    cases: int  # the fewest in a heat, unless the command says otherwise
    body: dict = field(default_factory=dict)
    counts_tokens: bool = False  # and not valid results


def _as_given(suite: Suite) -> list[Case]:
    return read_cases(suite.path, suite.examples)


def _without_examples(suite: Suite) -> list[Case]:
    return [_showing_schema(case) for case in read_cases(suite.path, 0)]


def _showing_schema(case: Case) -> Case:
    """With no example to go by, a caller would put the schema in the prompt."""
    first, *rest = case.messages
    instruction, turns = (f"{first['content']}\n", rest) if first["role"] == "system" else ("", case.messages)
    shown = f"{instruction}Answer with one line of JSON that fits this schema: {_json(case.schema)}"
    return replace(case, messages=[{"role": "system", "content": shown}, *turns])


def _drawn(name: str, recipe: Recipe, _: Suite, example: Callable | None = None) -> list[Case]:
    """The prompt holds two examples from the recipe, or one from `example`."""
    random = Random(name)
    examples = dict([example(random)] if example else [recipe.draw(random), recipe.draw(random)])
    turns = [Message("system", recipe.instruction)]
    for text, answer in examples.items():
        turns += [Message("user", text), Message("assistant", _json(answer))]
    prompt, schema = [turn.spelled() for turn in turns], recipe.constraint["schema"]
    return [
        Case(f"{name}-{number}", schema, [*prompt, {"role": "user", "content": text}], answer, recipe.max_tokens)
        for number, (text, answer) in enumerate(recipe.draw(random) for _ in range(DRAWS))
        if text not in examples
    ]


def _new_schemas(_: Suite) -> list[Case]:
    random = Random("new-schemas")
    by_schema = {_json(drawn[-1]): drawn for drawn in (recipes.profile(random) for _ in range(DRAWS))}
    return [
        _showing_schema(Case(f"new-schemas-{number}", schema, [{"role": "user", "content": text}], expected, 192))
        for number, (text, expected, schema) in enumerate(by_schema.values())
    ]


def _tool_calls(suite: Suite) -> list[Case]:
    """Formwork is sent `tools`. A peer is sent the prompt that Formwork makes of them, and the schema of a call.

    That holds for a chat template that knows no tools. With another, the table says that the prompts differ.
    """
    calls = [option["properties"] for option in TOOL_ARGUMENTS.constraint["schema"]["anyOf"]]
    tools = [
        Tool(name, f"{name.replace('_', ' ').capitalize()}.", Constraint.from_schema(call["arguments"]))
        for call in calls
        for name in [call["name"]["const"]]
    ]
    toolbox = Toolbox(tuple(tools), required=True, parallel=False)
    return [
        replace(
            case,
            messages=[turn.spelled() for turn in in_plain_format([Message(**m) for m in case.messages], toolbox)],
            with_tools={"messages": case.messages, **toolbox.spelled()},
        )
        for case in _drawn("tools", TOOL_ARGUMENTS, suite)
    ]


def _prose(_: Suite) -> list[Case]:
    random = Random("prose")
    return [
        Case(f"prose-{number}", None, [{"role": "user", "content": recipes.essay(random)}], max_tokens=PROSE_TOKENS)
        for number in range(DRAWS)
    ]


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


WORKLOADS = {
    "suite": Workload(_as_given, warm_up=14, cases=14),
    "no-examples": Workload(_without_examples, warm_up=7, cases=7),
    "sampled": Workload(_as_given, warm_up=7, cases=7, body=SAMPLING),
    "streaming": Workload(_as_given, warm_up=7, cases=7, body=STREAM),
    "new-schemas": Workload(_new_schemas, warm_up=2, cases=5),
    "nested-arrays": Workload(partial(_drawn, "nested-arrays", recipes.ORDERS), warm_up=2, cases=4),
    "documents": Workload(
        partial(_drawn, "documents", recipes.CONTRACT, example=recipes.short_contract), warm_up=1, cases=3
    ),
    "chinese": Workload(partial(_drawn, "chinese", CHINESE), warm_up=2, cases=6),
    "tools": Workload(_tool_calls, warm_up=3, cases=8),
    "prose": Workload(_prose, warm_up=1, cases=3, body=STREAM, counts_tokens=True),
}
