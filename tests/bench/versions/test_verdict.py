"""What a comparison finds, and when it owns up to not knowing."""

from dataclasses import replace

import pytest

from formwork.errors import ContextLengthError
from tests.bench.versions.rig import FIELDS, TEXT, THRESHOLDS, TRUTH, but, compared, version

WRONG = TRUTH | {"city": "Lima"}
PRIMARY = ("primary",)


def accuracy(summary, level="primary"):
    test = summary["levels"][level]["figures"]["field_accuracy"]
    return test["baseline"], test["value"]


@pytest.mark.parametrize("level", ["primary", "fallback"])
@pytest.mark.parametrize(("wrong", "verdict"), [(1, "passed"), (3, "undecided"), (6, "failed")])
async def test_valid_but_wrong_answers_block_a_version(tmp_path, level, wrong, verdict):
    summary = await compared(tmp_path, but("v2", level, wrong, WRONG))
    assert (summary["verdict"], bool(summary["obstacles"])) == (verdict, verdict != "passed")
    assert accuracy(summary, level) == (1, 1 - wrong / 24)
    assert all(f"On the {level}" in obstacle for obstacle in summary["obstacles"])


async def test_an_improvement_passes_and_its_cases_are_listed(tmp_path):
    summary = await compared(tmp_path, but("v1", "primary", 8, WRONG), levels=PRIMARY)
    primary = summary["levels"]["primary"]
    assert (summary["verdict"], primary["fields"]["/city"]["finding"]) == ("passed", "better")
    assert [(each["case"], each["direction"]) for each in primary["changed_cases"]] == [
        (f"c{n}", "better") for n in range(8)
    ]
    difference = {"pointer": "/city", "was": "Lima", "now": "Oslo", "expected": "Oslo"}
    assert primary["changed_cases"][0]["differences"] == [difference]


@pytest.mark.parametrize(("cases", "doubt"), [(10, "a loss of up to 31 points"), (80, None)])
async def test_a_pass_says_what_its_sample_cannot_rule_out(tmp_path, cases, doubt):
    summary = await compared(tmp_path, lambda *_: TRUTH, labels=[TRUTH] * cases, levels=PRIMARY)
    assert summary["verdict"] == "passed"
    assert doubt in summary["headline"] if doubt else "too small" not in summary["headline"]


async def test_one_ruined_field_among_many_fails(tmp_path):
    truth = {f"f{n}": "right" for n in range(30)}
    answer, old = but("v2", "primary", 12, truth | {"f7": "wrong"}, truth), version(dict.fromkeys(truth, TEXT))
    summary = await compared(tmp_path, answer, old=old, labels=[truth | {"f0": "missed"}] * 12, levels=PRIMARY)
    assert summary["verdict"] == "failed"
    assert summary["obstacles"] == ["On the primary, accuracy on /f7 went from 100% to 0% (p ≤ 0.001)."]


@pytest.mark.parametrize(("given", "share"), [("Ada", 1), ("Bob", 0)])
async def test_a_new_field_is_scored_apart(tmp_path, given, share):
    def answer(label, *_):
        return WRONG | ({"name": given} if label == "v2" else {})

    labels = [TRUTH | {"name": "Ada"}] * 12
    summary = await compared(tmp_path, answer, new=version(FIELDS | {"name": TEXT}), labels=labels, levels=PRIMARY)
    alone = summary["levels"]["primary"]["fields"]["/name"]["alone"]
    assert (summary["verdict"], accuracy(summary), alone["old"]) == ("passed", (0.5, 0.5), None)
    assert alone["new"]["value"] == share
    assert not summary["levels"]["primary"]["changed_cases"]
    assert "The verdict leaves out what only trip@v2 has: /name." in summary["cautions"]


