"""`formwork grammar compare`, and what it leaves for `promote`."""

import json
from pathlib import Path

import pytest

from formwork.bench.versions import evidence
from formwork.errors import FormworkError
from formwork.grammars.registry import Registry
from tests.bench.versions.rig import FIELDS, FLAG, TEXT, TRUTH, version, write_grammar
from tests.conftest import MODEL
from tests.upstream import Whole, says

RIGHT, WRONG = says(json.dumps(TRUTH)), says(json.dumps(TRUTH | {"city": "Lima\x1b[2J"}))


@pytest.fixture
def compare(formwork, upstream):
    """The stand-in is both models. It hears the versions in turn, case by case, and then again as the fallback."""
    write_grammar(Path("grammars"), version(), version(), [TRUTH] * 6)
    rungs = {"primary": "big", "fallback": "small", "models.other": "other"}
    tables = (f'[{rung}]\nmodel = "{model}"\nbase_url = "{upstream.url}"\n' for rung, model in rungs.items())
    Path("formwork.toml").write_text(f'data_dir = "data"\n{"".join(tables)}')
    upstream.will(RIGHT)
    return lambda *flags: formwork("grammar", "compare", "trip@v1", "trip@v2", *flags)


def obstacles(old="v1", new="v2", primary="big", fallback="small"):
    registry = Registry.open(Path("grammars"))
    versions = registry.get(f"trip@{old}"), registry.get(f"trip@{new}")
    return evidence.obstacles(Path("data"), *versions, primary, fallback, registry.cases("trip"))


def edit(**keys):
    Path("grammars/trip/v2.yaml").write_text(json.dumps(version() | keys))


def test_each_level_gets_its_own_model_and_prompt_and_the_versions_take_turns(compare, upstream):
    compare("--limit", 2)
    heard = [(body["model"], body["messages"][0]["content"].split("\n")[0]) for body in upstream.bodies]
    on_primary, on_fallback = (
        [("big", "v1 primary"), ("big", "v2 primary")],
        [("small", f"v{n} fallback") for n in "12"],
    )
    assert heard == on_primary * 2 + on_fallback * 2


@pytest.mark.parametrize(("wrong", "code", "word"), [(0, 0, "Passed"), (2, 3, "Undecided"), (6, 1, "Failed")])
def test_the_verdict_is_the_exit_code_and_is_kept(compare, upstream, wrong, code, word):
    upstream.will(*[RIGHT, WRONG] * wrong, RIGHT)
    result = compare()
    assert (result.exit_code, f"\n{word}: " in result.stdout, bool(obstacles())) == (code, True, bool(code))
    assert ('worse: c0: /city "Oslo" -> "Lima\\u001b[2J"' in result.stdout) == bool(wrong)
    assert all(title in result.stdout for title in ("Raw failures", "Tokens per", "latency", "Compile time", "/city"))


def test_a_pass_holds_for_these_hashes_and_models_alone(compare):
    assert "grammar compare trip@v1 trip@v2" in obstacles()[0]
    compare()
    assert obstacles() == []
    assert "have not been compared" in obstacles("v2", "v1")[0]
    assert "were compared on big with the fallback small" in obstacles(fallback="tiny")[0]
    edit(instruction="Think again.")
    assert "have not been compared" in obstacles()[0]


def test_a_pass_lapses_when_the_cases_that_it_rests_on_change(compare):
    compare()
    write_grammar(Path("grammars"), version(), version(), [TRUTH | {"of_a_later_version": 1}] * 6)
    assert obstacles() == []
    write_grammar(Path("grammars"), version(), version(), [TRUTH] * 7)
    assert "golden cases have changed" in obstacles()[0]


def test_a_misspelt_field_or_version_in_the_golden_cases_is_pointed_out(compare):
    case = {"input": "Where?", "expected": {"city": "Oslo", "urgnet": False}, "versions": {"2": {}, "v1": {}}}
    Path("grammars/trip/cases.jsonl").write_text(json.dumps(case))
    assert json.loads(compare("--json").stdout)["cautions"][-1].endswith("no such field or version: 2, urgnet.")


def test_the_latest_whole_comparison_counts(compare, upstream):
    compare()
    upstream.will(*[RIGHT, WRONG] * 6, RIGHT)
    compare()
    assert compare("--limit", 1).exit_code == 0
    assert "went from 100% to 50%" in obstacles()[0]


