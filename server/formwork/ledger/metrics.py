"""What `/metrics` shows."""

import logging
from typing import get_args

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    disable_created_metrics,
    generate_latest,
)

from formwork.ask import Ask, Level
from formwork.ledger.accounts import Result, Standing, is_valid, result_of, schema_version, standings
from formwork.ledger.repeats import Repeats
from formwork.ledger.rows import storable
from formwork.ledger.slots import Slots
from formwork.outcome import Attempt, Drill, Label, Outcome

log = logging.getLogger(__name__)

PROMPT_VERSIONS = 50
VERSION_PAIRS = 200
LABEL_LENGTH = 128
_SECONDS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 25, 60, 120, 300)
_VERSIONED = ("model", "prompt_version", "schema_version")
_DRILL_RESULTS = ("passed", "invalid", "missed_escalation")


class Metrics:
    """Models are named by the operator. The two labels that callers choose are held to a number of slots."""

    def __init__(self) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self._registry = CollectorRegistry()
        ProcessCollector(registry=self._registry)
        counter, histogram = self._counter, self._histogram
        self._requests = counter("requests", "Requests, by how they ended", "result")
        self._levels = counter("answers", "Answers delivered, by level", "level")
        self._attempts = counter("attempts", "Calls of a model, without drills", "model", "label")
        self._first_answers = counter("first_answers", "The divisor of the failure rates", *_VERSIONED)
        self._failures = counter("failures", "Raw, net and residual failures", *_VERSIONED, "stage", "shape")
        self._retries = counter("retries", "Further attempts on the same model", "model", "result")
        self._tokens = counter("tokens", "Tokens spent, without drills", "model", "kind")
        self._wasted = counter("wasted_tokens", "Tokens spent and not delivered", "model", "kind")
        self._drafted = counter("drafted_tokens", "Tokens that the guide proposed", "model")
        self._accepted = counter("accepted_tokens", "Proposed tokens that the model accepted", "model")
        self._drills = counter("drills", "Drills on the fallback", "result")
        self._lengths = counter("length_endings", "Attempts that ran out of tokens")
        self._differing = counter("differing_answers", "Repeatable requests answered differently from last time")
        self._agreement = histogram("drill_agreement", "Share of the primary's fields matched", (0.25, 0.5, 0.75, 0.9))
        self._request_seconds = histogram("request_seconds", "Latency of requests", _SECONDS, "result")
        self._attempt_seconds = histogram("attempt_seconds", "Latency of attempts", _SECONDS, "model")
        self.refusals = counter("refusals", "Replies with an error status, shed ones included", "status")
        self.rollbacks = counter("automatic_rollbacks", "Grammar versions that were rolled back by themselves")
        self.ledger_errors = counter("ledger_errors", "Failed writes, which are tried again")
        self.ledger_lost = counter("ledger_lost", "Records that will never be written")
        self.ledger_up = Gauge("formwork_ledger_up", "Whether the ledger can be written", registry=self._registry)
        self.ledger_backlog = Gauge("formwork_ledger_backlog", "Records not yet written", registry=self._registry)
        self._prompts: Slots[str] = Slots(PROMPT_VERSIONS, lambda prompt: self._forget(prompt_version=prompt))
        self._pairs: Slots[tuple[str, str]] = Slots(
            VERSION_PAIRS, lambda pair: self._forget(prompt_version=pair[0], schema_version=pair[1])
        )
        self._repeats = Repeats()
        # Prometheus sees no increase in a series' first sample, so those that alerts count start at zero.
        for metric, values in (self._requests, Result), (self._levels, get_args(Level)), (self._drills, _DRILL_RESULTS):
            for value in values:
                metric.labels(value)

    def observe(self, event: Outcome | Drill) -> None:
        """`Ledger.record` calls this."""
        if isinstance(event, Drill):
            self._observe_drill(event)
            return
        self._observe_request(event)
        for standing in standings(event.attempts):
            self._observe_verdict(standing, event.ask)
            self._observe_cost(standing.attempt)

    def render(self) -> bytes:
        return generate_latest(self._registry)

    def _observe_request(self, outcome: Outcome) -> None:
        result = result_of(outcome)
        self._requests.labels(result).inc()
        self._request_seconds.labels(result).observe(outcome.latency_ms / 1000)
        if outcome.answer:
            self._levels.labels(outcome.answer.level).inc()
        if earlier := self._repeats.differs_from(outcome):
            self._differing.inc()
            log.warning("Requests %s and %s had the same input and different answers", earlier, outcome.ask.id)

    def _observe_verdict(self, standing: Standing, ask: Ask) -> None:
        attempt, valid = standing.attempt, is_valid(standing.attempt)
        self._attempts.labels(attempt.model, attempt.label).inc()
        if attempt.finish == "length":
            self._lengths.inc()
        if standing.retry:
            self._retries.labels(attempt.model, "valid" if valid else "invalid").inc()
        versioned = (attempt.model, *self._versions(ask))
        if standing.first_answer:
            self._first_answers.labels(*versioned).inc()
        for stage, failed in (
            ("raw", standing.first_answer and attempt.label is not Label.OK),
            ("net", standing.first_answer and not valid),
            ("residual", standing.last_answer and not valid),
        ):
            if failed:
                self._failures.labels(*versioned, stage, attempt.shape or "other").inc()

    def _observe_cost(self, attempt: Attempt) -> None:
        model, usage = attempt.model, attempt.usage
        self._attempt_seconds.labels(model).observe(attempt.latency_ms / 1000)
        for kind, tokens, discarded in (
            ("prompt", usage.prompt_tokens, 0),
            ("completion", usage.completion_tokens, usage.discarded_tokens),
        ):
            self._tokens.labels(model, kind).inc(tokens + discarded)
            self._wasted.labels(model, kind).inc(discarded + (0 if attempt.delivered else tokens))
        self._drafted.labels(model).inc(usage.drafted_tokens)
        self._accepted.labels(model).inc(usage.accepted_tokens)

    def _observe_drill(self, drill: Drill) -> None:
        result = "missed_escalation" if drill.missed_escalation else "passed"
        self._drills.labels(result if is_valid(drill.attempt) else "invalid").inc()
        if drill.agreement is not None:
            self._agreement.observe(drill.agreement)

    def _versions(self, ask: Ask) -> tuple[str, str]:
        prompt = storable((ask.prompt_version or "none")[:LABEL_LENGTH])
        if not self._prompts.admit(prompt):
            prompt = "other"
        schema = schema_version(ask) or "none"
        return prompt, schema if self._pairs.admit((prompt, schema)) else "other"

    def _forget(self, **labels: str) -> None:
        self._first_answers.remove_by_labels(labels)
        self._failures.remove_by_labels(labels)

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(f"formwork_{name}", meaning, labels, registry=self._registry)

    def _histogram(self, name: str, meaning: str, buckets: tuple[float, ...], *labels: str) -> Histogram:
        return Histogram(f"formwork_{name}", meaning, labels, buckets=buckets, registry=self._registry)
