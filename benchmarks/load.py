"""Sends cases to an OpenAI-style URL and sums up what came back."""

import asyncio
import json
import os
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass, field

import httpx
import numpy as np
from rich.console import Console
from rich.table import Table

from benchmarks.cases import Case

TIMEOUT_SECONDS = 600


@dataclass(frozen=True)
class Result:
    id: str
    seconds: float
    text: str = ""
    valid: bool = False
    right_fields: int = 0
    fields: int = 0
    tokens: int = 0
    passes: int | None = None  # only Formwork reports them
    error: str | None = None
    prompt_tokens: int = 0
    first_token_seconds: float | None = None  # only a stream shows it


@dataclass
class Run:
    results: list[Result] = field(default_factory=list)
    seconds: float = 0.0

    def __add__(self, other: "Run") -> "Run":
        return Run(self.results + other.results, self.seconds + other.seconds)

    @property
    def valid_per_second(self) -> float:
        return sum(result.valid for result in self.results) / self.seconds

    @property
    def tokens_per_second(self) -> float:
        return sum(result.tokens for result in self.results if result.valid) / self.seconds

    def figures(self) -> dict[str, str]:
        results = self.results
        p50, p99 = np.percentile([result.seconds for result in results], [50, 99])
        passes, fields = sum(result.passes or 0 for result in results), sum(result.fields for result in results)
        return {
            "valid": f"{sum(result.valid for result in results)}/{len(results)}",
            "valid/s": f"{self.valid_per_second:.2f}",
            "p50 s": f"{p50:.2f}",
            "p99 s": f"{p99:.2f}",
            "tokens/pass": f"{sum(result.tokens for result in results) / passes:.2f}" if passes else "-",
            "fields right": f"{sum(result.right_fields for result in results) / fields:.1%}" if fields else "-",
        }


def print_table(rows: list[dict[str, str]]) -> None:
    table = Table(*rows[0], box=None)
    for row in rows:
        table.add_row(*row.values())
    Console(width=160, markup=False).print(table)


async def measure(url: str, cases: list[Case], concurrency: int, body: dict) -> Run:
    """`body` adds to every request. The key, if any, comes from FORMWORK_API_KEY."""
    key = os.environ.get("FORMWORK_API_KEY")
    headers = {"authorization": f"Bearer {key}"} if key else {}
    limits = httpx.Limits(max_connections=concurrency, max_keepalive_connections=concurrency)
    async with httpx.AsyncClient(base_url=url, headers=headers, timeout=TIMEOUT_SECONDS, limits=limits) as client:
        if "model" not in body:
            body = {"model": (await client.get("models")).raise_for_status().json()["data"][0]["id"], **body}
        turns = asyncio.Semaphore(concurrency)

        async def in_turn(case: Case) -> Result:
            async with turns:
                return await _ask(client, case, body)

        started = time.perf_counter()
        results = await asyncio.gather(*map(in_turn, cases))
        return Run(results, time.perf_counter() - started)


@dataclass
class _Reply:
    """What a server said, whole or in chunks."""

    text: str = ""
    finish_reason: str | None = None
    usage: dict = field(default_factory=dict)
    passes: int | None = None
    error: str | None = None

    def add(self, part: dict) -> None:
        self.usage = part.get("usage") or self.usage
        self.passes = part.get("formwork", {}).get("forward_passes", self.passes)
        self.error = json.dumps(part["error"]) if "error" in part else self.error
        for choice in part.get("choices", []):
            self.text += _text_of(choice["delta"]) if "delta" in choice else _text_of(choice["message"])
            self.finish_reason = choice.get("finish_reason") or self.finish_reason


def _text_of(message: dict) -> str:
    """A call becomes the document that a server without tools would write."""
    calls = [call["function"] for call in message.get("tool_calls") or []]
    written = [f'{{"name": {json.dumps(call["name"])}, "arguments": {call["arguments"]}}}' for call in calls]
    return "".join(written) or message.get("content") or ""


async def _parts(client: httpx.AsyncClient, request: dict) -> AsyncIterator[dict]:
    try:
        async with client.stream("POST", "chat/completions", json=request) as response:
            if response.is_error:
                yield {"error": f"{response.status_code} {(await response.aread()).decode()}"}
            elif not request.get("stream"):
                yield json.loads(await response.aread())
            else:
                async for line in response.aiter_lines():
                    if line.startswith("data: {"):
                        yield json.loads(line.removeprefix("data: "))
    except httpx.TransportError as failure:
        yield {"error": repr(failure)}


async def _ask(client: httpx.AsyncClient, case: Case, body: dict) -> Result:
    reply, first_token_seconds = _Reply(), None
    started = time.perf_counter()
    async for part in _parts(client, case.request() | body):
        reply.add(part)
        if body.get("stream") and reply.text and first_token_seconds is None:
            first_token_seconds = time.perf_counter() - started
    seconds = time.perf_counter() - started
    value = None if reply.error else case.parse(reply.text, reply.finish_reason)
    return Result(
        case.id,
        seconds,
        reply.text,
        value is not None,
        *case.score(value),
        tokens=reply.usage.get("completion_tokens", 0),
        passes=reply.passes,
        error=reply.error,
        prompt_tokens=reply.usage.get("prompt_tokens", 0),
        first_token_seconds=first_token_seconds,
    )
