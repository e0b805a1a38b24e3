"""Made-up traffic for a rollout, as the sightings that a server would take from it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from formwork.constraint import Constraint
from formwork.ladder.rollout.plan import plan_for
from formwork.ladder.rollout.signals import Plan, Sighting

CATEGORIES = {"billing": 0.35, "delivery": 0.25, "technical": 0.2, "account": 0.15, "other": 0.05}
HEALTH = {"raw failures": 0.001, "lower levels": 0.001, "errors": 0.0005, "bad feedback": 0.005}
OUTAGE = slice(2_000, 3_000)

Shares = dict[Any, float]


@dataclass(frozen=True)
class Behaviour:
    """How one version answers: the rate of each trouble, and the shares of each field's values."""

    health: dict[str, float]
    fields: dict[str, Shares]

    def but(self, health: dict[str, float] | None = None, **fields: Shares) -> "Behaviour":
        return Behaviour(self.health | (health or {}), self.fields | fields)

    @property
    def constraint(self) -> Constraint:
        properties = {
            name: {"type": ["string", "null"]} if None in shares else {"enum": list(shares)}
            for name, shares in self.fields.items()
        }
        return Constraint.from_schema({"type": "object", "properties": properties, "required": list(properties)})


TICKETS = Behaviour(
    HEALTH,
    {
        "category": CATEGORIES,
        "priority": {"low": 0.5, "normal": 0.35, "high": 0.15},
        "needs_human": {True: 0.1, False: 0.9},
        "order_id": {None: 0.3, "given": 0.7},
        "product": {None: 0.1, "given": 0.9},
    },
)


@dataclass(frozen=True)
class Scenario:
    name: str
    stable: Behaviour = TICKETS
    candidate: Behaviour = TICKETS
    users: int | None = None  # with habits of their own, the busiest sending most; None makes every request new
    outage: bool = False  # for a while, the fallback answers everything on both sides
    limit: int = field(default=20_000, kw_only=True)  # requests

    @cached_property
    def plan(self) -> Plan:
        return plan_for(self.stable.constraint, self.candidate.constraint)


class Traffic:
    def __init__(self, scenario: Scenario, share: float, seed: int) -> None:
        self._scenario = scenario
        self._random = np.random.default_rng(seed)
        self._bits = {
            signal.name if signal.pointer is None else (signal.pointer[1:], signal.value): 1 << place
            for place, signal in enumerate(scenario.plan)
        }
        population = scenario.users or scenario.limit
        self._on_candidate = self._random.random(population) < share
        self._habits = self._random.random((len(scenario.stable.fields) + len(HEALTH) + 1, scenario.users or 0))

    def sightings(self, start: int, stop: int) -> list[Sighting]:
        units = self._units(start, stop)
        on_candidate, shown = self._on_candidate[units], np.zeros(len(units), dtype=object)
        for side, behaviour in (~on_candidate, self._scenario.stable), (on_candidate, self._scenario.candidate):
            shown[side] = self._shown(behaviour, units[side])
        if self._scenario.outage:
            shown[max(OUTAGE.start - start, 0) : max(OUTAGE.stop - start, 0)] |= self._bits["lower levels"]
        return [Sighting(*each, True, True) for each in zip(units.tolist(), on_candidate.tolist(), shown, strict=True)]

    def _units(self, start: int, stop: int) -> np.ndarray:
        if self._scenario.users is None:
            return np.arange(start, stop)
        weights = 1 / np.arange(1, self._scenario.users + 1)
        return self._random.choice(len(weights), stop - start, p=weights / weights.sum())

    def _shown(self, behaviour: Behaviour, units: np.ndarray) -> np.ndarray:
        choices = [([self._bits[name], 0], [rate, 1 - rate]) for name, rate in behaviour.health.items()]
        for name, shares in behaviour.fields.items():
            choices.append(([self._bits.get((name, value), 0) for value in shares], list(shares.values())))
        shown = np.zeros(len(units), dtype=object)
        for index, (bits, shares) in enumerate(choices):
            draws = self._random.random(len(units))
            if self._scenario.users:  # four times in five, a user's request goes as theirs usually do
                draws = np.where(self._random.random(len(units)) < 0.8, self._habits[index, units], draws)
            shown |= np.array(bits, dtype=object)[np.searchsorted(np.cumsum(shares)[:-1], draws)]
        return shown
