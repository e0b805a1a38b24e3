import json

import pytest

from formwork.constraint import Constraint
from formwork.errors import RequestError
from formwork.ladder.rollout.plan import MAX_SIGNALS, plan_for
from formwork.ladder.rollout.signals import HEALTH, Reader
from tests.ladder.rollout.rig import PLAN, TEAMS, schema
from tests.ledger.events import attempt, outcome

ITEMS = {
    "type": "object",
    "properties": {"lines": {"type": "array", "items": {"$ref": "#/$defs/Line"}}},
    "required": ["lines"],
    "$defs": {
        "Line": {
            "type": "object",
            "properties": {"a/b": {"anyOf": [{"enum": [1, 2]}, {"type": "null"}]}, "paid": {"type": "boolean"}},
            "required": ["a/b", "paid"],
        }
    },
}


def plan(old, new=None, **options):
    return plan_for(Constraint.from_schema(old), Constraint.from_schema(new or old), **options)


def watched(old, new=None, **options):
    """Each content signal, with the ways in which it is watched."""
    signals = plan(old, new, **options)
    return {s.name: "+" * (s.rise is not None) + "-" * (s.fall is not None) for s in signals if s.pointer is not None}


def names(signals, shown):
    return {signal.name for place, signal in enumerate(signals) if shown >> place & 1}


def test_an_unchanged_schema_has_every_value_and_null_rate_watched_both_ways():
    assert watched(schema()) == {"/order is null": "+-"} | {f'/team = "{team}"': "+-" for team in TEAMS}


def test_a_new_value_may_take_from_the_others_and_a_removed_one_may_give():
    wider_teams = [*TEAMS, "returns"]
    wider = schema(team={"enum": wider_teams})
    assert watched(schema(), wider) == {"/order is null": "+-"} | {f'/team = "{team}"': "+" for team in wider_teams}
    assert watched(wider, schema()) == {"/order is null": "+-"} | {f'/team = "{team}"': "-" for team in TEAMS}
    assert watched(schema(), schema(team={"enum": ["billing", "delivery", "tech"]})) == {"/order is null": "+-"}


def test_a_field_that_one_version_lacks_is_not_watched():
    more = schema(urgent={"type": "boolean"})
    assert watched(schema(), more) == watched(more, schema()) == watched(schema())


def test_a_field_made_optional_may_be_null_and_its_members_may_go_with_it():
    def outer(*required):
        return {"type": "object", "properties": {"ticket": schema()}, "required": list(required)}

    assert watched(schema(), schema(required=["order"]))['/team = "billing"'] == "+"
    assert "/ticket/order is null" in watched(outer("ticket"))
    assert watched(outer("ticket"), outer()) == {"/ticket is null": "+"}


def test_stamps_and_expected_changes_are_left_out():
    assert (
        list(watched(schema(), expected=["/team"])) == list(watched(schema(), stamped=["/team"])) == ["/order is null"]
    )
    assert plan(schema(), expected=["/", "raw-failures"]) == HEALTH[1:]
    with pytest.raises(RequestError, match=r"'/teem' is not the pointer of a field.*lower-levels"):
        plan(schema(), expected=["/teem"])


def test_values_are_read_through_references_and_arrays():
    signals = plan(ITEMS)
    read = Reader(signals).content
    lines = [{"a/b": 1.0, "paid": False}, {"a/b": None, "paid": False}]
    assert names(signals, read({"lines": lines})) == {
        "/lines/*/a~1b = 1",
        "/lines/*/a~1b is null",
        "/lines/*/paid = false",
    }
    assert names(signals, read({"lines": []})) == {"/lines is null"}


def test_a_choice_is_an_enum():
    choice = Constraint("choice", json.dumps(["yes", "1"]))
    signals = plan_for(choice, choice)
    sighting = Reader(signals).request(outcome(attempt(text="1"), constraint=choice), 7, True)
    assert names(signals, sighting.shown) == {'the answer = "1"'}


def test_a_recursive_schema_and_a_huge_enum_give_a_bounded_plan():
    properties = {"kind": {"enum": list(range(5_000))}, "note": {"type": "string"}}
    tree = {"type": "object", "properties": properties | {name: {"$ref": "#"} for name in "abcdef"}}
    signals = watched(tree)
    assert len(signals) == MAX_SIGNALS
    assert "/note is null" in signals


GOOD = attempt(text='{"team": "billing", "order": ""}')
CONTENT = {'/team = "billing"', "/order is null"}
DOWN = attempt("NETWORK_ERROR")


@pytest.mark.parametrize(
    ("event", "shown"),
    [
        (outcome(GOOD), CONTENT),
        (outcome(GOOD, store=False), set()),
        (outcome(DOWN, GOOD), CONTENT),
        (outcome(DOWN, attempt("RULE_VIOLATION"), GOOD), CONTENT | {"raw failures", "rule violations"}),
        (outcome(DOWN, GOOD, level="fallback"), CONTENT | {"lower levels"}),
        (outcome(attempt("RUNAWAY"), GOOD, level="default", store=False), {"raw failures", "lower levels"}),
        (outcome(GOOD, level="default"), {"lower levels"}),
        (outcome(error="context_length_exceeded"), {"errors"}),
    ],
)
def test_what_a_request_shows(event, shown):
    assert names(PLAN, Reader(PLAN).request(event, 7, False).shown) == shown
