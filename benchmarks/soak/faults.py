"""What goes wrong during a round. The three kinds of fault run side by side, so they overlap."""

import asyncio
import signal
from collections import Counter
from collections.abc import Callable

import httpx
import psutil

from benchmarks.soak.site import Site
from benchmarks.soak.traffic import Traffic

RECOVERY_SECONDS = 600
# The signal, and how many of the busiest engines get it.
STRIKES = {
    "primary killed": (signal.SIGKILL, 1),
    "both engines killed": (signal.SIGKILL, 2),
    "primary frozen": (signal.SIGSTOP, 1),
}


class Faults:
    def __init__(self, site: Site, traffic: Traffic, round_size: int) -> None:
        self.counts: Counter[str] = Counter()
        self._site, self._traffic, self._beat = site, traffic, max(round_size // 10, 1)
        self._trial: str | None = None

    async def strike(self, name: str) -> None:
        number, count = STRIKES[name]
        victims = (await self._engines_by_work())[:count]
        for victim in victims:
            victim.send_signal(number)
        self.counts[name] += 1
        await self._until("/health", lambda _: not any(victim.is_running() for victim in victims))
        await self.settled()
        await asyncio.wait_for(self._traffic.primary_answers(), RECOVERY_SECONDS)

    async def lose_database(self) -> None:
        await self._traffic.replies_pass(2 * self._beat)
        await asyncio.to_thread(self._site.set_database, working=False)
        try:
            await self._until("/health", lambda reply: reply.json()["ledger"] == "failing")
            self.counts["database stopped" if self._site.postgres else "disk full"] += 1
            await self._until("/console", lambda reply: "The ledger cannot be written" in reply.text)
            await self._traffic.replies_pass(3 * self._beat)
        finally:
            await asyncio.to_thread(self._site.set_database, working=True)

    async def change_grammars(self) -> None:
        shelf = self._site.shelf
        for change in (shelf.add, shelf.tear, shelf.rewrite, shelf.remove, shelf.restore):
            await self._traffic.replies_pass(self._beat)
            change()
            self.counts["grammar files changed"] += 1
            await asyncio.sleep(1.2)  # the server looks once a second

    async def release(self) -> None:
        """By turns, the newest version goes on trial and gets all traffic. So the faults meet a rollout too."""
        newest = next(reversed(self._site.shelf.schemas))
        await self._site.command(
            "grammar", "promote", "--force", *([self._trial, "--all"] if self._trial else [newest])
        )
        self._trial = None if self._trial else newest
        self.counts["versions promoted"] += 1

    async def settled(self) -> None:
        await self._until("/health", lambda reply: reply.json()["primary"] == reply.json()["fallback"] == "ready")

    async def recorded(self) -> None:
        await asyncio.sleep(0.5)  # the server may not yet have seen the last client leave
        await self._until("/metrics", lambda reply: "\nformwork_ledger_backlog 0.0" in reply.text)

    async def _engines_by_work(self) -> list[psutil.Process]:
        """They are the server's only children. Nothing outside says which is the primary, but it does the work."""
        before = {engine: engine.cpu_times().user for engine in self._site.process.children()}
        await self._traffic.replies_pass(self._beat)
        return sorted(before, key=lambda engine: before[engine] - engine.cpu_times().user)

    async def _until(self, path: str, holds: Callable[[httpx.Response], bool]) -> None:
        async with asyncio.timeout(RECOVERY_SECONDS), httpx.AsyncClient(timeout=None) as http:
            while not holds(await http.get(self._site.server.root + path)):  # noqa: ASYNC110
                await asyncio.sleep(0.25)
