"""Suites that name a grammar of the registry."""

import json
from pathlib import Path

import pytest

from formwork.errors import FormworkError
from tests.bench.rig import row, write_lines
from tests.bench.versions.rig import FIELDS, TEXT, TRUTH, version, write_grammar
from tests.upstream import says


@pytest.fixture(autouse=True)
def grammars(formwork, upstream, monkeypatch):
    monkeypatch.setenv("FORMWORK_DATA_DIR", "data")
    examples = [{"input": f"example {n}", "output": TRUTH} for n in range(2)]
    new = version(FIELDS | {"name": TEXT}, examples=examples, model="pinned", rules=[{"check": "value.city != ''"}])
    write_grammar(Path("mine"), version(), new, [TRUTH])
    upstream.will(says(json.dumps(TRUTH)))


@pytest.fixture
def run(bench):
    def start(rows, *flags):
        rows = [row(number, **{"schema": None, "expected": TRUTH} | each) for number, each in enumerate(rows)]
        bench(write_lines(Path("s.jsonl"), rows), "--grammars", "mine", "--arms", "guided", *flags)
        return json.loads(Path("run/summary.json").read_text())["arms"]["guided"]

    return start


def prompts(upstream):
    return [[turn["content"].split("\n")[0] for turn in body["messages"]] for body in upstream.bodies]


def test_a_case_or_an_option_names_it_and_its_examples_can_be_swept(run, upstream):
    run([{"grammar": "trip"}, {}], "--grammar", "trip@v2", "--examples", "1")
    assert prompts(upstream) == [
        ["v1 primary", "question 0."],
        ["v2 primary", "example 0", '{"city": "Oslo", "urgent": false}', "question 1."],
    ]


def test_its_rules_apply(run, upstream):
    upstream.will(says('{"city": ""}'), says(json.dumps(TRUTH)))
    assert run([{"grammar": "trip@v2"}])["labels"] == {"RULE_VIOLATION": 1, "OK": 1}


def test_a_label_may_lack_fields_or_have_those_of_other_versions(run):
    figures = run([{"grammar": "trip@v1", "expected": {"city": "Oslo", "name": "Ada"}}])
    assert (figures["field_accuracy"], figures["exact_match"]) == (1, 1)


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        ({"grammar": "../trip"}, "No grammar is named.*trip"),
        ({"grammar": "trip@v9"}, "trip@v1, trip@v2"),
        ({"grammar": "trip", "regex": "a"}, "exactly one of"),
        ({"grammar": "trip", "expected": {"citty": "Oslo"}}, "'citty', which no version"),
        ({"grammar": "trip", "expected": "Oslo"}, "must be an object"),
    ],
)
def test_a_fault_has_its_line(run, case, cause):
    with pytest.raises(FormworkError, match=f"s.jsonl:1: .*{cause}"):
        run([case])


def test_a_run_is_not_resumed_with_an_edited_version(run):
    run([{"grammar": "trip@v1"}])
    Path("mine/trip/v1.yaml").write_text(json.dumps(version(instruction="Otherwise.")))
    with pytest.raises(FormworkError, match="other cases"):
        run([{"grammar": "trip@v1"}])


def test_a_request_from_the_ledger_gets_its_grammars_prompt_again(bench, upstream):
    constraint = {"kind": "json_schema", "source": json.dumps(version()["schema"])}
    prompt = {"messages": [{"role": "user", "content": "Where?"}], "constraint": constraint}
    rows = [{"request_key": 1, "request_id": "a", "grammar": "trip@v1", "prompt": prompt}]
    bench(write_lines(Path("s.jsonl"), rows), "--grammars", "mine", "--arms", "guided")
    assert prompts(upstream) == [["v1 primary", "Where?"]]
