from datetime import UTC, datetime, timedelta

from formwork.ledger import store
from formwork.ledger.rows import entry_for
from formwork.ledger.timeline import timeline
from tests.ledger.events import outcome

NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)


def test_each_request_counts_in_the_step_that_it_began_in(site):
    site.database.create()
    for seconds, error in (-0.1, None), (0, None), (59.9, None), (30, "timeout"), (170, None), (180, None):
        entry = entry_for(outcome(error=error), False)
        entry.requests[0]["time"] = NOON + timedelta(seconds=seconds)
        store.append(site.database.engine, [entry])
    steps = timeline(site.connect(), NOON + timedelta(seconds=150), timedelta(minutes=1), 3)
    assert [step.start for step in steps] == [NOON + timedelta(minutes=minutes) for minutes in range(3)]
    assert [step.results for step in steps] == [{"answered": 2, "failed": 1}, {}, {"answered": 1}]
