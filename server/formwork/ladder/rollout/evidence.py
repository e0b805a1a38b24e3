"""The counts from both sides of a rollout, and what they show."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Self

from formwork.ladder.rollout.sequential import log_evidence
from formwork.ladder.rollout.signals import Plan, Sighting, Signal

FALSE_ALARMS = 0.01  # the most that a release risks, over all its signals and all its rounds
# Counting starts afresh this often, or a fault that begins late would drown in the good days before it.
ROUND_REQUESTS = 250_000
_MIN_STABLE = 10  # a rate from fewer requests is nothing to compare with


@dataclass
class Side:
    requests: int = 0
    documents: int = 0  # answers whose content was read
    hits: list[int] = field(default_factory=list)  # for each signal, the requests that showed it
    units: list[int] = field(default_factory=list)  # and the users or inputs that did

    def base(self, signal: Signal) -> int:
        return self.requests if signal.pointer is None else self.documents


@dataclass
class Tally:
    stable: Side
    candidate: Side
    round: int = 1

    @classmethod
    def empty(cls, plan: Plan, round: int = 1) -> Self:
        stable, candidate = (Side(hits=[0] * len(plan), units=[0] * len(plan)) for _ in range(2))
        return cls(stable, candidate, round)

    @property
    def is_full(self) -> bool:
        return self.stable.requests + self.candidate.requests >= ROUND_REQUESTS

    def add(self, sightings: Iterable[Sighting], seen: dict[int, int]) -> None:
        """`seen` holds what each unit has shown so far. One user is one toss of the coin, however busy they are."""
        alike: Counter[tuple[bool, int, int]] = Counter()
        for unit, on_candidate, shown, is_request, has_content in sightings:
            side = self.candidate if on_candidate else self.stable
            side.requests += is_request
            side.documents += has_content
            if shown:
                before = seen.get(unit, 0)
                seen[unit] = before | shown
                alike[on_candidate, shown, shown & ~before] += 1
        for (on_candidate, shown, news), count in alike.items():
            side = self.candidate if on_candidate else self.stable
            for place in _places(shown):
                side.hits[place] += count
                side.units[place] += count * (news >> place & 1)


@dataclass(frozen=True)
class Finding:
    signal: str
    stable_rate: float | None
    candidate_rate: float | None
    strength: float  # from 0 to 1, where there is enough evidence of a difference
    alarming: bool  # and the difference is large enough to matter

    def __str__(self) -> str:
        return f"{self.signal} in {self.candidate_rate or 0:.1%} of requests, against {self.stable_rate or 0:.1%}"


@dataclass(frozen=True)
class Evidence:
    stable_requests: int
    candidate_requests: int
    findings: tuple[Finding, ...]  # strongest first

    @property
    def alarms(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.alarming]


def weigh(tally: Tally, plan: Plan, share: float) -> Evidence:
    """Health gets half of the risk and content half, so that a wide schema does not slow the response to failures."""
    risk = FALSE_ALARMS / (tally.round * (tally.round + 1)) / 2  # over all rounds, 1/(r(r+1)) sums to 1
    tests: Counter[bool] = Counter()
    for signal in plan:
        tests[signal.pointer is None] += (signal.rise is not None) + (signal.fall is not None)
    findings = [
        _finding(tally, place, signal, share, needed=math.log(tests[signal.pointer is None] / risk))
        for place, signal in enumerate(plan)
    ]
    findings.sort(key=lambda finding: (finding.alarming, finding.strength), reverse=True)
    return Evidence(tally.stable.requests, tally.candidate.requests, tuple(findings))


def _finding(tally: Tally, place: int, signal: Signal, share: float, needed: float) -> Finding:
    old, new = tally.stable, tally.candidate
    before, after = (side.hits[place] / side.base(signal) if side.base(signal) else None for side in (old, new))
    if before is None or after is None or before == after:
        return Finding(signal.name, before, after, 0.0, alarming=False)
    if after > before:
        margin, evidence = signal.rise, log_evidence(new.units[place], old.units[place], share)
    else:
        margin, evidence = signal.fall, log_evidence(old.units[place], new.units[place], 1 - share)
    strength = 0.0 if margin is None else min(max(evidence / needed, 0.0), 1.0)
    matters = margin is not None and round(abs(after - before), 9) >= margin and old.base(signal) >= _MIN_STABLE
    return Finding(signal.name, before, after, strength, alarming=strength == 1 and matters)


def _places(bits: int) -> Iterator[int]:
    while bits:
        place = bits.bit_length() - 1
        yield place
        bits ^= 1 << place
