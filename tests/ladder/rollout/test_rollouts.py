import subprocess
import sys
import threading
from dataclasses import replace

from sqlalchemy import event

from formwork.ladder.rollout.split import assign
from formwork.ledger import tables
from tests.ladder.rollout.rig import TICKET, eventually, rollouts_on, start_trial, store_of
from tests.ledger.events import ask, attempt, outcome

USERS = [ask(user=f"user-{number}") for number in range(2_000)]


def on_candidate(release, asks=USERS):
    return {number for number, each in enumerate(asks) if assign(release, each).on_candidate}


def chosen(rollouts):
    return [rollouts.choose("ticket", each)[0] for each in USERS[:40]]


def served(rollouts, number, **fields):
    place = rollouts.choose("ticket", ask(user=f"user-{number}", **fields))[1]
    return outcome(attempt(text='{"team": "billing", "order": null}'), constraint=TICKET, trial=place, **fields)


def test_the_share_is_kept_and_a_wider_one_keeps_its_users(on_sqlite):
    trial = start_trial(on_sqlite, 0.1)
    assert 160 < len(on_candidate(trial)) < 240
    assert on_candidate(trial) < on_candidate(replace(trial, share=0.3, number=3))
    assert len(on_candidate(trial) & on_candidate(replace(trial, candidate="v3"))) < 40


def test_a_user_sticks_whatever_they_say_and_otherwise_an_input_does(on_sqlite):
    trial = start_trial(on_sqlite)
    assert len({assign(trial, ask(content=str(number), user="ada")) for number in range(50)}) == 1
    assert len({assign(trial, ask(id=str(number))) for number in range(50)}) == 1
    assert 10 < len(on_candidate(trial, [ask(content=str(number)) for number in range(50)])) < 40


def test_another_process_splits_alike_but_cannot_recognise_an_unstored_request(on_sqlite):
    program = """
from formwork.ladder.rollout.split import assign
from formwork.ladder.rollout.release import adopted
from tests.ledger.events import ask
trial = adopted("ticket", "v1").promoted("v2", 0.5, (), False, "")
print(*(assign(trial, ask(store=store)).unit for store in (True, False)))
"""
    trial = start_trial(on_sqlite)
    stored, unstored = map(int, subprocess.check_output([sys.executable, "-c", program]).split())
    assert assign(trial, ask()).unit == stored
    assert assign(trial, ask(store=False)).unit not in (stored, unstored)
    assert on_candidate(trial, [replace(each, store=False) for each in USERS]) == on_candidate(trial)


def test_the_first_adoption_stands_even_over_a_restart(on_sqlite):
    for oldest in "v2", "v1":
        with rollouts_on(on_sqlite) as rollouts:
            rollouts.adopt("ticket", oldest)
            assert set(chosen(rollouts)) == {"v2"}


def test_a_request_never_touches_the_database(on_sqlite):
    start_trial(on_sqlite)
    ledger, threads = on_sqlite.open(), set()
    with rollouts_on(on_sqlite, ledger) as rollouts:
        event.listen(ledger.database.engine, "engine_connect", lambda _: threads.add(threading.current_thread()))
        rollouts.adopt("unseen", "v1")
        rollouts.hold("unseen@v1", "hash", "content")
        rollouts.observe(served(rollouts, 1))
    assert threads
    assert threading.current_thread() not in threads


def test_what_is_not_to_be_stored_adds_no_content(on_sqlite):
    trial = start_trial(on_sqlite)
    with rollouts_on(on_sqlite) as rollouts:
        for number in range(20):
            rollouts.observe(served(rollouts, number, store=False))
    evidence = store_of(on_sqlite).evidence(trial)
    assert evidence.stable_requests + evidence.candidate_requests == 20
    assert {finding.stable_rate for finding in evidence.findings if finding.signal[0] == "/"} == {None}
    assert on_sqlite.rows(tables.units) == []


def test_traffic_stays_put_through_an_outage_and_a_start_during_it(on_postgres, postgres):
    trial = start_trial(on_postgres)
    with rollouts_on(on_postgres) as rollouts:
        before = chosen(rollouts)
        postgres.stop()
        try:
            for number in range(30):
                rollouts.observe(served(rollouts, number))
            with rollouts_on(on_postgres) as latecomer:
                assert chosen(rollouts) == chosen(latecomer) == before
        finally:
            postgres.start()
        store = store_of(on_postgres)
        eventually(lambda: (found := store.evidence(trial)).stable_requests + found.candidate_requests == 30)
    assert set(before) == {"v1", "v2"}


def test_a_lost_ledger_gets_the_state_back_from_a_running_server(on_sqlite):
    trial = start_trial(on_sqlite)
    ledger = on_sqlite.open()
    on_sqlite.database.engine.dispose()
    with rollouts_on(on_sqlite, ledger) as rollouts:
        before = chosen(rollouts)
        for file in sorted(on_sqlite.folder.glob("ledger.db*"), reverse=True):
            file.unlink(missing_ok=True)
        eventually(on_sqlite.database.file.exists)
        assert eventually(store_of(on_sqlite).current) == {"ticket": trial}
        assert chosen(rollouts) == before