async def test_a_nested_field_is_not_held_against_the_version_that_lacks_it(tmp_path):
    def stops(**fields):
        return version({"stops": {"type": "array", "items": {"type": "object", "properties": fields}}})

    truth = {"stops": [{"city": "Oslo", "zip": "150"}, {"city": "Lima", "zip": "15"}]}
    answer = but("v1", "primary", 12, {"stops": [{"city": "Oslo"}, {"city": "Lima"}]}, truth)
    options = {"old": stops(city=TEXT), "new": stops(city=TEXT, zip=TEXT), "labels": [truth] * 3, "levels": PRIMARY}
    primary = (await compared(tmp_path, answer, **options))["levels"]["primary"]
    assert list(primary["fields"]) == ["/stops/*/city", "/stops/*/zip"]
    assert primary["fields"]["/stops/*/zip"]["alone"]["old"] is None
    assert (primary["figures"]["exact_match"]["baseline"], primary["changed_cases"]) == (1, [])


async def test_stamps_are_neither_scored_nor_a_change(tmp_path):
    old = version(FIELDS | {"v": {"type": "string"}}, stamps={"schema_version": "/v"})
    labels = [TRUTH | {"v": "v1"}] * 8
    summary = await compared(tmp_path, lambda label, *_: TRUTH | {"v": label}, old=old, labels=labels)
    primary = summary["levels"]["primary"]
    assert (list(primary["fields"]), primary["changed_cases"], accuracy(summary)) == (["/city", "/urgent"], [], (1, 1))


async def test_a_broken_rule_is_a_failure_and_its_case_is_wrong(tmp_path):
    new = version(rules=[{"check": "value.urgent"}])
    summary = await compared(tmp_path, lambda *_: TRUTH, new=new, levels=PRIMARY)
    primary = summary["levels"]["primary"]
    assert (summary["verdict"], accuracy(summary)) == ("failed", (1, 0))
    assert primary["figures"]["residual_failure_rate"]["value"] == 1
    assert primary["changed_cases"][0]["now"] == "failed (RULE_VIOLATION)"


@pytest.mark.parametrize(("changed", "verdict"), [(0, "passed"), (1, "undecided")])
async def test_without_labels_a_changed_answer_cannot_be_judged(tmp_path, changed, verdict):
    summary = await compared(tmp_path, but("v2", "primary", changed, WRONG), labels=[None] * 12)
    assert summary["verdict"] == verdict


async def test_versions_with_no_field_in_common_cannot_pass(tmp_path):
    answer, labels = but("v2", "primary", 12, {"town": "Lima"}), [TRUTH | {"town": "Oslo"}] * 12
    summary = await compared(tmp_path, answer, new=version({"town": TEXT}), labels=labels, levels=PRIMARY)
    assert summary["verdict"] == "undecided"


async def test_a_prompt_that_outgrew_the_context_fails(tmp_path):
    summary = await compared(tmp_path, but("v2", "primary", 1, ContextLengthError("Too long.")))
    assert (summary["verdict"], summary["levels"]["primary"]["cases"]) == ("failed", 11)
    assert "Too long." in summary["obstacles"][0]


@pytest.mark.parametrize(("allowed", "verdict"), [(None, "passed"), (0.1, "failed")])
async def test_more_tokens_count_only_if_asked(tmp_path, allowed, verdict):
    answer = but("v2", "primary", 12, '{"city": "Oslo",' + " " * 41 + '"urgent": false}')
    summary = await compared(tmp_path, answer, replace(THRESHOLDS, token_rise=allowed), levels=PRIMARY)
    assert summary["verdict"] == verdict
    assert summary["levels"]["primary"]["figures"]["tokens_per_case"]["difference"] == 10


async def test_a_constraint_that_is_no_schema_is_one_field(tmp_path):
    old = {"choice": ["yes", "no"]}
    summary = await compared(tmp_path, but("v2", "primary", 12, "no", "yes"), old=old, labels=["yes"] * 12)
    assert "On the primary, accuracy on the whole answer went from 100% to 0% (p ≤ 0.001)." in summary["obstacles"]
    assert summary["compile_ms"]["cases"] == 20
