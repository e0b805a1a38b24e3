"""Whatever a model writes gets a verdict, and what passes is valid by another validator."""

import json
from contextlib import suppress

import jsonschema
from hypothesis import example, given
from hypothesis import strategies as st
from pydantic import ValidationError

from formwork.constraint import Constraint
from formwork.job import Tool, Toolbox
from formwork.outcome import Label
from formwork.parts import ToolCall
from formwork.verdict import strict
from formwork.verdict.guesses import ValueRepair
from formwork.verdict.judge import Judge
from formwork.verdict.opening import OpeningWatch
from formwork.verdict.rules import Rule
from formwork.verdict.tools import CallsJudge
from tests.fuzzing import fuzzed, json_values, soup

MARKS = [*'{}[]",:\\\n -0e.', '"a"', '{"a": ', "null", "```", "```json\n", "<think>", "</think>", "Sure, ", "FILE: a\n"]
EXTREMES = ["\ud800", r"\ud800", "NaN", "1e999", "1e-99999999999", "9" * 5000, "[" * 128, "]" * 128, "[" * 3000]
NOISE = soup(*MARKS, *EXTREMES, longest=5)
VALUES = json_values(soup(*MARKS, "$1,200", "é", longest=3))
DOCUMENTS = st.builds(json.dumps, VALUES, indent=st.sampled_from([None, 2]), ensure_ascii=st.booleans())
SCHEMAS = st.sampled_from(
    [{}, {"type": "object"}, {"type": "array", "uniqueItems": True}, {"additionalProperties": {"type": "integer"}}]
).map(Constraint.from_schema)
CONSTRAINTS = SCHEMAS | st.sampled_from(
    [Constraint("files", "[]"), Constraint("regex", "[^a]*"), Constraint("gbnf", 'root ::= "[" root* "]"')]
)
REPAIRS = (ValueRepair(pointer="/*", number_from_text=True, default_for_null=0),)
RULES = soup(
    *("value", "input", "value.a", "value[0]", "size(", "int(", "string(", "has(", ".matches(", ".all(x, ", "x"),
    *(*"()[]{}+-*/%<!?:,", " == ", " in ", " && ", "0", "1.5", "1u", "9223372036854775807", "'a'", "'('", "null"),
    longest=6,
)


@st.composite
def answers(draw):
    """A document with noise around it and in it."""
    document = draw(DOCUMENTS)
    start = draw(st.integers(0, len(document)))
    damaged = document[:start] + draw(NOISE) + document[start + draw(st.integers(0, 3)) :]
    return draw(NOISE) + draw(st.sampled_from([document, damaged])) + draw(NOISE)


@fuzzed
@given(CONSTRAINTS, answers() | DOCUMENTS)
def test_what_a_repair_passes_is_valid_as_it_stands(constraint, text):
    verdict = Judge(constraint, repairs=REPAIRS).verdict(text, repair=True)
    if verdict.passed is None:
        assert verdict.label is not Label.OK and verdict.detail.encode()
    else:
        assert Judge(constraint).as_it_stands(verdict.passed).label is Label.OK
        if constraint.is_json:
            jsonschema.Draft202012Validator(constraint.schema).validate(json.loads(verdict.passed))


@fuzzed
@given(VALUES, st.sampled_from(["```json\n%s\n```", "Here it is: %s Enjoy!", "<think>{}</think>%s", "%s\n\nA [note]."]))
@example("</think>{}", "```json\n%s\n```")
def test_a_repair_changes_no_value(value, wrapping):
    document = json.dumps({"a": value})
    assert Judge(Constraint.from_schema({})).verdict(wrapping % document, repair=True).passed == document


@fuzzed
@given(answers() | DOCUMENTS)
def test_what_parses_strictly_is_written_back_the_same(text):
    with suppress(strict.ParseError):
        value = strict.parse(text)
        assert json.loads(strict.serialise(value)) == json.loads(text)


@fuzzed
@given(CONSTRAINTS, soup(" ", "\n", "<think>Sure, {</think>", longest=3), answers() | DOCUMENTS, st.integers(1, 9))
def test_fast_fail_never_aborts_an_answer_that_needs_no_repair(constraint, opening, text, step):
    text, watch = opening + text, OpeningWatch(constraint, 300, allow_explanation=False)
    if any(watch.objection(text[start : start + step]) for start in range(0, len(text), step)):
        assert Judge(constraint).verdict(text, repair=False).passed is None


@fuzzed
@given(SCHEMAS, st.lists(st.tuples(st.just("get") | NOISE, DOCUMENTS | answers()), max_size=2), st.booleans())
def test_the_tool_calls_that_pass_are_all_there_and_valid(parameters, written, repair):
    calls = tuple(ToolCall(name, arguments, index) for index, (name, arguments) in enumerate(written))
    verdict = CallsJudge(Judge(None), Toolbox((Tool("get", "", parameters),))).verdict(calls, repair)
    assert len(verdict.calls) == (0 if verdict.passed is None else len(calls))
    for call in verdict.calls:
        assert (call.name, Judge(parameters).as_it_stands(call.arguments).label) == ("get", Label.OK)


@fuzzed
@given(RULES, DOCUMENTS | st.sampled_from(["1e999", "0.1000000000000000000001", "[" * 128 + "]" * 128]), NOISE)
def test_a_rule_is_refused_or_gives_a_verdict(check, document, message):
    with suppress(ValidationError):
        judge = Judge(Constraint.from_schema({}), message, (Rule(check=check),))
        assert judge.as_it_stands(document).label in (Label.OK, Label.RULE_VIOLATION)
