"""From one row of a suite to a case that is known to be sound."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, StrictBool, ValidationError

from formwork.bench.case import Case, Example, text_of
from formwork.bench.errors import SuiteError
from formwork.bench.suite.cells import expected_in
from formwork.bench.suite.grammars import Grammars, check_fields, under
from formwork.bench.suite.sources import Row, Source, parse_json, read_text
from formwork.constraint import Constraint, Kind
from formwork.grammars.golden import Golden
from formwork.job import Message
from formwork.verdict.formats import mismatch
from formwork.verdict.judge import Judge
from formwork.verdict.schema import validator_for

_KINDS: dict[str, Kind] = {kind.removeprefix("json_"): kind for kind in get_args(Kind)}
_CONSTRAINTS = (*_KINDS, "grammar")


class _Example(BaseModel):
    input: str
    expected: Any


class _Entry(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: str
    task: str
    definition: dict[str, Any] | StrictBool | None = Field(None, alias="schema")
    regex: str | None = None
    choice: list[str] | None = None
    lark: str | None = None
    gbnf: str | None = None
    files: list[str] | Literal[True] | None = None
    grammar: str | None = None
    versions: dict[str, Any] = {}
    instruction: str = ""
    examples: list[_Example] = []
    input: str | None = None
    messages: tuple[Message, ...] = ()
    expected: Any = None
    max_tokens: PositiveInt | None = None
    show_schema: bool = True


def constraint_in_file(path: Path) -> Row:
    """As a default for cases. The suffix gives the kind."""
    text, kind = read_text(path), path.suffix.lower().removeprefix(".")
    if kind == "json":
        return {"schema": parse_json(text, str(path))}
    if kind not in ("lark", "gbnf", "regex"):
        raise SuiteError(f"{path} must end in .json, .lark, .gbnf or .regex, to say what it holds.")
    return {kind: text.rstrip("\n")}


def case_of(source: Source, defaults: Mapping[str, Any], grammars: Grammars) -> Case:
    row = source.read()
    row = _from_ledger(row) if "request_key" in row else row
    row = {name: value for name, value in row.items() if value is not None}
    if grammars.imposed:
        row = _unconstrained(row) | {"grammar": grammars.imposed.id}
    inherited = _unconstrained(defaults) if row.keys() & _CONSTRAINTS else defaults
    entry = _entry({"id": source.id, "task": source.task, **inherited, **row})
    _check_one_constraint(entry)
    version = None if entry.grammar is None else grammars.version(entry.grammar)
    constraint = version.constraint if version else _constraint(entry)
    conversation = entry.messages if entry.input is None else (*entry.messages, Message("user", entry.input))
    if not conversation:
        raise SuiteError("the case needs an `input`, or `messages`")
    elsewhere = grammars.fields_of_others(version) if version else set()
    expected = expected_in(row, constraint, elsewhere) if source.is_cells else entry.expected
    examples = tuple(Example(example.input, text_of(example.expected, constraint)) for example in entry.examples)
    case = Case(
        entry.id, entry.task, constraint, conversation, entry.instruction, examples,
        max_tokens=entry.max_tokens, show_schema=entry.show_schema,
    )  # fmt: skip
    if version:
        check_fields(expected, version, elsewhere)
        golden = Golden(id=entry.id, messages=conversation, expected=expected, versions=entry.versions)
        return under(version, case, golden)
    case = replace(case, expected=None if expected is None else text_of(expected, constraint))
    _check_answers(case)
    return case


def _unconstrained(row: Mapping[str, Any]) -> Row:
    return {name: value for name, value in row.items() if name not in _CONSTRAINTS}


def _from_ledger(row: Row) -> Row:
    match row.get("prompt"):
        case None:
            raise SuiteError("the ledger kept no prompt for this request; set `keep_prompts = true` under [ledger]")
        case {"raw": True} | {"tools": dict() | list()}:
            raise SuiteError("the request had tools or no chat template, and a case cannot")
        case {"constraint": {"kind": str(kind), "source": str(source)}} as prompt:
            value = parse_json(source, "the constraint") if kind in ("json_schema", "choice", "files") else source
            # The messages are the caller's own, so the grammar has to put its prompt before them again.
            constraint = {"grammar": row["grammar"]} if row.get("grammar") else {kind.removeprefix("json_"): value}
            return constraint | {
                **{name: prompt.get(name) for name in ("messages", "max_tokens", "show_schema")},
                "id": row.get("request_id"),
                "task": row.get("task"),
                "expected": row.get("expected"),
            }
    raise SuiteError("the request had no constraint")


def _entry(row: Row) -> _Entry:
    try:
        return _Entry.model_validate(row)
    except ValidationError as error:
        problem = error.errors()[0]
        steps = [str(step) for step in problem["loc"] if "[" not in str(step)]  # not the names of a union's types
        raise SuiteError(f"`{'.'.join(steps)}`: {problem['msg']}") from None


def _given(entry: _Entry) -> Row:
    values = entry.model_dump(by_alias=True, exclude={"examples", "messages", "expected", "versions"})
    return {name: values[name] for name in _CONSTRAINTS if values[name] is not None}


def _check_one_constraint(entry: _Entry) -> None:
    if len(_given(entry)) != 1:
        wanted = ", ".join(f"`{name}`" for name in _CONSTRAINTS)
        raise SuiteError(f"the case needs exactly one of {wanted}, or else --schema or --grammar")


def _constraint(entry: _Entry) -> Constraint:
    [(name, value)] = _given(entry).items()
    kind = _KINDS[name]
    if kind == "json_schema":
        constraint = Constraint.from_schema(value)
        validator_for(constraint)
        return constraint
    source = value if isinstance(value, str) else json.dumps([] if value is True else value, ensure_ascii=False)
    constraint = Constraint(kind, source)
    mismatch(constraint, "")  # which raises if the constraint is itself at fault
    return constraint


def _check_answers(case: Case) -> None:
    """No arm could match an answer that breaks the constraint, and as an example it would teach a failure."""
    answers = [(f"example {number}", each.input, each.answer) for number, each in enumerate(case.examples, 1)]
    for what, question, text in [*answers, ("`expected`", case.input, case.expected)]:
        if text is not None and (verdict := Judge(case.constraint, question).as_it_stands(text)).passed is None:
            raise SuiteError(f"{what} does not fit the case's constraint. {verdict.detail}")
