"""Tool calls and thinking over HTTP, on scripted and remote models."""

import pytest

from formwork.constraint import NO_ARGUMENTS
from formwork.engine.remote.engine import RemoteEngine
from formwork.engine.remote.settings import RemoteSettings
from formwork.job import Message, Thinking
from formwork.parts import ToolCall
from tests.api.rig import CHAT, HELLO, calling, chat, events_of, function, official, serving
from tests.engine.answers import closed
from tests.scripted import ScriptedEngine
from tests.upstream import Events, Upstream, Whole, event, says


def boxed(kind):
    return {"$defs": {"Value": {"type": kind}}, **closed(value={"$ref": "#/$defs/Value"})}


TOOLS = [function("count", boxed("integer")), function("label", boxed("string")), function("ring")]
COUNT, LABEL, WRONG = ("count", '{"value": 3}'), ("label", '{"value": "a"}'), ("count", '{"value": "a"}')
ANSWER = {"type": "json_schema", "json_schema": {"name": "out", "schema": closed(ok={"type": "boolean"})}}
RING = {"type": "function", "function": {"name": "ring"}}
both_ways = pytest.mark.parametrize("stream", [False, True])


@pytest.fixture
def upstream():
    with Upstream() as upstream:
        yield upstream


def remote(upstream, dialect="json_schema"):
    return RemoteEngine(RemoteSettings(base_url=upstream.url, model="far", dialect=dialect))


def remote_call(name, arguments, finish="tool_calls", before=()):
    opening = {"index": 0, "id": "x", "function": {"name": name, "arguments": arguments[:2]}}
    rest = {"index": 0, "function": {"arguments": arguments[2:]}}
    return Events([*before, event(tool_calls=[opening]), event(tool_calls=[rest]), event(finish=finish)])


@both_ways
async def test_parallel_calls_are_each_held_to_their_own_definitions(stream):
    async with serving(ScriptedEngine("big", calling(COUNT, LABEL, thinking="Hm."))) as http:
        assert await chat(http, stream, tools=TOOLS) == ("", "Hm.", [COUNT, LABEL], "tool_calls")


async def test_the_official_client_joins_the_deltas_and_can_send_the_calls_back():
    engine = ScriptedEngine("big", calling(COUNT, LABEL), "Done.")
    async with serving(engine) as http, official(http) as client:
        async with client.chat.completions.stream(model="big", **HELLO, tools=TOOLS) as stream:
            message = (await stream.get_final_completion()).choices[0].message
        one, two = message.tool_calls
        results = [{"role": "tool", "tool_call_id": call.id, "content": "ok"} for call in (one, two)]
        await client.chat.completions.create(model="big", messages=[*HELLO["messages"], message, *results], tools=TOOLS)
    assert one.id != two.id and message.content is None
    assert engine.jobs[1].messages[1:3] == (
        Message("assistant", "", (ToolCall(*COUNT, id=one.id), ToolCall(*LABEL, id=two.id))),
        Message("tool", "ok", call_id=one.id),
    )


@pytest.mark.parametrize(
    ("bad", "options"),
    [
        (calling(WRONG), {}),
        (calling(("invent", "{}")), {}),
        (calling(COUNT, WRONG), {}),
        (calling(COUNT, COUNT), {"parallel_tool_calls": False}),
        (calling(LABEL), {"tool_choice": {"type": "function", "function": {"name": "count"}}}),
        ("Good morning!", {"tool_choice": "required"}),
    ],
)
async def test_a_call_that_fails_the_final_check_goes_down_the_ladder(bad, options):
    primary, fallback = ScriptedEngine("big", bad), ScriptedEngine("small", calling(COUNT))
    async with serving(primary, fallback) as http:
        reply = (await http.post(CHAT, json=HELLO | {"tools": TOOLS} | options)).json()
    assert (reply["model"], reply["formwork"]["level"], reply["formwork"]["attempts"]) == ("small", "fallback", 4)
    assert "Reply with a tool call" in primary.jobs[1].messages[-1].content
    assert fallback.jobs[0].toolbox == primary.jobs[0].toolbox


async def test_a_streamed_call_that_fails_the_final_check_ends_in_an_error():
    async with serving(ScriptedEngine("big", calling(WRONG))) as http:
        assert (await chat(http, True, tools=TOOLS))[3] == "invalid_answer"


async def test_a_call_that_was_cut_is_not_among_the_tool_calls():
    async with serving(ScriptedEngine("big", calling(COUNT, ("label", '{"val'), end="length"))) as http:
        reply = (await http.post(CHAT, json=HELLO | {"tools": TOOLS, "max_tokens": 9})).json()
        *_, last = events_of(await http.post(CHAT, json=HELLO | {"tools": TOOLS, "max_tokens": 9, "stream": True}))
    assert (last["choices"][0]["finish_reason"], last["formwork"]) == ("length", reply["formwork"])
    [choice] = reply["choices"]
    assert (choice["finish_reason"], choice["message"].get("tool_calls")) == ("length", None)
    assert reply["formwork"]["cut_calls"][1] == {"name": "label", "arguments": '{"val'}


async def test_a_default_document_never_stands_in_for_a_required_call():
    ladder = {"tasks": {"t": {"default": "Sorry."}}}
    async with serving(ScriptedEngine("big", calling(WRONG)), ladder=ladder) as http:
        body = HELLO | {"tools": TOOLS, "formwork": {"task": "t"}}
        statuses = [(await http.post(CHAT, json=body | {"tool_choice": c})).status_code for c in ("auto", "required")]
    assert statuses == [200, 502]


