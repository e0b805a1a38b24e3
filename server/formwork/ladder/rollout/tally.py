"""The counts from both sides of a rollout. A unit is a user, or else an input: one toss of the coin, however busy."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

from formwork.ladder.rollout.signals import Plan, Sighting, Signal

# Counting starts afresh this often, or a fault that begins late would drown in the good days before it.
ROUND_REQUESTS = 250_000


@dataclass
class Side:
    hits: list[int]  # for each signal, the requests that showed it
    units: list[int]  # the units that ever did
    firsts: list[int]  # and those that did in their first document
    requests: int = 0
    documents: int = 0  # answers whose content was read
    newcomers: int = 0  # units with a document

    def base(self, signal: Signal) -> int:
        return self.requests if signal.pointer is None else self.documents


@dataclass
class Tally:
    stable: Side
    candidate: Side
    round: int

    @classmethod
    def empty(cls, plan: Plan, round: int = 1) -> Self:
        stable, candidate = (Side([0] * len(plan), [0] * len(plan), [0] * len(plan)) for _ in range(2))
        return cls(stable, candidate, round)

    @property
    def is_full(self) -> bool:
        return self.stable.requests + self.candidate.requests >= ROUND_REQUESTS

    def add(self, sightings: Iterable[Sighting], seen: dict[int, int]) -> None:
        """`seen` holds the bits that each unit has shown so far, and one more for having had a document."""
        document = 1 << len(self.stable.hits)
        alike: Counter[tuple[bool, int, int, bool]] = Counter()
        for unit, on_candidate, shown, is_request, has_content in sightings:
            side, before = self._side(on_candidate), seen.get(unit, 0)
            is_first = has_content and not before & document
            side.requests += is_request
            side.documents += has_content
            side.newcomers += is_first
            if shown or is_first:
                seen[unit] = before | shown | document * has_content
                alike[on_candidate, shown, shown & ~before, is_first] += 1
        for (on_candidate, shown, news, is_first), count in alike.items():
            side = self._side(on_candidate)
            for place in _places(shown):
                side.hits[place] += count
                side.units[place] += count * (news >> place & 1)
                side.firsts[place] += count * is_first

    def _side(self, on_candidate: bool) -> Side:
        return self.candidate if on_candidate else self.stable


def _places(bits: int) -> Iterator[int]:
    while bits:
        place = bits.bit_length() - 1
        yield place
        bits ^= 1 << place
