"""Tries each limit, with the server's memory capped and an ordinary client asking all the while.

    python -m benchmarks.limits [--cap-mb 1024] [--only past|growth|crowds]

The engine computes nothing, so the figures are the front end's. The cap is on its data, above what it held at first.
It needs Linux. The exit status is 1 if a refusal is late or no 4xx, or if the ordinary client gets an error.
"""

import argparse
import asyncio
import json
import re
import resource
import sys
from collections import Counter
from collections.abc import Awaitable, Callable
from pathlib import Path

import uvloop

from benchmarks import limits_cases as cases
from benchmarks.front_end_client import Client, Reply, head, post_once, send_once
from benchmarks.front_end_server import order, running
from benchmarks.load import print_table
from benchmarks.servers import Server

REFUSAL_SECONDS = 2
CLIENT_SECONDS = 3
Act = Callable[[], Awaitable[list[Reply]]]


class Trials:
    def __init__(self, server: Server, cap_mb: int) -> None:
        self.misses: list[str] = []
        self._server = server
        self._proc = Path(f"/proc/{server.process.pid}")
        self._cap_mb = cap_mb
        self._resting = 0.0  # megabytes

    async def run(self, only: str | None) -> None:
        await post_once(self._server, order())
        self._resting = self._megabytes("VmRSS")
        cap = int((self._megabytes("VmData") + self._cap_mb) * cases.MB)
        resource.prlimit(self._server.process.pid, resource.RLIMIT_DATA, (cap, cap))
        for name, part in {"growth": self._growth, "past": self._past, "crowds": self._crowds}.items():
            if only in (None, name):
                print_table(await part())

    async def _past(self) -> list[dict[str, str]]:
        rows = []
        for name, build in cases.PAST_A_LIMIT.items():
            row, [reply] = await self._trial(name, self._sending(build()))
            if not 400 <= reply.status < 500 or reply.seconds > REFUSAL_SECONDS:
                self.misses.append(name)
            rows.append(row | {"message": json.loads(reply.body)["error"]["message"][:60]})
        return rows

    async def _growth(self) -> list[dict[str, str]]:
        rows = []
        for name, (build, usual) in cases.GROWING.items():
            for size in (usual, 10 * usual):
                row, [reply] = await self._trial(f"{name}: {size:,}", self._sending(build(size)))
                if reply.status != 200:
                    self.misses.append(f"{name}: {reply.body.decode()}")
                rows.append(row)
        return rows

    async def _crowds(self) -> list[dict[str, str]]:
        crowds = {
            "1,000 that send nothing": self._sending(b"", 1000),
            "1,000 that stop in their headers": self._sending(head(0)[:-4], 1000),
            "1,000 that stop in their body": self._sending(head(1000) + b"{", 1000),
            "100 that stop after 15 of 16 MB": self._sending(head(16 * cases.MB) + b" " * 15 * cases.MB, 100),
            "50 prompts of 15 MB": self._sending(cases.PAST_A_LIMIT["a prompt of 15 MB"](), 50),
            "8 schemas of 28,000 properties": self._sending_each([cases.with_fields(28_001 + n) for n in range(8)]),
        }
        return [(await self._trial(name, act))[0] for name, act in crowds.items()]

    def _sending(self, data: bytes, clients: int = 1) -> Act:
        return self._sending_each([data] * clients)

    def _sending_each(self, requests: list[bytes]) -> Act:
        return lambda: asyncio.gather(*(send_once(self._server, data) for data in requests))

    async def _trial(self, name: str, act: Act) -> tuple[dict[str, str], list[Reply]]:
        (self._proc / "clear_refs").write_text("5")  # which resets the peak
        others, over = [], asyncio.Event()
        bystander = asyncio.create_task(self._ask_on(others, over))
        replies = await act()
        over.set()
        await bystander
        if any(reply.status != 200 for reply in others):
            self.misses.append(f"the ordinary client, beside {name}")
        statuses = Counter(reply.status or "closed" for reply in replies)
        row = {
            "request": name,
            "status": ", ".join(f"{status}" + f" × {count}" * (count > 1) for status, count in statuses.items()),
            "seconds": f"{max(reply.seconds for reply in replies):.2f}",
            "added MB": f"{self._megabytes('VmHWM') - self._resting:.0f}",
            "others' worst s": f"{max(reply.seconds for reply in others):.2f}",
        }
        return row, replies

    async def _ask_on(self, replies: list[Reply], over: asyncio.Event) -> None:
        client = await Client.connect(self._server)
        while not (replies and over.is_set()):
            replies.append(await client.post(order(len(replies))))
            await asyncio.sleep(0.01)
        client.transport.close()

    def _megabytes(self, field: str) -> float:
        return int(re.findall(rf"{field}:\s+(\d+)", (self._proc / "status").read_text())[0]) / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cap-mb", type=int, default=1024)
    parser.add_argument("--only", choices=("past", "growth", "crowds"))
    options = parser.parse_args()
    with running(http__client_seconds=CLIENT_SECONDS) as server:
        trials = Trials(server, options.cap_mb)
        uvloop.run(trials.run(options.only))
    if trials.misses:
        sys.exit("Missed: " + "; ".join(trials.misses))


if __name__ == "__main__":
    main()
