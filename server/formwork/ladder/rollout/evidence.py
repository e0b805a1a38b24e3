"""What the counts from both sides of a rollout show."""

import math
from collections import Counter
from dataclasses import dataclass

from formwork.ladder.rollout.sequential import log_evidence, log_mean
from formwork.ladder.rollout.signals import HEALTH, Plan, Signal
from formwork.ladder.rollout.tally import Side, Tally

FALSE_ALARMS = 0.01  # the most that the test risks in a release, over all its signals and all its rounds
_LEEWAY = 0.75  # or a change of just the size that matters would be measured below it half of the time
_MIN_STABLE = 10  # a rate from fewer requests is nothing to compare with
_COLLAPSE, _COLLAPSE_REQUESTS = 0.5, 100


@dataclass(frozen=True)
class Finding:
    signal: str
    stable_rate: float | None
    candidate_rate: float | None
    strength: float  # from 0 to 1, where there is enough evidence of a difference
    alarming: bool  # there is, and the difference is large enough to matter; or it is a collapse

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
    margin, sides = (signal.rise, (new, old, share)) if after > before else (signal.fall, (old, new, 1 - share))
    if margin is None:
        return Finding(signal.name, before, after, 0.0, alarming=False)
    strength = min(max(_more_often(*sides, place, signal) / needed, 0.0), 1.0)
    matters = abs(after - before) >= margin * _LEEWAY and old.base(signal) >= _MIN_STABLE
    alarming = (strength == 1 and matters) or _has_collapsed(tally, signal, after - before)
    return Finding(signal.name, before, after, strength, alarming)


def _has_collapsed(tally: Tally, signal: Signal, rise: float) -> bool:
    """With two users on the candidate the test can prove nothing, but they must not be left with a broken version."""
    is_measured = min(tally.stable.requests, tally.candidate.requests) >= _COLLAPSE_REQUESTS
    return signal in HEALTH and is_measured and rise >= _COLLAPSE


def _more_often(this: Side, other: Side, share: float, place: int, signal: Signal) -> float:
    """The log of the evidence that `this` side, which has `share` of the traffic, shows the signal more often."""
    ever = log_evidence(this.units[place], other.units[place], share)
    if signal.pointer is None:
        return ever
    # A common value tells as much by its absence. First answers alone keep the two counts to different tosses.
    present = log_evidence(this.firsts[place], other.firsts[place], share)
    absent = log_evidence(other.newcomers - other.firsts[place], this.newcomers - this.firsts[place], 1 - share)
    return log_mean([ever, present + absent])
