"""The race judges answers itself, whatever a server says of them."""

import json
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

from benchmarks.cases import Case
from benchmarks.load import measure
from benchmarks.suites.parts import TEXT, integer, record

PERSON = {"name": "Ada", "home": {"floor": 3}}
SCHEMA = record(name=TEXT, home=record(floor=integer(0, 9)))


class Parrot(BaseHTTPRequestHandler):
    """Answers with the status and body that the request's message holds."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        status, body = json.loads(request["messages"][0]["content"])
        self.send_response(status)
        self.end_headers()
        self.wfile.write(body.encode())


@pytest.fixture(scope="module")
def ask():
    with HTTPServer(("127.0.0.1", 0), Parrot) as server:
        Thread(target=server.serve_forever, args=[0.01]).start()

        async def ask(body, status=200, schema=SCHEMA, expected=PERSON, **fields):
            case = Case("only", schema, [{"role": "user", "content": json.dumps([status, body])}], expected)
            return await measure(f"http://127.0.0.1:{server.server_port}/v1", [case], 1, {"model": "m", **fields})

        yield ask
        server.shutdown()


def reply(content, finish_reason="stop", **message):
    choice = {"message": {"content": content, **message}, "finish_reason": finish_reason}
    return json.dumps({"choices": [choice], "usage": {"prompt_tokens": 5, "completion_tokens": 7}})


def events(*chunks):
    return "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks) + "data: [DONE]\n\n"


def delta(content, finish_reason=None):
    return {"choices": [{"delta": {"content": content}, "finish_reason": finish_reason}]}


async def test_a_valid_answer_counts_and_is_scored_by_its_leaves(ask):
    run = await ask(reply('{"name": "Ada", "home": {"floor": 4}}'))
    [result] = run.results
    assert run.valid_per_second == 1 / run.seconds
    assert (result.right_fields, result.fields, result.prompt_tokens, result.tokens) == (1, 2, 5, 7)
    assert result.first_token_seconds is None


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (reply('{"name": "Ada", "home": {"floor": 30}}'), 200),
        (reply('{"name": "Ada", "home": {"floor": 3}'), 200),
        (reply(json.dumps(PERSON), "length"), 200),
        (reply(None), 200),
        (reply(json.dumps(PERSON)), 500),
    ],
)
async def test_an_invalid_answer_counts_for_nothing(ask, body, status):
    run = await ask(body, status)
    assert run.valid_per_second == run.tokens_per_second == 0
    assert (run.results[0].right_fields, run.results[0].fields) == (0, 2)


async def test_a_stream_is_joined_and_gives_its_first_token_and_usage(ask):
    usage = {"choices": [], "usage": {"completion_tokens": 9}}
    body = events(delta(""), delta('{"name": "Ada", '), delta('"home": {"floor": 3}}', "stop"), usage)
    [result] = (await ask(body, stream=True)).results
    assert (result.valid, result.right_fields, result.tokens) == (True, 2, 9)
    assert result.first_token_seconds is not None


@pytest.mark.parametrize("ending", [[], [delta("", "stop"), {"error": {"message": "gone"}}]])
async def test_a_stream_that_breaks_off_or_fails_is_not_valid(ask, ending):
    assert (await ask(events(delta(json.dumps(PERSON)), *ending), stream=True)).valid_per_second == 0


@pytest.mark.parametrize(("arguments", "valid"), [('{"minutes": 5}', True), ('{"minutes": 50}', False)])
async def test_a_tool_call_is_checked_as_a_document(ask, arguments, valid):
    schema = record(name={"const": "wait"}, arguments=record(minutes=integer(1, 9)))
    body = reply(None, "tool_calls", tool_calls=[{"function": {"name": "wait", "arguments": arguments}}])
    assert (await ask(body, schema=schema)).results[0].valid is valid


async def test_prose_counts_its_tokens_though_the_budget_cut_it(ask):
    run = await ask(reply("Once upon a", "length"), schema=None, expected=None)
    assert run.tokens_per_second == 7 / run.seconds
