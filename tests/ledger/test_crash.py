import subprocess
import sys
from collections import Counter

from formwork.ledger import tables
from tests.ladder.rollout.rig import eventually, start_trial, store_of
from tests.ledger.events import attempt, outcome

BUSY_SERVER = """
import itertools, pathlib, sys, time
from formwork.ladder.rollout import rollouts
from formwork.ledger import writer
from tests.ledger.events import ask, attempt, outcome
writer.WRITE_EVERY_S = rollouts.REPORT_EVERY_S = 0
folder = pathlib.Path(sys.argv[2])
ledger = writer.Ledger(writer.LedgerSettings(url=sys.argv[1] or None), folder, writer.Metrics())
rollout = rollouts.Rollouts(ledger, folder)
for number in itertools.count():
    place = rollout.choose("ticket", ask(user=str(number)))[1]
    event = outcome(attempt("EMPTY"), attempt(), id=str(number), trial=place)
    ledger.record(event)
    rollout.observe(event)
    time.sleep(0.0005)
"""


def test_the_ledger_opens_whole_after_a_kill_in_mid_write(site):
    trial, store = start_trial(site), store_of(site)
    for _ in range(2):
        before = store.evidence(trial).stable_requests, len(site.rows(tables.requests))
        site.database.engine.dispose()
        with subprocess.Popen([sys.executable, "-c", BUSY_SERVER, site.url or "", site.folder]) as server:
            try:
                eventually(lambda before=before: store.evidence(trial).stable_requests > before[0] + 50)
                eventually(lambda before=before: len(site.rows(tables.requests)) > before[1] + 50)
                site.database.engine.dispose()  # so that the next to open it has to recover the log
            finally:
                server.kill()
    site.write(outcome(attempt("EMPTY"), attempt(), id="after"))
    requests = {row.request_key: row for row in site.rows(tables.requests)}
    assert Counter(row.request_key for row in site.rows(tables.attempts)) == dict.fromkeys(requests, 2)
    assert len(site.rows(tables.assignments)) == len(requests) - 1
    assert store.current() == {"ticket": trial}
    if site.url is None:
        assert site.connect().exec_driver_sql("PRAGMA integrity_check").scalar() == "ok"
