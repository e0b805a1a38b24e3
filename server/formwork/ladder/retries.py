"""The attempts on one model: what the next one looks like, and when there is none."""

import random
import re
from dataclasses import replace

from formwork.errors import ContextLengthError, OverloadedError
from formwork.grammars.prompt import with_constraint_shown
from formwork.job import Job, Message
from formwork.ladder import prompts
from formwork.ladder.brief import Brief
from formwork.ladder.call import Call
from formwork.ladder.rung import Rung
from formwork.ladder.trimming import ever_shorter
from formwork.ladder.versioned import opened_with
from formwork.outcome import CUT_AT_OWN_LIMIT, Label

INVALID = (Label.SCHEMA_MISMATCH, Label.RULE_VIOLATION)
_RAISE = 4
_AMPLE_BUDGET = 2048  # tokens; a remote's own default can be as low as 16
_MAX_FREQUENCY_PENALTY = 2.0  # the OpenAI protocol's limit


class Retries:
    """`job` is the attempt to make now."""

    def __init__(self, brief: Brief, rung: Rung) -> None:
        ask, settings = brief.ask, brief.settings
        self._brief = brief
        self._left = settings.max_attempts if ask.retry else 1
        self._messages = _conversation(brief)
        self._shorter = ever_shorter(self._messages)
        self._answered: list[Job] = []
        self._reworded = False
        self._waits = 0
        self.trimmed_messages = 0
        # A cut can be mended only by another attempt, which a stream and a closed answer do not get.
        final = self._left == 1 or brief.streams_live or ask.job.on_length == "close"
        self._may_raise = ask.job.max_tokens is None and not final
        self.job = replace(
            ask.job,
            messages=self._first_prompt(),
            constraint=brief.constraint if brief.traits.masked else None,
            stop=() if ask.job.constraint or ask.job.must_call else ask.job.stop,  # it must not cut a document
            stock_outlines=ask.mode == "outlines",
            max_tokens=ask.job.max_tokens or (brief.budget and brief.budget * (_RAISE if final else 1)),
        )
        stands_in = rung.level == "fallback" or (brief.version and brief.version.definition.model)
        if stands_in and ask.model != rung.engine.model:  # the token ids are those of the model that was asked for
            sampling, thinking = replace(self.job.sampling, logit_bias={}), replace(self.job.thinking, if_able=True)
            self.job = replace(self.job, sampling=sampling, thinking=thinking)

    def after_overflow(self, error: ContextLengthError) -> bool:
        """Make the job fit the context, if that is allowed. A refusal costs no attempt."""
        budget = self.job.max_tokens
        if self._brief.ask.job.max_tokens is None and budget and re.search(rf"\b{budget}\b|max_\w*tokens", str(error)):
            self.job = replace(self.job, max_tokens=None)  # it may be our budget that does not fit, not the prompt
            return True
        shorter = next(self._shorter, None) if self._brief.settings.trim else None
        if shorter:
            self._messages, self.trimmed_messages = shorter
            self.job = replace(self.job, messages=self._first_prompt())
        return shorter is not None

    def after(self, call: Call) -> float | None:
        """Plan the attempt that follows a failed one. Gives the seconds to wait first, or None if there is none."""
        self._left -= 1
        if self._left == 0:
            return None
        if call.error:
            return self._backoff(call.error) if isinstance(call.error, OverloadedError) else None
        self._answered.append(_outcome_key(self.job))
        job = self._amended(call)
        if job is None or _outcome_key(job) in self._answered:
            return None
        self.job = job
        return 0

    @property
    def is_amended(self) -> bool:
        """Whether the model has taken the request as it came, so that a refusal now is not the caller's fault."""
        return bool(self._answered)

    def _first_prompt(self, stricter: bool = False) -> tuple[Message, ...]:
        ask, version = self._brief.ask, self._brief.version
        if version:
            opening = version.opening(self._brief.level, stricter=stricter, show_schema=ask.show_schema)
            return opened_with(opening, self._messages, ask.job.raw)
        if ask.job.constraint and ask.show_schema:
            return with_constraint_shown(self._messages, ask.job.constraint)
        return self._messages

    def _backoff(self, error: OverloadedError) -> float | None:
        settings = self._brief.settings
        wait = max(error.retry_after, settings.backoff_seconds * (1 << self._waits))
        self._waits += 1
        return wait * random.uniform(1, 1.2) if wait <= settings.max_wait_seconds else None

    def _amended(self, failed: Call) -> Job | None:
        settings, label = self._brief.settings, failed.verdict.label
        job = self._cooler()
        if label is Label.LENGTH_TRUNCATED:
            return self._with_raised_budget(job, failed)
        if label is Label.RUNAWAY:
            penalty = min(max(job.sampling.frequency_penalty, 0) + settings.runaway_penalty, _MAX_FREQUENCY_PENALTY)
            return replace(job, sampling=replace(job.sampling, frequency_penalty=penalty))
        if label in INVALID and settings.on_invalid in ("fallback", "fail"):
            return None
        return replace(job, messages=self._retry_prompt(failed))

    def _with_raised_budget(self, job: Job, cut: Call) -> Job | None:
        """Without a budget, a local model was cut by its context, which no budget can raise."""
        if not self._may_raise or not (job.max_tokens or cut.verdict.detail == CUT_AT_OWN_LIMIT):
            return None
        self._may_raise = False
        budget = _RAISE * job.max_tokens if job.max_tokens else max(_RAISE * cut.usage.completion_tokens, _AMPLE_BUDGET)
        return replace(job, max_tokens=budget)

    def _cooler(self) -> Job:
        sampling = self.job.sampling
        temperature = sampling.temperature * self._brief.settings.temperature_factor
        seed = None if sampling.seed is None else sampling.seed ^ len(self._answered)  # the same noise would repeat it
        return replace(self.job, sampling=replace(sampling, temperature=temperature, seed=seed))

    def _retry_prompt(self, failed: Call) -> tuple[Message, ...]:
        style, constraint, verdict = self._brief.traits.retry_prompt, self._brief.ask.job.constraint, failed.verdict
        first = self._first_prompt(stricter=style != "same")
        if style == "same" or self.job.raw:
            return first
        if self.job.toolbox and (failed.parts.calls or self.job.toolbox.required):
            return prompts.call_again(first, verdict.detail)
        if style == "harder" and not self._reworded:
            self._reworded = True
            reason = verdict.detail if verdict.label in INVALID else None
            if (
                constraint
                and not self._brief.version
                and first != self._messages
                and (short := prompts.shorter(self._messages, constraint, reason))
            ):
                return short
            return prompts.harder(first, constraint, reason)
        return prompts.repair_request(first, constraint, failed.text, verdict.detail)


def _conversation(brief: Brief) -> tuple[Message, ...]:
    """A fallback prompt that a version writes out comes before the caller's."""
    is_written = brief.version and brief.version.definition.prompts.fallback
    own = brief.ask.fallback_messages if brief.level == "fallback" and not is_written else None
    return own or brief.ask.job.messages


def _outcome_key(job: Job) -> Job:
    """Equal for jobs that are bound to give the same answer."""
    if job.sampling.temperature > 0 and job.sampling.top_k != 1:
        return job
    return replace(job, sampling=replace(job.sampling, temperature=0, seed=None))
