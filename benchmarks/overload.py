"""Offers a server ten times what it can answer, and then stops it with requests in flight.

    python -m benchmarks.overload [--seconds 15] [--max-queued 1024]

The engine computes nothing but takes its time: 64 requests to a pass, and 0.64 s an answer, so 100 answers a second.
Requests arrive on a timetable, whatever became of earlier ones, and each on a connection of its own.
"""

import argparse
import asyncio
import time

import numpy as np
import psutil
import uvloop

from benchmarks.front_end_client import Reply, post_once
from benchmarks.front_end_server import document, order, running
from benchmarks.load import print_table
from benchmarks.servers import Server

CAPACITY = 100
PACE = ("--tokens-a-pass", "1000", "--pass-seconds", "0.64")


def is_answer(reply: Reply) -> bool:
    if reply.status == 200 and reply.pieces() == [document(1)]:
        return True
    if reply.status == 429 and b"retry-after" in reply.headers:
        return False
    raise RuntimeError(f"Neither answered nor shed: {reply}")


async def phase(server: Server, load: float, seconds: float) -> dict[str, str]:
    """It lasts until its last reply."""
    began, tasks = time.perf_counter(), []
    for number in range(int(load * CAPACITY * seconds)):
        await asyncio.sleep(began + number / (load * CAPACITY) - time.perf_counter())
        tasks.append(asyncio.create_task(post_once(server, order(number))))
    offered, memory = len(tasks) / (time.perf_counter() - began), psutil.Process(server.process.pid).memory_info().rss
    replies = await asyncio.gather(*tasks)
    elapsed = time.perf_counter() - began
    answered, shed = ([reply.seconds for reply in replies if is_answer(reply) is kind] for kind in (True, False))
    return {
        "offered/s": f"{offered:,.0f}",
        "answered/s": f"{len(answered) / elapsed:.0f}",
        "shed": f"{len(shed) / len(replies):.0%}",
        "answer p99 s": f"{np.percentile(answered, 99):.1f}",
        "slowest 429 s": f"{max(shed):.2f}" if shed else "-",
        "drained in s": f"{elapsed - seconds:.1f}",
        "memory MB": f"{memory / 2**20:.0f}",
    }


async def shut_down(server: Server, requests: int) -> str:
    tasks = [asyncio.create_task(post_once(server, order(number))) for number in range(requests)]
    await asyncio.sleep(1)
    in_flight = [task for task in tasks if not task.done()]
    server.process.terminate()
    answered = sum(map(is_answer, await asyncio.gather(*in_flight)))
    status = await asyncio.to_thread(server.process.wait)
    return f"SIGTERM: {answered} of {len(in_flight)} requests in flight were answered; the exit status was {status}"


async def main(seconds: float, max_queued: int) -> None:
    with running(*PACE, primary__max_queued=max_queued) as server:
        print_table([await phase(server, load, seconds if load > 1 else seconds / 3) for load in (0.8, 10, 0.8)])
        print(await shut_down(server, min(500, max_queued)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=15)
    parser.add_argument("--max-queued", type=int, default=1024)
    uvloop.run(main(**vars(parser.parse_args())))
