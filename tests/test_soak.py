"""A short soak of a real server, and then proof on its own replies that each check can fail."""

import asyncio
import copy
import os
from dataclasses import replace

import httpx
import psutil
import pytest

from benchmarks.soak import checks
from benchmarks.soak.checks import Sample
from benchmarks.soak.client import send
from benchmarks.soak.orders import MIX
from benchmarks.soak.run import soak, survivors
from benchmarks.soak.shelf import FIRST
from benchmarks.soak.site import built
from formwork.errors import EngineError
from tests.api.rig import serving
from tests.scripted import FOREVER, Say, ScriptedEngine

MB = 2**20


@pytest.fixture(scope="module")
def done():
    with built(on_postgres=False) as site:
        yield asyncio.run(soak(site, requests=400, rounds=2, seed=0))


def answered(done, kind):
    """Copies of the replies of this kind that were answered, to be spoiled."""
    found = [seen for seen in done.replies if (seen.order.kind, seen.end) == (kind, "answered")]
    return copy.deepcopy([seen for seen in found if kind in ("plain", "cut") or seen.choices[0].finish != "length"])


def breached(done, *spoiled, **fields):
    by_ticket = {seen.order.ticket: seen for seen in (*done.replies, *spoiled)}
    breaches = replace(done, replies=list(by_ticket.values()), **fields).breaches()
    return {check for check, lines in breaches.items() if lines}


def test_no_check_finds_a_breach(done):
    assert {check: lines[:5] for check, lines in done.breaches().items() if lines} == {}


def test_the_faults_bit_and_every_kind_of_request_was_served(done):
    assert done.faults == {"primary killed": 1, "disk full": 2, "grammar files changed": 10, "versions promoted": 1}
    assert {seen.model for seen in answered(done, "schema")} == {model.name for model in done.site.models}
    assert {seen.order.body["stream"] for seen in done.replies if seen.end == "left"} == {True, False}
    assert len({seen.grammar for seen in answered(done, "registry")}) > 1
    assert [kind for kind in MIX if not answered(done, kind)] == ["unmasked", "bad"]


@pytest.mark.parametrize("kind", ["schema", "responses", "tool", "regex", "choice", "several", "registry"])
def test_a_success_that_does_not_fit_is_found(done, kind):
    seen = answered(done, kind)[0]
    seen.choices[0].text = seen.choices[0].text.replace("{", '{"more": 1, ') if "{" in seen.choices[0].text else "x"
    assert list(checks.invalid_successes([seen], done.site.shelf.schemas))


def test_a_cut_that_is_called_a_success_is_found(done):
    seen = answered(done, "cut")[0]
    seen.choices[0].finish = "stop"
    assert {"invalid successes", "ledger disagreements"} <= breached(done, seen)


def test_an_answer_under_another_version_than_was_asked_for_is_found(done):
    seen = next(seen for seen in answered(done, "registry") if seen.grammar != FIRST)
    seen.order.body["formwork"]["grammar"] = FIRST
    assert breached(done, seen) == {"invalid successes"}


@pytest.mark.parametrize("kind", ["quoted", "plain"])
def test_swapped_answers_are_found_though_both_are_valid(done, kind):
    one, *others = answered(done, kind)
    other = next(each for each in others if each.choices[0].text != one.choices[0].text)
    one.choices, other.choices = other.choices, one.choices
    assert breached(done, one, other) == {"answers to the wrong caller", "ledger disagreements"}


def test_an_answer_under_the_wrong_models_name_is_found(done):
    seen = answered(done, "plain")[0]
    [seen.model] = {model.name for model in done.site.models} - {seen.model}
    assert breached(done, seen) == {"answers to the wrong caller"}


async def test_a_stream_that_stops_short_is_a_hang_and_an_engines_own_error_is_unexplained(done):
    order = next(seen.order for seen in answered(done, "plain") if seen.order.body["stream"])
    async with serving(ScriptedEngine("big", Say("Well", FOREVER), Say("Well", EngineError("Oh.")))) as http:
        hung, failed = await send(http, order, hang_seconds=1), await send(http, order, hang_seconds=60)
    async with httpx.AsyncClient(base_url=http.base_url) as closed:
        unheard = await send(closed, order, hang_seconds=60)
    assert len(list(checks.hangs([hung, failed, unheard]))) == 1
    assert len(list(checks.wrong_errors([hung, failed, unheard]))) == 2


@pytest.mark.parametrize("kind", ["schema", "bad"])
def test_a_record_that_is_missing_doubled_or_different_is_found(done, kind):
    ticket = next(seen.order.ticket for seen in done.replies if seen.order.kind == kind and seen.order.patience is None)
    [row] = [dict(row) for row in done.requests if row["task"] == ticket]
    rest = [row for row in done.requests if row["task"] != ticket]
    for rows in [], [row, row], [row | {"level": "cache", "error": "timeout"}], [row, row | {"task": "T9999999"}]:
        assert len(list(checks.disagreements(done.replies, rest + rows, done.attempts))) == 1


def test_a_ledger_that_lost_part_of_itself_is_found(done):
    requests, whole = done.requests, next(row for row in done.attempts if not row["drill"])
    assert len(list(checks.torn_records(requests, [row for row in done.attempts if row is not whole]))) == 1
    assert len(list(checks.torn_records([], [whole]))) == 1
    assert len(list(checks.lost_records(requests, requests[1:], len(requests) - 1))) == 1
    assert len(list(checks.lost_records(requests, requests, 0))) == 1


async def test_a_process_that_lives_on_is_found():
    assert await survivors([psutil.Process(os.getpid())], seconds=0.1)


@pytest.mark.parametrize(
    ("megabytes", "files", "found"),
    [([100, 150, 155], [20, 22, 21], 0), ([100, 150, 165], [20, 20, 20], 1), ([100, 100, 100], [20, 23, 26], 1)],
)
def test_growth_is_found_once_the_caches_are_full(megabytes, files, found):
    rounds = zip([1000, 11_000, 21_000], megabytes, files, strict=True)
    assert (
        len(list(checks.growth([Sample(1, requests, size * MB, count) for requests, size, count in rounds]))) == found
    )
