"""What the bodies of all routes that ask a model have in common, and the asks that they become."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import Field, PositiveInt

from formwork.api.constraints import ConstraintFields, ResponseFormat
from formwork.api.messages import Messages, conversation
from formwork.api.wire import Wire, agreed, at_most, one_or_more
from formwork.ask import Ask, Level, Mode
from formwork.constraint import Constraint
from formwork.errors import RequestError
from formwork.job import Job, Message, OnLength, Sampling, last_user_text

MAX_CHOICES = 128
Penalty = Annotated[float, Field(ge=-2, le=2)]
RepetitionPenalty = Annotated[float, Field(ge=0.01, le=100)]
Rivals = Annotated[int, Field(ge=0, le=20)]
Tag = Annotated[str, Field(min_length=1, max_length=128)]
StopString = Annotated[str, Field(min_length=1, max_length=256)]


class Extensions(Wire):
    grammar: Annotated[str, Field(min_length=1, max_length=256)] | None = None
    mode: Mode = "guided"
    on_length: OnLength = "report"
    task: Tag | None = None
    prompt_version: Tag | None = None
    deadline_ms: Annotated[int, Field(gt=0, le=86_400_000)] | None = None
    ladder: Annotated[tuple[Level, ...], Field(min_length=1, max_length=4, fail_fast=True)] | None = None
    retry: bool = True
    fallback_messages: Messages | None = None
    show_schema: bool = True
    fail: frozenset[Level] = Field(default=frozenset(), fail_fast=True)


class StreamOptions(Wire):
    include_usage: bool = False
    include_obfuscation: bool = Field(default=False, description="Streams are never padded.")
    continuous_usage_stats: bool = Field(default=False, description="Usage comes at the end either way.")


class SamplingFields(Wire):
    temperature: float = Field(1.0, ge=0, le=2)
    top_p: float = Field(1.0, ge=0, le=1)
    top_k: int = Field(0, ge=-1, lt=2**31)
    min_p: float = Field(0.0, ge=0, le=1)
    presence_penalty: Penalty = 0.0
    frequency_penalty: Penalty = 0.0
    repetition_penalty: RepetitionPenalty | None = None
    repeat_penalty: RepetitionPenalty | None = Field(None, description="As llama.cpp spells repetition_penalty.")
    logit_bias: Annotated[dict[int, Annotated[float, Field(ge=-100, le=100)]], at_most(1024)] = Field({})
    seed: int | None = Field(None, ge=-(2**63), lt=2**63)

    def sampling(self) -> Sampling:
        values = {name: getattr(self, name) for name in SamplingFields.model_fields}
        penalty = agreed({name: values.pop(name) for name in ("repetition_penalty", "repeat_penalty")})
        return Sampling(**values, repetition_penalty=penalty or 1.0)


class ModelRequest(ConstraintFields, SamplingFields):
    model: str | None = None
    stream: bool = False
    stream_options: StreamOptions = StreamOptions()
    store: bool = True
    formwork: Extensions = Extensions()
    # Either of these keeps an end user on one version of a grammar during a rollout.
    user: str | None = None
    safety_identifier: str | None = None
    # These do not bear on the answer.
    prompt_cache_key: str | None = None
    prompt_cache_retention: str | None = None
    prompt_cache_options: dict[str, Any] | None = None
    cache_prompt: bool = True
    service_tier: str | None = None
    metadata: dict[str, Any] | None = None

    def jobs(self) -> Sequence[Job]:
        """One for each choice of the reply."""
        raise NotImplementedError

    def asks(self, request_id: str, tenant: str, model: str | None) -> list[Ask]:
        jobs = self.jobs()
        # A reply names one version, so all its prompts go the way of the first.
        user = self.user or self.safety_identifier or (jobs[0].grounding if jobs[0].raw else None)
        ids = [f"{request_id}-{index}" if index else request_id for index in range(len(jobs))]
        return [self._ask(ask_id, job, tenant, model, user) for ask_id, job in zip(ids, jobs, strict=True)]

    def _job(self, messages: tuple[Message, ...], constraint: Constraint | None, **fields: Any) -> Job:
        grounding, on_length = last_user_text(messages), self.formwork.on_length
        job = Job(messages, self.sampling(), constraint, grounding=grounding, on_length=on_length, **fields)
        if job.toolbox and self.formwork.mode != "guided":
            raise RequestError("Tool calls are always enforced, so they need the mode `guided`.", "formwork.mode")
        if job.logprobs is not None and on_length == "close":
            raise RequestError("An ending that the server writes has no log probabilities.", "formwork.on_length")
        return job

    def _ask(self, ask_id: str, job: Job, tenant: str, model: str | None, user: str | None) -> Ask:
        options = self.formwork
        return Ask(
            ask_id,
            replace(job, tenant=tenant),
            model,
            self.stream,
            options.mode,
            show_schema=options.show_schema and bool(options.grammar or not job.raw) and not job.must_call,
            retry=options.retry,
            ladder=options.ladder,
            deadline_ms=options.deadline_ms,
            fallback_messages=conversation(options.fallback_messages) if options.fallback_messages else None,
            task=options.task,
            prompt_version=options.prompt_version,
            store=self.store,
            fail_rungs=options.fail,
            grammar=options.grammar,
            user=user,
        )


class ChoicesRequest(ModelRequest):
    """Chat and completions, whose replies have choices."""

    response_format: ResponseFormat | None = None
    max_tokens: PositiveInt | None = None
    max_completion_tokens: PositiveInt | None = None
    n_predict: PositiveInt | Literal[-1] = Field(-1, description="As llama.cpp spells max_tokens.")
    stop: Annotated[list[StopString], Field(max_length=16), one_or_more(StopString)] = Field([])
    n: int = Field(1, ge=1, le=MAX_CHOICES)
    # Accepted only at the value that asks for nothing.
    echo: Literal[False] = False
    min_tokens: Literal[0] = 0
    ignore_eos: Literal[False] = False
    use_beam_search: Literal[False] = False
    skip_special_tokens: Literal[True] = True
    include_stop_str_in_output: Literal[False] = False
    stop_token_ids: list[int] = Field([], max_length=0)

    def _choices(self, messages: tuple[Message, ...], **fields: Any) -> list[Job]:
        budgets = {"max_tokens": self.max_tokens, "max_completion_tokens": self.max_completion_tokens}
        budget = agreed(budgets | {"n_predict": self.n_predict if self.n_predict > 0 else None})
        formats = {"response_format": self.response_format.constraints() if self.response_format else []}
        job = self._job(messages, self.constraint(formats), max_tokens=budget, stop=tuple(self.stop), **fields)
        if self.seed is None:
            return [job] * self.n
        # Retries change a seed's lowest bits.
        return [replace(job, sampling=replace(job.sampling, seed=self.seed ^ choice << 32)) for choice in range(self.n)]
