"""A grammar's state: which versions serve its bare name, and how it came to that."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal, TypeAlias

from formwork.ladder.rollout.signals import Plan

Action: TypeAlias = Literal["adopt", "promote", "rollback", "auto-rollback"]


@dataclass(frozen=True)
class Release:
    grammar: str
    number: int  # from 1, for each grammar
    time: datetime
    action: Action
    stable: str
    candidate: str | None = None
    share: float = 0.0  # of the traffic, on the candidate
    forced: bool = False
    reason: str = ""
    plan: Plan = ()

    @property
    def newest(self) -> str:
        """The version that a rollback would withdraw."""
        return self.candidate or self.stable

    def promoted(self, version: str, share: float, plan: Plan, forced: bool, reason: str) -> "Release":
        head = (self.grammar, self.number + 1, datetime.now(UTC))
        if share == 1:
            return Release(*head, "promote", version, forced=forced, reason=reason)
        return Release(*head, "promote", self.stable, version, share, forced, reason, plan)

    def rolled_back(self, to: str, reason: str, action: Action = "rollback") -> "Release":
        return Release(self.grammar, self.number + 1, datetime.now(UTC), action, to, reason=reason)

    def __str__(self) -> str:
        if self.candidate is None:
            return f"{self.stable} serves all traffic"
        return f"{self.candidate} serves {self.share * 100:g}% of traffic and {self.stable} the rest"


def adopted(grammar: str, version: str) -> Release:
    return Release(grammar, 1, datetime.now(UTC), "adopt", version)


def previous_version(history: Sequence[Release]) -> str | None:
    """What a rollback leaves serving. It never returns to a version that was itself rolled back."""
    standing: list[str] = []
    for release in history:
        if release.action == "rollback" and standing[-1:] != [release.stable]:
            del standing[-1:]
        if standing[-1:] != [release.stable]:
            standing.append(release.stable)
    if history and history[-1].candidate:
        return history[-1].stable
    return standing[-2] if len(standing) > 1 else None
