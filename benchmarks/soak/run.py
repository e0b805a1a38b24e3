"""A whole soak: rounds of traffic under faults, then `kill -9`, and the checks."""

import asyncio
import itertools
import json
import sys
from collections import Counter
from dataclasses import dataclass

import psutil

from benchmarks.soak import checks
from benchmarks.soak.checks import Row, Sample
from benchmarks.soak.client import Seen
from benchmarks.soak.faults import STRIKES, Faults
from benchmarks.soak.site import Site
from benchmarks.soak.traffic import CLIENTS, Traffic

STRUCK_SHARE = 0.25  # of the rounds; engines then live on, so that their memory can be watched
ORPHAN_SECONDS = 60


@dataclass(frozen=True)
class Soak:
    site: Site
    replies: list[Seen]
    faults: Counter[str]
    samples: list[Sample]
    requests: list[Row]
    attempts: list[Row]
    after_kill: list[str]

    def breaches(self) -> dict[str, list[str]]:
        would_write = {model.name: model.would_write for model in self.site.models}
        return {
            "invalid successes": list(checks.invalid_successes(self.replies, self.site.shelf.schemas)),
            "answers to the wrong caller": list(checks.strays(self.replies, would_write)),
            "hangs": list(checks.hangs(self.replies)),
            "unexplained errors": list(checks.wrong_errors(self.replies)),
            "ledger disagreements": list(checks.disagreements(self.replies, self.requests, self.attempts)),
            "growth in memory or files": list(checks.growth(self.samples)),
            "harm from kill -9": self.after_kill,
        }


async def soak(site: Site, requests: int, rounds: int, seed: int) -> Soak:
    traffic, size, samples = Traffic(site.server.root, site.shelf, seed), -(-requests // rounds), []
    faults, strikes = Faults(site, traffic, size), itertools.cycle(STRIKES)
    for number in range(rounds):
        async with traffic.flowing(), asyncio.TaskGroup() as during:
            during.create_task(traffic.replies_pass(size))
            during.create_task(faults.change_grammars())
            during.create_task(faults.lose_database())
            if number < STRUCK_SHARE * rounds:
                during.create_task(faults.strike(next(strikes)))
        await faults.settled()
        await faults.recorded()
        samples += [_sample(process, len(traffic.replies)) for process in (site.process, *site.process.children())]
        print(f"Round {number + 1} of {rounds}: {len(traffic.replies):,} requests so far", file=sys.stderr)
        if number + 1 < rounds:
            await faults.release()
    replies, (rows, attempts) = list(traffic.replies), site.ledger()
    return Soak(site, replies, faults.counts, samples, rows, attempts, await _kill(site, traffic, rows))


def _sample(process: psutil.Process, requests: int) -> Sample:
    return Sample(process.pid, requests, process.memory_info().rss, process.num_fds())


async def _kill(site: Site, traffic: Traffic, before: list[Row]) -> list[str]:
    """Under load, so that a write may be under way. No connection of ours stays open to recover the ledger for it."""
    site.database.engine.dispose()
    engines = site.process.children()
    async with traffic.flowing():
        await traffic.replies_pass(4 * CLIENTS)
        site.process.kill()
    counted = json.loads(await site.command("ledger", "--json"))["requests"]["total"]
    after, attempts = site.ledger()
    harm = [*site.damage(), *checks.torn_records(after, attempts), *checks.lost_records(before, after, counted)]
    for engine in await survivors(engines, ORPHAN_SECONDS):
        harm.append(f"Engine {engine.pid} outlived its server")
        engine.kill()
    return harm


async def survivors(engines: list[psutil.Process], seconds: float) -> list[psutil.Process]:
    for _ in range(round(seconds * 10)):
        if not (engines := [engine for engine in engines if _is_alive(engine)]):
            break
        await asyncio.sleep(0.1)
    return engines


def _is_alive(process: psutil.Process) -> bool:
    """In a container, nobody may be there to reap an orphan."""
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
