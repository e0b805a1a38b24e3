"""The automatic rollback's false alarms and its time to react, by the serving code's own test on made-up traffic.

python -m benchmarks.rollout_alarms
"""

import argparse
import math

import numpy as np

from benchmarks.rollout_traffic import CATEGORIES, TICKETS, Scenario, Traffic
from formwork.ladder.rollout.evidence import weigh
from formwork.ladder.rollout.tally import ROUND_REQUESTS, Tally

LOOK_GROWTH = 0.03
_BLOCK = 1_000

_WIDE = TICKETS.but(**{f"field_{number}": CATEGORIES for number in range(35)})
_NEW_VALUE = {value: share * 0.7 for value, share in CATEGORIES.items()} | {"returns": 0.3}
_UNMASKED = TICKETS.but({"raw failures": 0.05})
_ALL_BILLING = TICKETS.but(category=dict.fromkeys(CATEGORIES, 0.0) | {"billing": 1.0})


def _shifted(points: float) -> dict[str, float]:
    return CATEGORIES | {"billing": 0.35 + points, "delivery": 0.25 - points}


HARMLESS = (
    Scenario("no change"),
    Scenario("no change, 40 fields", _WIDE, _WIDE, limit=2_000),
    Scenario("no change, 200 users with habits", users=200),
    Scenario("no change, an outage of the primary", outage=True, limit=5_000),
    Scenario("a new enum value takes 30%", candidate=TICKETS.but(category=_NEW_VALUE), limit=5_000),
    Scenario("raw failures 0.1% to 0.3%", candidate=TICKETS.but({"raw failures": 0.003})),
    Scenario("an enum shifts by 3 points", candidate=TICKETS.but(category=_shifted(0.03))),
)
_CHANGES = {
    "every request fails at first": TICKETS.but({"raw failures": 1}),
    "raw failures 0.1% to 10%": TICKETS.but({"raw failures": 0.1}),
    "raw failures 0.1% to 2.1%": TICKETS.but({"raw failures": 0.021}),
    "raw failures 0.1% to 1.1%": TICKETS.but({"raw failures": 0.011}),
    "lower levels 0.1% to 1%": TICKETS.but({"lower levels": 0.01}),
    "rule violations 0% to 5%": TICKETS.but({"rule violations": 0.05}),
    "bad feedback 0.5% to 2%": TICKETS.but({"bad feedback": 0.02}),
    "a null rate 10% to 100%": TICKETS.but(product={None: 1, "given": 0}),
    "a null rate 10% to 20%": TICKETS.but(product={None: 0.2, "given": 0.8}),
    "one category 35% to 100%": _ALL_BILLING,
    "one category 35% to 50%": TICKETS.but(category=_shifted(0.15)),
}
HARMFUL = (
    *(Scenario(name, candidate=behaviour, limit=ROUND_REQUESTS) for name, behaviour in _CHANGES.items()),
    Scenario("raw failures 5% to 6%", _UNMASKED, _UNMASKED.but({"raw failures": 0.06}), limit=ROUND_REQUESTS),
    Scenario("raw failures 0.1% to 10%, 200 users", candidate=_CHANGES["raw failures 0.1% to 10%"], users=200),
    Scenario("one category 35% to 100%, 200 users", candidate=_ALL_BILLING, users=200),
)


def requests_until_rollback(scenario: Scenario, share: float, seed: int) -> float:
    """Of both sides together; infinite if there is none. It looks whenever the traffic has grown by a little."""
    traffic, tally, seen = Traffic(scenario, share, seed), Tally.empty(scenario.plan), dict[int, int]()
    served, waiting = 0, []
    while served < scenario.limit:
        step = min(math.ceil(served * LOOK_GROWTH) or 1, scenario.limit - served)
        if len(waiting) < step:
            waiting += traffic.sightings(served + len(waiting), min(served + step + _BLOCK, scenario.limit))
        tally.add(waiting[:step], seen)
        del waiting[:step]
        served += step
        if weigh(tally, scenario.plan, share).alarms:
            return served
    return math.inf


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--share", type=float, default=0.1)
    parser.add_argument("--harmless-runs", type=int, default=300)
    parser.add_argument("--harmful-runs", type=int, default=100)
    options = parser.parse_args()
    print("| change | rolled back | median requests | 9 in 10 within |\n|---|---|---|---|")
    for scenario in HARMFUL if options.harmful_runs else ():
        runs = np.array([requests_until_rollback(scenario, options.share, n) for n in range(options.harmful_runs)])
        times = np.quantile(runs, [0.5, 0.9], method="inverted_cdf")
        cells = " | ".join(f"{time:,.0f}" if math.isfinite(time) else "-" for time in times)
        print(f"| {scenario.name} | {np.isfinite(runs).mean():.0%} | {cells} |", flush=True)
    print("\n| candidate | requests in a run | rolled back |\n|---|---|---|")
    for scenario in HARMLESS if options.harmless_runs else ():
        runs = np.array([requests_until_rollback(scenario, options.share, n) for n in range(options.harmless_runs)])
        print(f"| {scenario.name} | {scenario.limit:,} | {np.isfinite(runs).sum()} of {len(runs)} |", flush=True)


if __name__ == "__main__":
    main()
