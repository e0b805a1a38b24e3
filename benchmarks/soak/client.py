"""Sends an order, and writes down what a client would have seen."""

import asyncio
import json
import time
from dataclasses import dataclass, field
from typing import Any, Literal

import httpx

from benchmarks.soak.orders import RESPONSES, Order


@dataclass
class Choice:
    text: str = ""  # the content, or the arguments of a call
    finish: str | None = None
    level: str | None = None


@dataclass
class Seen:
    order: Order
    end: Literal["answered", "error", "left", "hung", "broken"] = "broken"
    status: int | None = None
    id: str | None = None
    model: str | None = None
    grammar: str | None = None
    error: str | None = None
    choices: dict[int, Choice] = field(default_factory=dict)
    seconds: float = 0


async def send(http: httpx.AsyncClient, order: Order, hang_seconds: float) -> Seen:
    seen, began = Seen(order), time.monotonic()
    leaves_waiting = order.patience is not None and not order.body["stream"]
    try:
        async with asyncio.timeout(order.patience if leaves_waiting else hang_seconds):
            await _exchange(http, seen)
    except TimeoutError:
        seen.end = "left" if leaves_waiting else "hung"
    except (httpx.TransportError, json.JSONDecodeError) as error:
        seen.end, seen.error = "broken", repr(error)
    seen.seconds = time.monotonic() - began
    return seen


async def _exchange(http: httpx.AsyncClient, seen: Seen) -> None:
    order = seen.order
    async with http.stream("POST", order.path, json=order.body) as response:
        seen.status, seen.id = response.status_code, response.headers.get("x-request-id")
        if not response.headers["content-type"].startswith("text/event-stream"):
            _take(seen, json.loads(await response.aread()))
        else:
            async for line in response.aiter_lines():
                if line.startswith("data: {"):
                    _take(seen, json.loads(line.removeprefix("data: ")))
                    if order.patience is not None:
                        seen.end = "left"
                        return
    finished = [choice for choice in seen.choices.values() if choice.finish]
    seen.end = "error" if seen.error else "answered" if len(finished) == order.body.get("n", 1) else "broken"


def _take(seen: Seen, event: dict[str, Any]) -> None:
    if event.get("error"):
        seen.error = event["error"]["code"]
    elif seen.order.path == RESPONSES:
        _take_response(seen, event)
    else:
        for each in event["choices"]:
            choice = seen.choices.setdefault(each["index"], Choice())
            said = each.get("message") or each.get("delta") or {"content": each.get("text")}
            arguments = [call["function"]["arguments"] for call in said.get("tool_calls") or ()]
            choice.text += (said.get("content") or "") + "".join(arguments)
            if each["finish_reason"]:
                _finish(seen, choice, each["finish_reason"], event | each)


def _take_response(seen: Seen, event: dict[str, Any]) -> None:
    choice, response = seen.choices.setdefault(0, Choice()), event.get("response", event)
    if event.get("type") == "response.output_text.delta":
        choice.text += event["delta"]
    if finish := {"completed": "stop", "incomplete": "length"}.get(response.get("status")):
        if not seen.order.body["stream"]:
            choice.text = response["output"][0]["content"][0]["text"]
        _finish(seen, choice, finish, response)


def _finish(seen: Seen, choice: Choice, finish: str, reply: dict[str, Any]) -> None:
    choice.finish, choice.level = finish, reply["formwork"]["level"]
    seen.model, seen.grammar = reply["model"], reply["formwork"].get("grammar")
