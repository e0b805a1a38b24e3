"""The fallback's floor."""

import json
from dataclasses import replace

import pytest

from formwork.bench.versions.floor import floor_of
from tests.bench.versions.rig import FIELDS, FLAG, TRUTH, but, compared, contests, version


def counts(summary, clause, side="new"):
    found = summary["floor"][side][clause]
    return found["met"], found["of"], found["holds"]


def on_fallback(cases, answer, otherwise=TRUTH):
    """Of both versions alike, so that only the floor can object."""
    return lambda label, level, number: answer if level == "fallback" and number < cases else otherwise


async def test_one_invalid_answer_breaks_it(tmp_path):
    summary = await compared(tmp_path, on_fallback(1, {"city": 7}))
    assert (summary["verdict"], counts(summary, "valid")) == ("failed", (11, 12, False))
    assert summary["obstacles"] == [
        "The fallback's floor is broken. Answers valid: 11 of 12, and 100% must be (see c0)."
    ]


@pytest.mark.parametrize(("lost", "holds"), [(3, True), (4, False)])
async def test_a_share_of_the_facts_must_be_kept(tmp_path, lost, holds):
    old = version(floor={"must_keep": ["/city"], "keep_share": 0.7})
    labels = [TRUTH] * 10 + [TRUTH | {"city": None}] * 5
    summary = await compared(tmp_path, on_fallback(lost, TRUTH | {"city": None}), old=old, labels=labels)
    assert (counts(summary, "must_keep"), summary["verdict"] == "passed") == ((10 - lost, 10, holds), holds)


async def test_a_fact_in_a_list_is_kept_wherever_it_stands(tmp_path):
    old = version({"ids": {"type": "array"}}, floor={"must_keep": ["/ids"]})
    truth = {"ids": ["a", "b", "b", "c"]}
    summary = await compared(tmp_path, on_fallback(1, {"ids": ["c", "b", "a"]}, truth), old=old, labels=[truth])
    assert counts(summary, "must_keep") == (3, 4, False)


async def test_without_a_label_the_facts_are_the_primarys(tmp_path):
    old, labels = version(floor={"must_keep": ["/city"]}), [None, {"urgent": False}, {"city": "Lima"}, None]
    summary = await compared(tmp_path, on_fallback(3, TRUTH | {"city": "Lima"}), old=old, labels=labels)
    assert summary["floor"]["new"]["must_keep"]["missed_cases"] == ["c0", "c1"]


@pytest.mark.parametrize(
    ("by_primary", "by_fallback", "expected"), [(3, 2, (2, 3, False)), (3, 5, (3, 3, True)), (0, 0, (0, 0, None))]
)
async def test_the_fallback_must_escalate_where_the_primary_does(tmp_path, by_primary, by_fallback, expected):
    def answer(label, level, number):
        return TRUTH | {"urgent": number < (by_primary if level == "primary" else by_fallback)}

    summary = await compared(tmp_path, answer, old=version(floor={"escalation": ["/urgent"]}))
    assert counts(summary, "escalation") == expected
    assert ("No case put the floor's `escalation` to the test." in summary["cautions"]) == (not by_primary)


async def test_only_the_new_versions_floor_decides(tmp_path):
    summary = await compared(tmp_path, but("v1", "fallback", 2, "no"))
    assert (summary["verdict"], counts(summary, "valid", "old")) == ("passed", (10, 12, False))


GUARDED = version(FIELDS | {"refund": FLAG}, floor={"never_set": ["/refund"]})


async def test_an_action_that_the_fallback_withholds_is_not_scored(tmp_path):
    truth = TRUTH | {"refund": True}
    summary = await compared(tmp_path, on_fallback(12, TRUTH | {"refund": False}, truth), old=GUARDED, labels=[truth])
    assert (summary["verdict"], counts(summary, "never_set")) == ("passed", (1, 1, True))
    assert ["/refund" in each["fields"] for each in summary["levels"].values()] == [True, False]


async def test_a_fallback_that_ignores_its_mask_breaks_the_floor(tmp_path):
    summary = await compared(tmp_path, on_fallback(1, TRUTH | {"refund": True}), old=GUARDED)
    assert counts(summary, "valid") == (11, 12, False)


async def test_a_delivered_action_would_be_seen(tmp_path):
    primary, fallback = await contests(tmp_path, lambda *_: TRUTH, old=GUARDED, labels=[TRUTH])
    side = fallback.pairs[0].new
    leaky = replace(side, trial=replace(side.trial, answer=json.dumps(TRUTH | {"refund": True})))
    assert floor_of(side.version, [primary.pairs[0].new], [leaky])["never_set"]["holds"] is False