def test_a_result_cut_off_in_writing_is_no_pass_and_spoils_no_later_one(compare):
    compare()
    [kept] = Path("data/comparisons/trip").glob("*.jsonl")
    kept.write_bytes(kept.read_bytes()[:-3])
    assert "cannot be read" in obstacles()[0]
    compare()
    assert obstacles() == []


def test_an_outage_gives_no_verdict_until_the_run_is_resumed(compare, upstream):
    upstream.will(RIGHT, Whole(503), RIGHT)
    with pytest.raises(FormworkError, match=r"No verdict: 1 of.*--out run"):
        compare("--out", "run")
    assert obstacles()
    upstream.will(RIGHT)
    summary = json.loads(compare("--out", "run", "--json").stdout)
    assert (summary["verdict"], len(upstream.bodies)) == ("passed", 1)
    assert summary == json.loads(Path("run/summary.json").read_text())


def test_a_folder_is_never_taken_from_another_comparison_or_from_its_owner(compare):
    compare("--out", "run")
    edit(instruction="Think again.")
    with pytest.raises(FormworkError, match="other cases"):
        compare("--out", "run")
    with pytest.raises(FormworkError, match="not empty"):
        compare("--out", "grammars")


def test_a_pinned_model_answers_for_its_version(compare, upstream):
    edit(model="other")
    assert "On the primary: big, then other" in compare("--limit", 1).stdout
    assert [body["model"] for body in upstream.bodies] == ["big", "other", "small", "small"]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"model": "absent"}, r"pins absent.*\[models\]"),
        ({"model": "other", "revision": "abc"}, "pins other at abc"),
        ({"shema": 1}, r"v2\.yaml:1"),
    ],
)
def test_a_version_that_could_not_be_served_is_not_compared(compare, keys, cause):
    edit(**keys)
    with pytest.raises(FormworkError, match=cause):
        compare()


def test_a_suite_takes_the_place_of_the_golden_cases(compare, upstream):
    edit(**version(FIELDS | {"name": TEXT}))
    Path("grammars/trip/cases.jsonl").unlink()
    with pytest.raises(FormworkError, match="no golden cases"):
        compare()
    Path("s.csv").write_text('input,schema,expected.city,expected.name\nWhere?,"{""type"": ""null""}",Oslo,Ada\n')
    fields = json.loads(compare("--suite", "s.csv", "--json").stdout)["levels"]["primary"]["fields"]
    assert (fields["/city"]["value"], fields["/name"]["alone"]["new"]["value"]) == (1, 0)


def test_a_bare_name_is_the_stable_version_and_a_bare_label_is_of_the_same_grammar(compare, formwork):
    def ids(*names):
        summary = json.loads(formwork("grammar", "compare", *names, "--json", "--limit", 1).stdout)
        return summary["old"]["id"], summary["new"]["id"]

    assert ids("trip", "v2") == ("trip@v1", "trip@v2")
    formwork("grammar", "promote", "trip@v2", "--all", "--force")
    assert ids("trip", "v1") == ("trip@v2", "trip@v1")


def test_an_edit_to_a_served_version_is_not_passed_off_as_tested(compare, formwork):
    formwork("grammar", "promote", "trip@v2", "--force")
    edit(instruction="Think again.")
    with pytest.raises(FormworkError, match="edited after it was served"):
        compare()


def test_a_real_fallback_is_kept_from_an_action_that_the_primary_takes(formwork):
    examples = [{"input": f"question {n}.", "output": {"refund": True}} for n in (0, 3, 0, 7, 0)]
    old = version({"refund": FLAG}, floor={"never_set": ["/refund"]}, examples=examples, max_tokens=24)
    old["schema"]["required"] = ["refund"]
    write_grammar(Path("grammars"), old, old, [{"refund": True}])
    flags = "--model", MODEL, "--fallback-model", MODEL, "--engine=embedded", "--data-dir=data", "--json"
    summary = json.loads(formwork("grammar", "compare", "trip@v1", "trip@v2", *flags).stdout)
    assert summary["levels"]["primary"]["fields"]["/refund"]["value"] == 1
    assert [(clause["met"], clause["of"]) for clause in summary["floor"]["new"].values()] == [(1, 1), (1, 1)]
