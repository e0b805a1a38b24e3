"""Each alert, on both sides of its threshold."""

from datetime import UTC, datetime, timedelta

import pytest

from formwork.api.console.alerts import of_traffic
from formwork.ledger import store
from formwork.ledger.database import Database
from formwork.ledger.rows import entry_for
from formwork.ledger.settings import LedgerSettings
from tests.ledger.events import attempt, drill, outcome


def answers(count, label="OK", hours_ago=0.0, **fields):
    started = datetime.now(UTC) - timedelta(hours=hours_ago)
    return [outcome(attempt(label, started=started, **fields))] * count


def rising(failures, usual):
    now = answers(failures, "EMPTY") + answers(100 - failures)
    return now + answers(usual, "EMPTY", hours_ago=5) + answers(100 - usual, hours_ago=5)


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        (lambda: [], None),
        (lambda: [*answers(99), outcome(error="timeout")], None),
        (lambda: [*answers(49), outcome(error="timeout")], "2% of requests ended in an error"),
        (lambda: [*answers(9), outcome(error="invalid_constraint"), outcome(error="cancelled")], None),
        (lambda: [*answers(99), outcome(level="default")], None),
        (lambda: [*answers(49), outcome(level="default")], "2% of requests got the default document"),
        (lambda: answers(1, "LENGTH_TRUNCATED", finish="length"), "ran out of tokens"),
        (lambda: answers(1, "LENGTH_TRUNCATED", hours_ago=0.3, finish="length"), None),
        (lambda: rising(4, usual=0), None),
        (lambda: rising(5, usual=0), "big failed 5% of first answers in 30 minutes, against 0%"),
        (lambda: rising(15, usual=10), None),
        (lambda: rising(17, usual=10), "against 10%"),
        (lambda: answers(9, "EMPTY"), None),
        (lambda: [drill()] * 9 + [drill("EMPTY", missed_escalation=True)], None),
        (lambda: [drill()] * 8 + [drill("EMPTY"), drill(missed_escalation=True)], "failed 2 of its 10 drills"),
    ],
)
def test_traffic_raises_an_alert_only_past_its_threshold(tmp_path, events, expected):
    database = Database(LedgerSettings(), tmp_path)
    database.create()
    store.append(database.engine, [entry_for(event, False) for event in events()])
    with database.transaction() as connection:
        raised = list(of_traffic(connection, datetime.now(UTC)))
    database.engine.dispose()
    assert [expected in alert.text for alert in raised] == [True] if expected else raised == []
