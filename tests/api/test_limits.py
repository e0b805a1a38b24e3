"""What is refused for its size, and what is shed for want of room."""

import asyncio
import json

import pytest
from hypothesis import given, seed
from hypothesis import strategies as st

from formwork.api import json_body
from formwork.errors import RequestError
from tests.api.rig import CHAT, HELLO, function, serving, until
from tests.scripted import FOREVER, Say, ScriptedEngine

TRICKY = st.text('"\\[]{},a', max_size=6)
VALUES = st.recursive(TRICKY | st.none(), lambda inner: st.lists(inner) | st.dictionaries(TRICKY, inner), max_leaves=12)


def members(value):
    return list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else None


def depth(value):
    return 0 if members(value) is None else 1 + max(map(depth, members(value)), default=0)


def count(value):
    """Of members, with one for an empty container."""
    return 0 if members(value) is None else max(len(value), 1) + sum(map(count, members(value)))


def saying(text, **fields):
    return {"messages": [{"role": "user", "content": text}], **fields}


@seed(1)
@given(VALUES)
def test_marks_inside_strings_count_neither_as_depth_nor_as_values(value):
    text, room = json.dumps(value).encode(), json_body.MAX_DEPTH - depth(value)
    assert json_body.count_values(b"[" * room + text + b"]" * room) == count(value) + room
    with pytest.raises(RequestError, match="128 levels"):
        json_body.count_values(b"[" * (room + 1) + text + b"]" * (room + 1))


@pytest.mark.parametrize(
    ("fields", "status", "named"),
    [
        ({"metadata": {"a": [[]] * 130_000}}, 413, "250,000 JSON values"),
        ({"metadata": {"a": [""] * 600_000}}, 413, "250,000 JSON values"),
        ({"messages": HELLO["messages"] * 20_001}, 400, "at most 20000"),
        ({"messages": [0] * 10_000}, 400, "messages.0"),
        ({"logit_bias": dict.fromkeys(range(1025), 1)}, 400, "1024 entries"),
        ({"tools": [function(f"f{number}") for number in range(513)]}, 400, "at most 512"),
        ({"n": 129}, 400, "128"),
        (saying("a" * 2**20, n=100), 413, "100 choices"),
        (dict.fromkeys(map(str, range(999))) | {"guided_jsno": {}}, 400, "guided_jsno"),
    ],
)
async def test_a_request_past_a_limit_is_told_which(fields, status, named):
    engine = ScriptedEngine("m", "Hi")
    async with serving(engine) as http:
        refusal = await http.post(CHAT, json=HELLO | fields)
        assert (refusal.status_code, engine.jobs) == (status, [])
        assert named in refusal.json()["error"]["message"]
        assert (await http.post(CHAT, json=HELLO)).status_code == 200


async def test_a_bulky_body_and_one_with_a_byte_order_mark_are_read_like_any_other():
    engine, text = ScriptedEngine("m", "Hi"), '[{"a", ' * 300_000
    async with serving(engine) as http:
        await http.post(CHAT, json=saying(text))
        await http.post(CHAT, content=json.dumps(HELLO).encode("utf-8-sig"))
    assert [job.grounding for job in engine.jobs] == [text, "Hello"]


async def test_choices_share_a_large_schema_so_it_does_not_count_for_each():
    async with serving(ScriptedEngine("m", "7")) as http:
        reply = await http.post(CHAT, json=HELLO | {"guided_json": {"enum": list(range(4000))}, "n": 128})
    assert [choice["message"]["content"] for choice in reply.json()["choices"]] == ["7"] * 128


async def test_a_full_server_sheds_with_a_wait_and_takes_requests_again_once_there_is_room():
    engine = ScriptedEngine("m", Say(end=FOREVER), Say(end=FOREVER), "Hi")
    async with serving(engine, http={"max_requests": 3}) as http:
        waiting = asyncio.create_task(http.post(CHAT, json=HELLO | {"n": 2}))
        await until(lambda: engine.running == 2)
        shed = await http.post(CHAT, json=HELLO | {"n": 2})
        assert (shed.status_code, shed.headers["retry-after"], shed.json()["error"]["code"]) == (429, "1", "overloaded")
        assert "x-should-retry" not in shed.headers and len(engine.jobs) == 2
        assert [(await http.get(path)).status_code for path in ("/health", "/v1/models")] == [200, 200]
        assert 'formwork_refusals_total{status="429"} 1.0' in (await http.get("/metrics")).text
        assert (await http.post(CHAT, json=HELLO)).status_code == 200
        waiting.cancel()
        await until(lambda: not engine.running)
        await http.get("/live")
        assert (await http.post(CHAT, json=HELLO | {"n": 5})).status_code == 200


async def test_heavy_requests_that_fill_their_memory_leave_room_for_light_ones():
    engine, heavy = ScriptedEngine("m", Say(end=FOREVER), "Hi"), saying("a" * 2**20)
    async with serving(engine, http={"max_held_mb": 2}) as http:
        waiting = asyncio.create_task(http.post(CHAT, json=heavy))
        await until(lambda: engine.running)
        assert [(await http.post(CHAT, json=body)).status_code for body in (heavy, HELLO)] == [429, 200]
        waiting.cancel()
        await until(lambda: not engine.running)
        await http.get("/live")
        assert (await http.post(CHAT, json=heavy)).status_code == 200


async def test_a_server_that_is_not_ready_is_alive():
    async with serving(ScriptedEngine("m", "Hi"), start=False, api_key="key") as http:
        assert [(await http.get(path)).status_code for path in ("/live", "/health")] == [200, 503]
