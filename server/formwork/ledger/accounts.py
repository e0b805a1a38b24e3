"""How an outcome counts. The database and the metrics both go by these, so they agree."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum, auto

from formwork.ask import Ask
from formwork.errors import FormworkError, RequestError
from formwork.outcome import Attempt, Label, Outcome

OUTAGES = (Label.TIMEOUT, Label.NETWORK_ERROR)


class Result(StrEnum):
    ANSWERED = auto()
    DEGRADED = auto()
    FAILED = auto()
    REFUSED = auto()
    CANCELLED = auto()


@dataclass(frozen=True)
class Standing:
    """An attempt's place among those of its model in one request. An outage is not an answer."""

    attempt: Attempt
    retry: bool = False
    first_answer: bool = False
    last_answer: bool = False


def standings(attempts: Sequence[Attempt]) -> Iterator[Standing]:
    for index, attempt in enumerate(attempts):
        turn = [i for i, other in enumerate(attempts) if (other.level, other.model) == (attempt.level, attempt.model)]
        answers = [i for i in turn if attempts[i].label not in OUTAGES]
        yield Standing(attempt, index != turn[0], index in answers[:1], index in answers[-1:])


def is_valid(attempt: Attempt) -> bool:
    return attempt.label is Label.OK or attempt.repaired


def result_of(outcome: Outcome) -> Result:
    if outcome.answer:
        return Result.DEGRADED if outcome.answer.degraded else Result.ANSWERED
    if outcome.error == "cancelled":
        return Result.CANCELLED
    return Result.REFUSED if outcome.error in _codes(RequestError) else Result.FAILED


def schema_version(ask: Ask) -> str | None:
    return ask.grammar or (ask.job.constraint.fingerprint if ask.job.constraint else None)


def _codes(error: type[FormworkError]) -> set[str]:
    return {error.code}.union(*map(_codes, error.__subclasses__()))
