import asyncio
import json

import pytest

from formwork.errors import EngineError, InvalidAnswerError
from formwork.grammars.registry import Registry
from formwork.job import Message
from tests.grammars.files import GUARDED, write
from tests.ladder.rig import Rig, ask, prompt
from tests.scripted import Say

DOWN = EngineError("down")


def ticket(level="primary", refund=False, topic="a"):
    return json.dumps({"topic": topic, "refund": refund, "version": "v1", "level": level})


@pytest.fixture
def answer(tmp_path):
    async def answer(rig, table=None, **fields):
        write(tmp_path, "ticket@v1", GUARDED | (table or {}))
        version = Registry.open(tmp_path).get("ticket")
        *rig.deltas, last = [item async for item in rig.ladder.answer(ask(constraint=None, **fields), version)]
        return last

    return answer


async def test_each_attempt_gets_its_own_prompt_before_the_callers_messages(answer):
    rig = Rig(["{}", DOWN], [ticket("fallback")])
    prompts = {"primary": "First.", "stricter": "Stricter.", "fallback": "Simple."}
    await answer(rig, {"prompts": prompts}, fallback_messages=(Message("user", "Unused"),))
    jobs = rig.primary.jobs + rig.fallback.jobs
    assert [job.messages[0].content for job in jobs] == ["First.", "Stricter.", "Simple."]
    assert [job.messages[2].content for job in jobs[1:]] == [
        ticket("primary", True, "billing"),
        ticket("fallback", False, "billing"),
    ]
    assert {job.messages[3].content for job in jobs} == {"Where is the parcel?"}
    assert (rig.outcome.ask.grammar, len(rig.outcome.ask.job.messages)) == ("ticket@v1", 1)


async def test_the_callers_fallback_messages_serve_where_no_fallback_prompt_is_written(answer):
    rig = Rig([DOWN], [ticket("fallback")])
    await answer(rig, fallback_messages=(Message("user", "Short"),))
    assert prompt(rig.fallback.jobs[0]).endswith("\nShort")


@pytest.mark.parametrize("mode", ["guided", "free"])
@pytest.mark.parametrize("stream", [False, True])
async def test_the_fallback_never_sets_off_an_action_even_if_it_ignores_its_mask(answer, stream, mode):
    rig = Rig([DOWN], [ticket("fallback", refund=True), ticket("fallback")])
    given = await answer(rig, stream=stream, mode=mode)
    assert (given.text, "".join(rig.deltas)) == (ticket("fallback"), ticket("fallback") * stream)


async def test_only_the_fallbacks_mask_bars_the_action(answer):
    rig = Rig([DOWN], [ticket("fallback", refund=True)])
    with pytest.raises(InvalidAnswerError, match="/refund"):
        await answer(rig)
    masks = [engine.jobs[0].constraint.schema["properties"]["refund"] for engine in (rig.primary, rig.fallback)]
    assert masks == [{"type": "boolean"}, {"type": "boolean", "enum": [False]}]


@pytest.mark.parametrize(
    "schema",
    [
        {"$schema": "http://json-schema.org/draft-04/schema#", "properties": {"refund": {"type": "boolean"}}},
        {"anyOf": [{"properties": {"refund": {"type": "boolean"}}}, {"type": "object"}]},
        {"$ref": "#/$defs/t", "$defs": {"t": {"allOf": [{"properties": {"refund": {"type": "boolean"}}}]}}},
    ],
)
async def test_the_action_is_barred_however_the_schema_is_put_together(answer, schema):
    rig = Rig([DOWN], ['{"refund": true}', '{"refund": false}'])
    assert (await answer(rig, {"schema": schema, "stamps": None})).text == '{"refund": false}'


async def test_a_stamped_answer_streams_as_it_comes(answer):
    rig = Rig([ticket(refund=True)])
    assert (await answer(rig, stream=True)).text == "".join(rig.deltas) == ticket(refund=True)
    assert len(rig.deltas) > 5


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ('{"topic": "a", "refund": false}', "OK"),
        (ticket("cache"), "OK"),
        ('Sure: {"topic": "a", "refund": false}', "NON_JSON_TEXT"),
    ],
)
async def test_a_model_without_a_mask_is_not_blamed_for_the_stamps(answer, text, label):
    rig = Rig([text])
    assert (await answer(rig, mode="repair", stream=True)).text == "".join(rig.deltas) == ticket()
    assert rig.trail == [("big", label)]


async def test_the_cache_and_the_default_are_stamped_with_their_own_level(answer):
    rig = Rig([ticket(), DOWN], cache={"outage_seconds": 60})
    table = {"default": {"topic": "unknown", "refund": True}}
    await answer(rig, table)
    cached, default = await answer(rig, table, stream=True), await answer(rig, table, tenant="another")
    assert (cached.text, default.text) == (ticket("cache"), ticket("default", topic="unknown"))
    assert cached.grammar == default.grammar == "ticket@v1"


async def test_the_versions_rules_and_repairs_join_those_of_the_task(answer):
    tasks = {"t": {"rules": [{"check": "value.topic != 'b'"}]}}
    rig = Rig([ticket(topic="a"), ticket(topic="b"), ticket(topic="c", refund="no")], tasks=tasks)
    table = {"rules": [{"check": "value.topic != 'a'"}], "repairs": [{"pointer": "/refund", "enum_map": {"no": False}}]}
    assert (await answer(rig, table, task="t")).text == ticket(topic="c")


async def test_the_versions_budget_is_raised_after_a_cut_and_the_callers_is_not(answer):
    rig = Rig([Say("{", "length"), ticket(), Say("{", "length")])
    table = {"max_tokens": 50, "mask_backend": "outlines"}
    await answer(rig, table)
    assert (await answer(rig, table, max_tokens=7)).finish_reason == "length"
    assert [(job.max_tokens, job.mask_backend) for job in rig.primary.jobs] == [(n, "outlines") for n in (50, 200, 7)]


@pytest.mark.parametrize("model", [None, "big", "small"])
async def test_a_pinned_model_answers_as_the_primary(answer, model):
    rig = Rig([DOWN], [ticket(refund=True)])
    given = await answer(rig, {"model": "small", "revision": "rev"}, model=model)
    assert (given.model, given.level, given.degraded, rig.primary.jobs) == ("small", "primary", False, [])


@pytest.mark.parametrize("pin", [{"model": "gone"}, {"model": "big", "revision": "rev2"}])
async def test_no_other_model_passes_for_the_pinned_one(answer, pin):
    rig = Rig([ticket()], [ticket("fallback")])
    given = await answer(rig, pin)
    assert (given.level, given.degraded, rig.primary.jobs) == ("fallback", True, [])
    assert f"ticket@v1 pins {pin['model']}" in rig.outcome.attempts[0].detail


async def test_a_drill_is_not_scored_on_what_the_fallback_may_not_choose(answer):
    rig = Rig([ticket(refund=True)], [ticket("fallback")], fallback_is_local=True, drills={"share": 1})
    await answer(rig)
    while not rig.drills:  # noqa: ASYNC110
        await asyncio.sleep(0)
    assert (rig.drills[0].agreement, rig.drills[0].ask.grammar) == (1, "ticket@v1")
