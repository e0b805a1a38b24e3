"""What became of one case in one heat. Every figure is worked out from these."""

from dataclasses import dataclass
from enum import StrEnum, auto
from typing import TypeAlias

from formwork.bench.plan import Heat
from formwork.job import Adjustment, Job
from formwork.ledger.accounts import OUTAGES, is_valid
from formwork.outcome import Attempt

Key: TypeAlias = tuple[Heat, str]


class Status(StrEnum):
    VALID = auto()
    FAILED = auto()
    REFUSED = auto()  # the arm cannot enforce the constraint, which counts as a failure
    SKIPPED = auto()  # the request was refused whatever its format, as for a prompt too long
    OUTAGE = auto()  # the model was out of reach; resuming tries again


@dataclass(frozen=True)
class Sequel:
    """An aborted attempt, run again to its end. `usable` is None if the model wrote something else this time."""

    text: str
    usable: bool | None


@dataclass(frozen=True)
class Take:
    """An attempt, and what the harness learnt of it."""

    attempt: Attempt
    reasoning_tokens: int = 0
    stripped_tokens: int = 0
    aborted_job: Job | None = None
    sequel: Sequel | None = None

    @property
    def is_result(self) -> bool:
        """A cut answer is delivered too, but is of no use."""
        return self.attempt.delivered and is_valid(self.attempt)

    @property
    def wasted_prompt_tokens(self) -> int:
        return 0 if self.is_result else self.attempt.usage.prompt_tokens

    @property
    def wasted_completion_tokens(self) -> int:
        usage = self.attempt.usage
        return usage.discarded_tokens + (self.stripped_tokens if self.is_result else usage.completion_tokens)


@dataclass(frozen=True)
class Trial:
    heat: Heat
    case: str
    status: Status
    takes: tuple[Take, ...] = ()
    answer: str | None = None  # only a valid one
    adjusted: tuple[Adjustment, ...] = ()
    error: str = ""
    latency_ms: float = 0.0
    seconds: float | None = None  # its share of the heat's wall time, if the heat had the engine to itself

    @property
    def key(self) -> Key:
        return self.heat, self.case

    @property
    def counts(self) -> bool:
        return self.status not in (Status.SKIPPED, Status.OUTAGE)

    @property
    def answers(self) -> list[Take]:
        """The attempts that say something of the model."""
        return [take for take in self.takes if take.attempt.label not in OUTAGES]

    @property
    def fate(self) -> str:
        has_failed = self.answer is None and self.answers
        return f"{self.status} ({self.answers[-1].attempt.label})" if has_failed else self.status.value

    @property
    def awaits_sequel(self) -> bool:
        return self.counts and any(take.aborted_job and not take.sequel for take in self.takes)
