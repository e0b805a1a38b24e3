"""python -m benchmarks.soak [--requests N] [--rounds N] [--seed N] [--postgres]

It starts a server of its own on Linux, and exits with 1 if any check finds a breach.
"""

import asyncio
import time
from collections import Counter

import typer

from benchmarks.soak.checks import WARM_REQUESTS
from benchmarks.soak.run import Soak, soak
from benchmarks.soak.site import built

_SHOWN = 5


def main(requests: int = 21_000, rounds: int = 12, seed: int = 0, postgres: bool = False) -> None:
    with built(postgres) as site:
        began = time.monotonic()
        done = asyncio.run(soak(site, requests, rounds, seed))
    print(f"{len(done.replies):,} requests in {time.monotonic() - began:.0f} s")
    _describe(done)
    breaches = done.breaches()
    for check, lines in breaches.items():
        print(f"{check}: {len(lines)}", *lines[:_SHOWN], sep="\n  ")
    raise typer.Exit(any(breaches.values()))


def _describe(done: Soak) -> None:
    answered = [seen.choices[0] for seen in done.replies if seen.end == "answered"]
    tallies = {
        "faults": done.faults,
        "endings": Counter(seen.error if seen.end == "error" else seen.end for seen in done.replies),
        "answers": Counter(f"{choice.level} {choice.finish}" for choice in answered),
    }
    for name, counts in tallies.items():
        print(f"{name}:", ", ".join(f"{count:,} {what}" for what, count in counts.most_common()))
    print(f"slowest reply: {max(seen.seconds for seen in done.replies):.1f} s")
    if len(done.replies) < 2 * WARM_REQUESTS:
        print("This run is too short to judge memory, as bounded caches are still filling.")
    for pid in dict.fromkeys(sample.pid for sample in done.samples):
        own = [f"{sample.memory / 2**20:.0f}/{sample.files}" for sample in done.samples if sample.pid == pid]
        print("server" if pid == done.site.process.pid else "engine", "MB/files after each round:", *own)


if __name__ == "__main__":
    typer.run(main)
