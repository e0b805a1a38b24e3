"""Clients that send one order after another, and never retry."""

import asyncio
import itertools
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from random import Random

import httpx

from benchmarks.soak.client import Seen, send
from benchmarks.soak.orders import order_for
from benchmarks.soak.shelf import Shelf

CLIENTS = 16
HANG_SECONDS = 120
_REST_SECONDS = 1  # after a 503, or an outage would use up the requests at no cost to the server


class Traffic:
    def __init__(self, root: str, shelf: Shelf, seed: int) -> None:
        self.replies: list[Seen] = []
        self._root, self._shelf, self._dice = root, shelf, Random(seed)
        self._numbers = itertools.count()

    @asynccontextmanager
    async def flowing(self) -> AsyncIterator[None]:
        """At its end, every request has ended and every connection is closed."""
        stop = asyncio.Event()
        async with httpx.AsyncClient(base_url=self._root, timeout=None) as http, asyncio.TaskGroup() as clients:
            for _ in range(CLIENTS):
                clients.create_task(self._client(http, stop))
            yield
            stop.set()

    async def replies_pass(self, count: int) -> None:
        """Faults are paced by replies, so that they bite on a slow machine as on a fast one."""
        goal = len(self.replies) + count
        while len(self.replies) < goal:  # noqa: ASYNC110
            await asyncio.sleep(0.02)

    async def primary_answers(self) -> None:
        """A restarted engine gets no requests while its breaker is open."""
        start = len(self.replies)
        while not any(choice.level == "primary" for seen in self.replies[start:] for choice in seen.choices.values()):
            await self.replies_pass(CLIENTS)

    async def _client(self, http: httpx.AsyncClient, stop: asyncio.Event) -> None:
        while not stop.is_set():
            seen = await send(http, order_for(next(self._numbers), self._dice, self._shelf), HANG_SECONDS)
            self.replies.append(seen)
            if seen.error == "engine_unavailable" or seen.end == "broken":
                await asyncio.sleep(_REST_SECONDS)
