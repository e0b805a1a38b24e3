"""A request's place in a rollout."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Assignment:
    """Only a request that the rollout placed has one: a caller who names a version is no evidence about it."""

    grammar: str
    release: int  # the number of the release that placed it
    on_candidate: bool
    unit: int  # a digest of the user, or else of the input