@both_ways
async def test_a_cached_answer_keeps_its_calls(stream):
    engine = ScriptedEngine("big", calling(COUNT, thinking="Hm."))
    async with serving(engine, ladder={"cache": {"result_seconds": 60}}) as http:
        first, second = [await chat(http, stream, tools=TOOLS, temperature=0) for _ in range(2)]
    assert first == second == ("", "Hm.", [COUNT], "tool_calls")
    assert len(engine.jobs) == 1


@pytest.mark.parametrize(
    ("choice", "offered"),
    [
        ("none", None),
        ("required", (["count", "label", "ring"], True, True)),
        (RING, (["ring"], True, False)),
        ({"type": "allowed_tools", "allowed_tools": {"mode": "auto", "tools": [RING]}}, (["ring"], False, True)),
    ],
)
async def test_tool_choice_decides_what_is_offered(choice, offered):
    engine = ScriptedEngine("big", lambda job: calling(("ring", "{}")) if job.toolbox else "Hi")
    async with serving(engine) as http:
        await chat(http, tools=TOOLS, tool_choice=choice)
    box = engine.jobs[0].toolbox
    assert offered == (box and ([tool.name for tool in box.tools], box.required, box.parallel))


async def test_a_tool_that_lists_no_arguments_takes_none():
    bare = [None, {}, {"type": "object", "properties": {}}, {"properties": {}, "additionalProperties": False}]
    tools = [function(f"f{n}", schema) for n, schema in enumerate([*bare, {"type": "object"}])]
    engine = ScriptedEngine("big", "Hi")
    async with serving(engine) as http:
        await chat(http, tools=tools)
    assert [tool.parameters == NO_ARGUMENTS for tool in engine.jobs[0].toolbox.tools] == [True] * 4 + [False]


@both_ways
async def test_a_remote_models_bad_call_is_retried_and_never_sent(upstream, stream):
    upstream.will(remote_call(*WRONG), remote_call(*COUNT))
    async with serving(remote(upstream)) as http:
        assert await chat(http, stream, tools=TOOLS, tool_choice="required") == ("", "", [COUNT], "tool_calls")
    assert (upstream.bodies[0]["tool_choice"], upstream.bodies[0]["tools"][0]["function"]["name"]) == (
        "required",
        "count",
    )


@both_ways
@pytest.mark.parametrize(
    ("reply", "options", "expected"),
    [
        (remote_call("ring", ""), {}, ("", "", [("ring", "{}")], "tool_calls")),
        (remote_call("count", '{"value": 3', "length"), {"max_tokens": 9}, ("", "", [], "length")),
        (remote_call(*COUNT, before=[event("So:")]), {}, ("So:", "", [COUNT], "tool_calls")),
        (remote_call(*COUNT, before=[event("So:")]), {"response_format": ANSWER}, ("", "", [COUNT], "tool_calls")),
        (remote_call(*COUNT, before=[event(reasoning="Hm.")]), {}, ("", "Hm.", [COUNT], "tool_calls")),
        (says('{"ok": true}'), {"response_format": ANSWER}, ('{"ok": true}', "", [], "stop")),
    ],
)
async def test_a_remote_models_calls_are_delivered_like_a_local_ones(upstream, stream, reply, options, expected):
    upstream.will(reply)
    async with serving(remote(upstream)) as http:
        assert await chat(http, stream, tools=TOOLS, **options) == expected


async def test_a_remote_reply_that_is_not_streamed_keeps_its_calls_apart(upstream):
    calls = [{"function": {"name": name, "arguments": arguments}} for name, arguments in (COUNT, LABEL)]
    upstream.will(Whole(200, {"choices": [{"message": {"tool_calls": calls}, "finish_reason": "stop"}]}))
    async with serving(remote(upstream)) as http:
        assert await chat(http, tools=TOOLS) == ("", "", [COUNT, LABEL], "tool_calls")


@pytest.mark.parametrize(
    ("fields", "thinking"),
    [
        ({}, Thinking()),
        ({"reasoning_effort": "minimal"}, Thinking(False)),
        ({"reasoning_effort": "max"}, Thinking(True, "xhigh")),
        ({"chat_template_kwargs": {"enable_thinking": True}}, Thinking(True)),
        ({"chat_template_kwargs": {"thinking": False}}, Thinking(False)),
        ({"thinking_token_budget": 50}, Thinking(True, budget=50)),
    ],
)
async def test_each_spelling_of_thinking_reaches_the_model(fields, thinking):
    engine = ScriptedEngine("big", "Hi")
    async with serving(engine) as http:
        await chat(http, **fields)
    assert engine.jobs[0].thinking == thinking


@pytest.mark.parametrize(
    ("dialect", "sent"),
    [("vllm", {"chat_template_kwargs": {"enable_thinking": False}}), ("openai", {"reasoning_effort": "none"})],
)
async def test_a_remote_model_is_told_not_to_think_in_its_own_dialect(upstream, dialect, sent):
    upstream.will(says("Hi"))
    async with serving(remote(upstream, dialect)) as http:
        await chat(http, reasoning_effort="none")
    assert sent.items() <= upstream.bodies[0].items()


async def test_a_fallback_that_cannot_think_still_answers(wardrobe, engine):
    fallback = wardrobe.dress(engine, "llama", script='{"name": "count", "parameters": {"value": 3}}')
    async with serving(wardrobe.dress(engine, "qwen3"), fallback) as http:
        said = await chat(http, tools=TOOLS, reasoning_effort="low", formwork={"fail": ["primary"]})
    assert said == ("", "", [COUNT], "tool_calls")
