"""The real HTTP server on loopback, over scripted engines."""

import asyncio
import json
import socket
import tempfile
from contextlib import asynccontextmanager

import httpx
import openai

from formwork.api.server import create_app, server_for
from formwork.app.service import Service
from formwork.app.settings import Settings
from formwork.parts import Parts, ToolCall
from tests.scripted import Say

HELLO = {"messages": [{"role": "user", "content": "Hello"}]}
CHAT = "/v1/chat/completions"


@asynccontextmanager
async def serving(*engines, start=True, **settings):
    with tempfile.TemporaryDirectory() as data, socket.create_server(("127.0.0.1", 0)) as listener:
        service = Service(Settings(primary={"model": "scripted"}, data_dir=data, **settings), list(engines))
        if start:
            await service.start()
        server = server_for(create_app(service), service.settings.http)
        running = asyncio.create_task(server.serve([listener]))
        try:
            async with httpx.AsyncClient(base_url=f"http://127.0.0.1:{listener.getsockname()[1]}", timeout=60) as http:
                yield http
        finally:
            server.should_exit = True
            await running
            await service.close()


def official(http):
    """The official client for the same server."""
    return openai.AsyncOpenAI(base_url=str(http.base_url.join("/v1")), api_key="unused", max_retries=0)


def function(name, parameters=None):
    return {"type": "function", "function": {"name": name, "parameters": parameters}}


def calling(*calls, thinking="", **options):
    """A scripted reply that makes calls, each a name and its arguments, in pieces."""
    parts = [Parts(thinking)]
    for index, (name, arguments) in enumerate(calls):
        pieces = [ToolCall(name, "", index), ToolCall("", arguments[:3], index), ToolCall("", arguments[3:], index)]
        parts += [Parts(calls=(piece,)) for piece in pieces]
    return Say(parts=tuple(parts), **options)


def events_of(response):
    return [json.loads(line[5:]) for line in response.text.splitlines() if line.startswith("data: {")]


async def chat(http, stream=False, **body):
    """The first choice as (content, thinking, calls, finish reason). A stream that fails ends in its error's code."""
    response = await http.post(CHAT, json=HELLO | body | {"stream": stream})
    assert response.status_code == 200, response.text
    events = events_of(response) if stream else [response.json()]
    choices = [event["choices"][0] for event in events if event.get("choices")]
    said = [choice["delta" if stream else "message"] for choice in choices]
    calls = []
    for call in (call for message in said for call in message.get("tool_calls", ())):
        if "id" in call:
            calls.append((call["function"]["name"], ""))
        calls[-1] = (calls[-1][0], calls[-1][1] + call["function"]["arguments"])
    content, thinking = ("".join(message.get(name) or "" for message in said) for name in ("content", "reasoning"))
    return content, thinking, calls, events[-1].get("error", {}).get("code") or choices[-1]["finish_reason"]


async def until(condition):
    async with asyncio.timeout(120):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.01)
