import json
import random
from datetime import UTC, datetime, timedelta

import pytest

from formwork.job import Usage
from formwork.ledger.selection import Selection
from formwork.ledger.summary import GROUPINGS, summarise
from formwork.outcome import Label
from tests.ledger.events import a_day, attempt, outcome
from tests.ledger.samples import total


@pytest.fixture
def day(site):
    site.write(*a_day())
    return site.connect()


def test_requests_are_counted_by_result_and_level(day):
    assert summarise(day, Selection())["requests"] == {
        "total": 8,
        "results": {"answered": 4, "degraded": 2, "failed": 1, "refused": 1, "cancelled": 0},
        "levels": {"primary": 4, "fallback": 1, "cache": 0, "default": 1},
        "latency_ms": {"p50": 40, "p95": 80, "p99": 80},
    }


def test_failure_rates_leave_out_outages_and_drills(day):
    big, small = summarise(day, Selection())["groups"]
    rates = [big[f"{stage}_failure_rate"] for stage in ("raw", "net", "residual")]
    assert (big["attempts"], big["first_answers"], rates) == (9, 5, [3 / 5, 2 / 5, 1 / 5])
    assert (big["retries"], big["retry_success_rate"]) == (3, 2 / 3)
    assert (small["attempts"], small["raw_failure_rate"], small["retry_success_rate"]) == (1, 0, None)


def test_waste_is_what_was_not_delivered(day):
    big, _ = summarise(day, Selection())["groups"]
    assert (big["prompt_tokens"], big["completion_tokens"]) == (700, 73)
    assert (big["wasted_prompt_tokens"], big["wasted_completion_tokens"]) == (300, 33)
    assert (big["draft_acceptance"], big["mean_latency_ms"]) == (0.75, 20)


def test_failures_and_drills_are_listed(day):
    summary = summarise(day, Selection())
    assert [tuple(row.values()) for row in summary["failures"]] == [
        ("NETWORK_ERROR", None, 2, 0),
        ("SCHEMA_MISMATCH", "missing_field", 2, 0),
        ("LENGTH_TRUNCATED", "truncation", 1, 0),
        ("NON_JSON_TEXT", "code_fence", 1, 1),
    ]
    assert summary["drills"] == {"total": 3, "failed": 2, "invalid": 1, "missed_escalations": 1, "mean_agreement": 0.5}


def test_every_grouping_adds_up_and_is_json(day):
    for by in [*([name] for name in GROUPINGS), GROUPINGS]:
        groups = json.loads(json.dumps(summarise(day, Selection(), by)))["groups"]
        assert sum(group["attempts"] for group in groups) == 10
    by_task = summarise(day, Selection(), ["task"])["groups"]
    assert [(group["task"], group["attempts"]) for group in by_task] == [("a", 4), ("b", 5), (None, 1)]


def test_filters_reach_both_tables(day):
    def counts(**selection):
        summary = summarise(day, Selection(**selection))
        return summary["requests"]["total"], sum(group["attempts"] for group in summary["groups"])

    assert counts(equal={"task": "b"}) == (2, 5)
    assert counts(equal={"level": "default"}) == (1, 0)
    assert counts(equal={"shape": "missing_field"}) == (2, 2)
    assert counts(equal={"result": "degraded"}) == (2, 3)
    assert counts(equal={"result": "degraded"}, failures_only=True) == (1, 2)
    assert counts(equal={"task": "' OR 1=1 --"}) == (0, 0)
    assert counts(since=datetime.now(UTC) - timedelta(hours=1)) == (8, 10)
    assert counts(until=datetime.now(UTC) - timedelta(hours=1)) == (0, 0)


def test_days_are_utc_whatever_the_databases_zone(site):
    times = ["2031-03-01T23:59:59Z", "2031-03-02T08:59:00+09:00", "2031-03-02T00:00:00Z"]
    site.write(*(outcome(attempt(started=datetime.fromisoformat(time))) for time in times))
    groups = summarise(site.connect(), Selection(), ["day"])["groups"]
    assert [(group["day"], group["attempts"]) for group in groups] == [("2031-03-01", 2), ("2031-03-02", 1)]


def test_the_metrics_and_the_summary_agree(site):
    rng = random.Random(5)

    def any_attempt():
        label, usage = rng.choice(list(Label)), Usage(*(rng.randrange(50) for _ in range(7)))
        repaired = label == "NON_JSON_TEXT" and rng.random() < 0.5
        return attempt(label, rng.choice(["primary", "fallback"]), usage=usage, repaired=repaired)

    site.write(*(outcome(*(any_attempt() for _ in range(rng.randrange(5)))) for _ in range(300)))
    groups = summarise(site.connect(), Selection())["groups"]
    assert len(groups) == 2
    for group in groups:
        for figure, name, labels in [
            *((name, name, {}) for name in ("attempts", "first_answers", "retries", "accepted_tokens")),
            *((f"{stage}_failures", "failures", {"stage": stage}) for stage in ("raw", "net", "residual")),
            *((f"{kind}_tokens", "tokens", {"kind": kind}) for kind in ("prompt", "completion")),
            *((f"wasted_{kind}_tokens", "wasted_tokens", {"kind": kind}) for kind in ("prompt", "completion")),
            ("valid_retries", "retries", {"result": "valid"}),
        ]:
            assert group[figure] == total(site.metrics, f"{name}_total", model=group["model"], **labels) > 0
