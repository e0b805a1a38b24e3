"""Clients that are slow, or that never finish."""

import asyncio
import json
from contextlib import asynccontextmanager, closing

import pytest

from tests.api.rig import CHAT, HELLO, serving, until
from tests.scripted import Say, ScriptedEngine

IMPATIENT = {"client_seconds": 0.3}
OPENING = f"POST {CHAT} HTTP/1.1\r\nhost: localhost\r\n".encode()


def request(body):
    text = json.dumps(body).encode()
    return OPENING + b"content-length: %d\r\n\r\n%b" % (len(text), text)


@asynccontextmanager
async def sent(http, data):
    reader, writer = await asyncio.open_connection(http.base_url.host, http.base_url.port)
    with closing(writer):
        writer.write(data)
        async with asyncio.timeout(120):
            yield reader, writer


@pytest.mark.parametrize(
    ("data", "status", "code"),
    [
        (OPENING, 408, "request_timeout"),
        (request(HELLO)[:-1], 408, "request_timeout"),
        (OPENING + b"x: " + b"x" * 33_000, 431, "headers_too_large"),
        (OPENING + b"x: y\r\n" * 6000 + b"\r\n", 431, "headers_too_large"),
        (OPENING + b"transfer-encoding: chunked\r\n\r\n1\r\n{\r\n0\r\nx: " + b"x" * 66_000, 431, "headers_too_large"),
        (OPENING + b"content-length: 99999999999\r\n\r\n", 413, "request_too_large"),
    ],
    ids=["headers", "body", "long header", "many headers", "long trailer", "announced body"],
)
async def test_a_request_that_does_not_end_gets_one_refusal_and_its_connection_is_closed(data, status, code):
    async with serving(ScriptedEngine("m", "Hi"), http=IMPATIENT) as http, sent(http, data) as (reader, _):
        head, body = (await reader.read()).split(b"\r\n\r\n")
    assert (int(head.split()[1]), json.loads(body)["error"]["code"]) == (status, code)


async def test_a_connection_that_sends_nothing_is_closed():
    async with serving(ScriptedEngine("m", "Hi"), http=IMPATIENT) as http, sent(http, b"") as (reader, _):
        assert await reader.read() == b""


@pytest.mark.parametrize(("step", "status"), [(1, b"408"), (400, b"200")])
async def test_a_body_may_take_long_only_if_it_keeps_a_pace(step, status):
    data = request(HELLO | {"user": "x" * 16_000})
    async with serving(ScriptedEngine("m", "Hi"), http=IMPATIENT) as http, sent(http, data[:200]) as (reader, writer):
        reply = asyncio.create_task(reader.readline())
        for start in range(200, len(data), step):
            writer.write(data[start : start + step])
            if (await asyncio.wait([reply], timeout=0.02))[0]:
                break
        assert (await reply).split()[1] == status


async def test_the_time_that_an_answer_takes_is_not_held_against_the_client():
    async with serving(ScriptedEngine("m", Say("Hi", seconds_per_piece=1)), http=IMPATIENT) as http:
        assert (await http.post(CHAT, json=HELLO)).status_code == 200


async def test_a_client_that_stops_reading_loses_its_stream_and_frees_the_engine():
    engine = ScriptedEngine("m", Say("x" * 2**26, piece=2**16))
    async with serving(engine, http=IMPATIENT) as http, sent(http, request(HELLO | {"stream": True})):
        await until(lambda: engine.pieces_given and not engine.running)
    assert engine.pieces_given < 2**10


async def test_at_the_limit_on_connections_one_that_dawdles_makes_way_and_one_being_answered_stays():
    engine = ScriptedEngine("m", Say("Hi", seconds_per_piece=1), "Hi")
    async with serving(engine, http={"max_connections": 2}) as http, sent(http, request(HELLO)) as (answered, _):
        await until(lambda: engine.jobs)
        async with sent(http, OPENING) as (dawdling, _):
            await asyncio.sleep(0.05)
            assert (await http.post(CHAT, json=HELLO)).status_code == 200
            assert b" 200 " not in await dawdling.read()
        assert b" 200 " in await answered.readline()
