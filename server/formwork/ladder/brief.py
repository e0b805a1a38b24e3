"""A request together with the policy that applies to it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from formwork.ask import Ask, Level
from formwork.constraint import Constraint
from formwork.grammars.version import Version
from formwork.ladder.modes import TRAITS, Traits
from formwork.ladder.settings import LadderSettings, TaskPolicy
from formwork.ladder.versioned import last_objection, verdict_with_stamps
from formwork.verdict.judge import Judge, Verdict

BULKY = 50_000  # characters; such a constraint may have left its caches, and is too slow to work on in the event loop
_NO_POLICY = TaskPolicy()


@dataclass(frozen=True)
class Brief:
    """A version can ask different things of each level, so a brief is for one of them."""

    ask: Ask
    settings: LadderSettings
    version: Version | None = None
    level: Level = "primary"

    def at(self, level: Level) -> Self:
        return self if level == self.level else replace(self, level=level)

    @cached_property
    def policy(self) -> TaskPolicy:
        """The task's, and the version's on top of it."""
        task = self.settings.tasks.get(self.ask.task or "", _NO_POLICY)
        if self.version is None:
            return task
        own = self.version.definition
        return TaskPolicy.model_construct(
            rules=own.rules + task.rules,
            repairs=own.repairs + task.repairs,
            escalation=own.floor.escalation + task.escalation,
            default=self.version.default_text,
        )

    @property
    def traits(self) -> Traits:
        return TRAITS[self.ask.mode]

    @property
    def constraint(self) -> Constraint | None:
        return self.version.constraint_for(self.level) if self.version else self.ask.job.constraint

    @property
    def fixed(self) -> dict[str, Any]:
        return self.version.fixed(self.level) if self.version else {}

    @property
    def budget(self) -> int | None:
        """For a request that gives no `max_tokens`."""
        return (self.version and self.version.definition.max_tokens) or self.settings.budget

    @cached_property
    def judge(self) -> Judge:
        return Judge(self.constraint, self.ask.job.grounding, self.policy.rules, self.policy.repairs)

    @property
    def streams_live(self) -> bool:
        """Whether text goes out as it comes. Where an attempt may well be discarded, it is held until it passes."""
        may_discard = self.policy.rules or (self.ask.job.constraint and not self.traits.masked)
        # A remote model may ignore its mask, and a reader may act on a field before the stream ends.
        guards_actions = self.version and self.version.unset and self.level == "fallback"
        return self.ask.stream and not may_discard and not guards_actions

    def verdict(self, text: str, has_gone_out: bool) -> Verdict:
        """On an attempt's text. One that a stream has begun to carry can no longer be mended."""
        judge, repair = self.judge, self.traits.repairs
        verdict = judge.as_it_stands(text) if has_gone_out else judge.verdict(text, repair)
        if not (self.version and self.fixed):
            return verdict
        if verdict.passed is None and not has_gone_out:
            verdict = verdict_with_stamps(self.version, self.level, judge, text, repair) or verdict
        if verdict.passed is None:
            return verdict
        return last_objection(self.version, self.level, judge.grounding, verdict.passed) or verdict
