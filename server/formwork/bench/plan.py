"""What a run is to do."""

import itertools
import zlib
from dataclasses import dataclass
from typing import Literal, TypeAlias

from formwork.ask import Ask, Mode
from formwork.bench.case import Case
from formwork.job import Job, Sampling, Thinking
from formwork.ladder.settings import LadderSettings

ModelLevel: TypeAlias = Literal["primary", "fallback"]

ARMS: tuple[Mode, ...] = ("free", "fast-fail", "repair", "outlines", "guided")
DEFAULT_BUDGET = 1024  # tokens; without one, a rambling model fills its whole context


@dataclass(frozen=True)
class Setting:
    """One point of a sweep. None means all of a case's examples, or the case's own budget."""

    model: str
    temperature: float = 0.0
    examples: int | None = None
    max_tokens: int | None = None

    def __str__(self) -> str:
        examples = "all examples" if self.examples is None else f"{self.examples} example{'s' * (self.examples != 1)}"
        budget = f", {self.max_tokens} tokens" if self.max_tokens else ""
        return f"{self.model}, temperature {self.temperature:g}, {examples}{budget}"


@dataclass(frozen=True)
class Heat:
    """One pass of one arm over the cases. It has caches and draft memory of its own."""

    setting: Setting
    arm: Mode
    repeat: int = 1


@dataclass(frozen=True)
class Plan:
    models: tuple[str, ...]
    arms: tuple[Mode, ...] = ARMS
    temperatures: tuple[float, ...] = (0.0,)
    examples: tuple[int | None, ...] = (None,)
    max_tokens: tuple[int | None, ...] = (None,)
    repeats: int = 1
    seed: int = 0
    concurrency: int = 16
    timed: bool = True  # or else the heats overlap, which keeps the engine's batches full
    false_kills: bool = True
    thinking: bool | None = False  # stated, or else only the arms without masks would think
    ladder: LadderSettings = LadderSettings()  # noqa: RUF009 (it is frozen)
    level: ModelLevel = "primary"  # the rung that the models stand on, which decides a grammar's prompt and mask

    @property
    def settings(self) -> list[Setting]:
        points = itertools.product(self.models, self.temperatures, self.examples, self.max_tokens)
        return list(itertools.starmap(Setting, points))

    @property
    def heats(self) -> list[Heat]:
        repeats = range(1, self.repeats + 1)
        return [Heat(setting, arm, repeat) for setting in self.settings for repeat in repeats for arm in self.arms]

    def ask(self, heat: Heat, case: Case) -> Ask:
        """The arms' requests differ in their mode and their tenant alone."""
        setting, version = heat.setting, case.version()
        seed = zlib.crc32(f"{self.seed}/{heat.repeat}/{case.id}".encode()) >> 1  # some servers take only an int32
        has_budget = version and version.definition.max_tokens  # which the ladder applies as it does in serving
        grammar = version.id if version else None
        job = Job(
            case.messages(setting.examples),
            Sampling(temperature=setting.temperature, seed=seed),
            case.constraint,
            max_tokens=setting.max_tokens or case.max_tokens or (None if has_budget else DEFAULT_BUDGET),
            tenant=repr((heat, self.level, grammar)),
            grounding=case.input,
            thinking=Thinking(on=self.thinking),
        )
        return Ask(
            case.id, job, mode=heat.arm, show_schema=case.show_schema, ladder=(self.level,), task=case.task,
            grammar=grammar,
        )  # fmt: skip
