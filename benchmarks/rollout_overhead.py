"""The CPU time that a rollout adds to a request: on its path, and with the writing of the evidence.

python -m benchmarks.rollout_overhead
"""

import json
import tempfile
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from benchmarks.rollout_traffic import TICKETS
from formwork.ask import Ask
from formwork.job import Job, Message, Usage
from formwork.ladder.rollout import Rollouts
from formwork.ladder.rollout.plan import plan_for
from formwork.ladder.rollout.release import adopted
from formwork.ladder.rollout.releases import Releases
from formwork.ledger.metrics import Metrics
from formwork.ledger.settings import LedgerSettings
from formwork.ledger.writer import Ledger
from formwork.outcome import Answer, Outcome

REQUESTS = 20_000


def outcomes(rollouts: Rollouts) -> list[Outcome]:
    text = json.dumps({name: next(iter(shares)) for name, shares in TICKETS.fields.items()})
    answer, constraint = Answer(text, "stop", "model", "primary", Usage(), attempts=1), TICKETS.constraint
    asks = [Ask(str(n), Job((Message("user", f"{n:500}"),), constraint=constraint)) for n in range(REQUESTS)]
    return [Outcome(replace(ask, trial=rollouts.choose("ticket", ask)[1]), (), 0, answer) for ask in asks]


def main() -> None:
    first = adopted("ticket", "v1")
    trial = first.promoted("v2", 0.1, plan_for(TICKETS.constraint, TICKETS.constraint), forced=False, reason="")
    with tempfile.TemporaryDirectory() as folder, closing(Ledger(LedgerSettings(), Path(folder), Metrics())) as ledger:
        releases = Releases(ledger.database)
        for release in first, trial:
            releases.add(release)
        with closing(Rollouts(ledger, Path(folder))) as rollouts:
            events = outcomes(rollouts)
            began, began_here = time.process_time(), time.thread_time()
            for event in events:
                rollouts.choose("ticket", event.ask)
                rollouts.observe(event)
            on_path = time.thread_time() - began_here
        in_all, evidence = time.process_time() - began, releases.evidence(trial)
    counted = evidence.stable_requests + evidence.candidate_requests
    print(
        f"{on_path / REQUESTS * 1e6:.0f} µs on the path, {in_all / REQUESTS * 1e6:.0f} µs in all; {counted:,} counted"
    )


if __name__ == "__main__":
    main()
