"""How much one front end sustains when its engine costs nothing.

    python -m benchmarks.front_end [--seconds 5] [--concurrency 64] [--only whole|streamed] [--hop yes|no]

HTTP, the ladder, the final check, the log and the ledger are all on. Every prompt differs, every reply is compared with
the expected document, and the clock stops only once the ledger has written its backlog. A stream has an event a token.
"""

import argparse
import asyncio
import itertools
import time

import httpx
import numpy as np
import psutil
import uvloop

from benchmarks.front_end_client import Client, Reply
from benchmarks.front_end_server import document, order, running
from benchmarks.load import print_table
from benchmarks.servers import Server

ITEMS = {"whole": 1, "streamed": 15}
_numbers = itertools.count()


async def flood(server: Server, concurrency: int, seconds: float, stream: bool) -> list[Reply]:
    replies, end = [], time.monotonic() + seconds

    async def ask_on() -> None:
        client = await Client.connect(server)
        while time.monotonic() < end:
            replies.append(await client.post(order(next(_numbers), stream=stream)))
        client.transport.close()

    await asyncio.gather(*(ask_on() for _ in range(concurrency)))
    return replies


def wait_for_ledger(server: Server) -> None:
    with httpx.Client(verify=False) as http:  # plain HTTP, and loading certificates takes a while
        while "formwork_ledger_backlog 0.0" not in (metrics := http.get(f"{server.root}/metrics").text):
            time.sleep(0.02)
    if "formwork_ledger_lost_total 0.0" not in metrics:
        raise RuntimeError("The ledger lost records")


def measure(kind: str, hop: bool, concurrency: int, seconds: float) -> dict[str, str]:
    stream = kind == "streamed"
    flags = ["--items", str(ITEMS[kind]), *(["--tokens-a-pass", "1"] if stream else []), *([] if hop else ["--no-hop"])]
    with running(*flags) as server:
        front_end = psutil.Process(server.process.pid)
        uvloop.run(flood(server, concurrency, 1, stream))
        wait_for_ledger(server)
        began, processor = time.perf_counter(), sum(front_end.cpu_times()[:2])
        replies = uvloop.run(flood(server, concurrency, seconds, stream))
        wait_for_ledger(server)
        elapsed, processor = time.perf_counter() - began, sum(front_end.cpu_times()[:2]) - processor
    events = 0
    for reply in replies:
        if reply.status != 200 or "".join(pieces := reply.pieces()) != document(ITEMS[kind]):
            raise RuntimeError(f"A wrong reply: {reply}")
        events += len(pieces)
    p50, p99 = np.percentile([1000 * reply.seconds for reply in replies], [50, 99])
    return {
        "replies": kind,
        "hop": "yes" if hop else "no",
        "requests/s": f"{len(replies) / elapsed:,.0f}",
        "tokens/s": f"{events / elapsed:,.0f}" if stream else "-",
        "p50 ms": f"{p50:.0f}",
        "p99 ms": f"{p99:.0f}",
        "processor µs": f"{1e6 * processor / events:.0f} a {'token' if stream else 'request'}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=5)
    parser.add_argument("--concurrency", type=int, default=64)
    parser.add_argument("--only", choices=ITEMS)
    parser.add_argument("--hop", choices=("yes", "no"))
    options = parser.parse_args()
    kinds, hops = [options.only] if options.only else ITEMS, [options.hop] if options.hop else ["yes", "no"]
    print_table([measure(kind, hop == "yes", options.concurrency, options.seconds) for kind in kinds for hop in hops])


if __name__ == "__main__":
    main()
