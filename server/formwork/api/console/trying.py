"""One prompt, run guided and unconstrained."""

import secrets
from dataclasses import dataclass
from typing import Literal

import pydantic_core
from pydantic import BaseModel, ConfigDict, Field

from formwork.api.constraints import StructuredOutputs
from formwork.app.service import Service
from formwork.ask import Ask, Mode
from formwork.constraint import Constraint, Schema
from formwork.errors import FormworkError, RequestError, StartupError
from formwork.job import Job, Message, Sampling
from formwork.ladder import Ladder
from formwork.outcome import Drill, Outcome

MODES: tuple[Mode, ...] = ("guided", "free")


class Experiment(BaseModel):
    """The playground's form."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    prompt: str
    grammar: str = ""  # a version from the registry, which takes the place of `kind` and `source`
    kind: Literal["json", "regex", "choice", "grammar"] = "json"
    source: str = ""
    level: Literal["primary", "fallback"] = "primary"
    temperature: float = Field(0, ge=0, le=2)
    max_tokens: int | None = Field(None, gt=0, lt=2**31)
    retry: bool = False

    def ask(self, mode: Mode) -> Ask:
        """Each has a tenant of its own, or the second would gain from the first's cached prompt."""
        name, messages = f"playground-{secrets.token_hex(8)}", (Message("user", self.prompt),)
        constraint = None if self.grammar else self._constraint()
        job = Job(messages, Sampling(self.temperature), constraint, self.max_tokens, tenant=name, grounding=self.prompt)
        return Ask(name, job, mode=mode, retry=self.retry, ladder=(self.level,))

    def _constraint(self) -> Constraint:
        if not self.source.strip():
            raise RequestError("Choose a grammar, or write a constraint.")
        if self.kind == "json":
            return Constraint.from_schema(_schema(self.source))
        source = [line for line in self.source.split("\n") if line] if self.kind == "choice" else self.source
        return StructuredOutputs.model_validate({self.kind: source}).constraints()[0]


@dataclass(frozen=True)
class Side:
    outcome: Outcome
    error: FormworkError | None

    @property
    def verdict(self) -> Literal["valid", "cut", "failed"]:
        answer = self.outcome.answer
        return "failed" if answer is None else "valid" if answer.finish_reason == "stop" else "cut"

    @property
    def cost(self) -> dict[str, float]:
        usages = [attempt.usage for attempt in self.outcome.attempts]
        prompt = sum(usage.prompt_tokens for usage in usages)
        completion = sum(usage.completion_tokens + usage.discarded_tokens for usage in usages)
        used = usages[-1].prompt_tokens + usages[-1].completion_tokens if self.verdict == "valid" else 0
        return {
            "prompt tokens": prompt,
            "completion tokens": completion,
            "wasted tokens": prompt + completion - used,
            "forward passes": sum(usage.forward_passes for usage in usages),
            "ms": self.outcome.latency_ms,
        }


async def run(service: Service, experiment: Experiment) -> list[Side]:
    """One after the other, so that each has its own time."""
    if not service.started:
        raise StartupError("The models are still loading.")
    if experiment.level == "fallback" and not service.fallback:
        raise RequestError("This server has no fallback.")
    return [await _side(service, experiment, mode) for mode in MODES]


async def _side(service: Service, experiment: Experiment, mode: Mode) -> Side:
    """On a ladder of its own: failures made on purpose must not reach the ledger, the breakers or a rollout."""
    version = service.grammars.get(experiment.grammar) if experiment.grammar else None
    records: list[Outcome | Drill] = []
    primary, *rest = service.engines
    others, error = [engine for engine in rest if engine is not service.fallback], None
    ladder = Ladder(primary, service.fallback, service.settings.ladder, records.append, others=others)
    try:
        async for _ in ladder.answer(experiment.ask(mode), version):
            pass
    except RequestError:
        raise
    except FormworkError as failure:
        error = failure
    [outcome] = records
    assert isinstance(outcome, Outcome)
    return Side(outcome, error)


def _schema(text: str) -> Schema:
    try:
        schema = pydantic_core.from_json(text, allow_inf_nan=False)
    except ValueError as error:
        raise RequestError(f"The schema is not valid JSON: {error}.") from error
    if not isinstance(schema, dict | bool):
        raise RequestError('A schema is a JSON object, such as {"type": "string"}.')
    return schema
