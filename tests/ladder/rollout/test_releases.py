from concurrent.futures import ThreadPoolExecutor

import pytest

from formwork.errors import RequestError, UnknownGrammarError
from formwork.ladder.rollout import tally
from formwork.ladder.rollout.release import adopted
from formwork.ladder.rollout.releases import Served
from formwork.ladder.rollout.signals import Sighting
from formwork.ledger import tables
from tests.ladder.rollout.rig import start_trial, store_of

FAILED = 1


def promote_wholly(store, *versions):
    store.add(adopted("ticket", "v1"))
    for version in versions:
        assert store.add(store.current()["ticket"].promoted(version, 1, (), False, ""))


def test_a_release_comes_back_as_it_was_stored(site):
    trial = start_trial(site)
    assert store_of(site).current() == {"ticket": trial}


def test_of_simultaneous_changes_one_holds(site):
    store, first = store_of(site), adopted("ticket", "v1")
    store.add(first)
    rivals = [first.promoted(f"v{number}", 0.1, (), False, "") for number in range(2, 10)]
    with ThreadPoolExecutor(8) as pool:
        won = list(pool.map(store.add, rivals))
    assert sum(won) == 1
    assert store.history("ticket") == [first, rivals[won.index(True)]]


def test_rollbacks_walk_back_and_never_return_to_what_was_withdrawn(on_sqlite):
    store = store_of(on_sqlite)
    promote_wholly(store, "v2", "v3")
    assert store.roll_back("ticket", None, "").stable == "v2"
    promote_wholly(store, "v4")
    assert [store.roll_back("ticket", version, "").stable for version in ("v4", "v2")] == ["v2", "v1"]
    with pytest.raises(RequestError, match="no earlier version"):
        store.roll_back("ticket", "v1", "")


def test_a_rollback_said_twice_goes_back_once(on_sqlite):
    store = store_of(on_sqlite)
    promote_wholly(store, "v2", "v3")
    store.roll_back("ticket", None, "")
    with pytest.raises(RequestError, match=r"already been rolled back.*ticket@v2"):
        store.roll_back("ticket", None, "")
    with pytest.raises(RequestError, match="v3 is not the version"):
        store.roll_back("ticket", "v3", "")
    with pytest.raises(UnknownGrammarError, match="These have: ticket"):
        store.roll_back("tickets", None, "")
    assert store.current()["ticket"].stable == "v2"


def test_servers_pool_their_counts_and_a_user_seen_by_all_counts_once(site):
    trial, store = start_trial(site), store_of(site)
    batch = [Sighting(1, True, FAILED), *(Sighting(number, False, 0) for number in range(2, 12))]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(store.witness, [trial] * 40, [batch] * 40))
    evidence = store.evidence(trial)
    assert (evidence.stable_requests, evidence.candidate_requests, evidence.alarms) == (400, 40, [])


def test_an_alarm_ends_its_own_release_once_and_no_later_one(site):
    trial, store = start_trial(site), store_of(site)
    damning = [Sighting(number, number < 30, FAILED * (number < 30)) for number in range(60)]
    store.witness(trial, damning)
    ending = store.current()["ticket"]
    assert (ending.action, ending.stable, ending.candidate) == ("auto-rollback", "v1", None)
    assert ending.reason == "v2 had raw failures in 100.0% of requests, against 0.0% (30 requests on it and 30 on v1)"
    store.add(ending.promoted("v3", 0.1, (), False, ""))
    store.witness(trial, damning)
    assert store.current()["ticket"].candidate == "v3"


def test_a_fault_that_begins_late_is_not_drowned(on_sqlite, monkeypatch):
    monkeypatch.setattr(tally, "ROUND_REQUESTS", 1_000)
    trial, store = start_trial(on_sqlite), store_of(on_sqlite)
    store.witness(trial, [Sighting(number % 100, number % 2 == 1, FAILED * (number < 100)) for number in range(1_000)])
    assert store.witness(trial, [Sighting(user, user % 2 == 1, FAILED * (user % 2)) for user in range(100)]).alarms


def test_the_digests_of_users_go_when_their_release_ends(site):
    trial, store = start_trial(site), store_of(site)
    store.witness(trial, [Sighting(1, True, FAILED)])
    store.sweep()
    assert len(site.rows(tables.units)) == 1
    store.roll_back("ticket", None, "")
    store.sweep()
    assert site.rows(tables.units) == []
    assert store.evidence(trial).candidate_requests == 1


def test_the_first_record_of_a_served_version_stands(site):
    store = store_of(site)
    for content in "first", "edited":
        store.hold(Served("ticket@v1", content, content))
    assert store.served() == {"ticket@v1": "first"}
