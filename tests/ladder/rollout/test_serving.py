"""Rollouts through the real HTTP server and the real commands, over scripted engines."""

import asyncio
import itertools
import re

import pytest
from typer.testing import CliRunner

from formwork.api import feedback_routes
from formwork.cli import app
from formwork.errors import EngineUnavailableError, FormworkError
from formwork.ledger import tables
from tests.ladder.rollout.rig import (
    TEAMS,
    Shop,
    eventually,
    only_on_v2,
    routes_well,
    schema,
    send,
    store_of,
    versions_for,
)

ALWAYS_BILLING = '{"team": "billing", "order": "A-1"}'
KEYS = {"api_key": "first,second"}
FIRST, SECOND = ({"authorization": f"Bearer {key}"} for key in ("first", "second"))


async def until_rolled_back(shop, request):
    """Send `request(number)` until the release ends, and return why it did."""
    store = store_of(shop.site)
    for start in range(0, 1_000, 20):
        await asyncio.gather(*map(request, range(start, start + 20)))
        if (release := store.current()["ticket"]).candidate is None:
            assert release.action == "auto-rollback"
            return release.reason
    raise AssertionError(shop.status())


async def until_serving(versions, *servers):
    """A command waits for the servers, but a stalled machine can outlast that."""
    async with asyncio.timeout(120):
        for http in servers:
            while set(await versions_for(http, range(10))) != versions:  # noqa: ASYNC110
                await asyncio.sleep(0.05)


async def rate(http, reply_id, rating="bad", headers=None):
    return await http.post("/v1/feedback", json={"id": reply_id, "rating": rating}, headers=headers)


async def test_two_front_ends_share_a_ledger_a_split_and_a_rollback(site, tmp_path):
    shop = Shop(site, tmp_path)
    async with shop.server() as one, shop.server() as other:
        assert set(await versions_for(one, range(10))) == {"v1"}
        await shop.command("promote", "ticket@v2", "--share", "50%", "--force")
        await until_serving({"v1", "v2"}, one, other)
        assert await versions_for(one, range(30)) == await versions_for(other, range(30))
        assert (await rate(other, (await send(one, 1))["id"])).status_code == 200
        await shop.command("rollback", "ticket")
        await until_serving({"v1"}, one, other)
        last = [(await send(http, 1))["id"] for http in (one, other)]
    rows = {row.request_id: row.schema_version for row in site.rows(tables.requests)}
    assert ([rows[id] for id in last], set(rows.values())) == (["ticket@v1"] * 2, {"ticket@v1", "ticket@v2"})


async def test_two_front_ends_pool_their_evidence(site, tmp_path):
    shop, wrong = Shop(site, tmp_path), only_on_v2(ALWAYS_BILLING)
    await shop.command("promote", "ticket@v2", "--share", "50%", "--force")
    async with shop.server(wrong) as one, shop.server(wrong) as other:
        servers = itertools.cycle([one, other])
        assert "v2 had /team = " in await until_rolled_back(shop, lambda number: send(next(servers), number))
    assert [each["action"] for each in shop.status()["releases"]] == ["adopt", "promote", "auto-rollback"]
    with pytest.raises(FormworkError, match="history: it was rolled back by itself"):
        shop.run("promote", "ticket@v2")


@pytest.mark.parametrize(
    ("reply", "change", "signal"),
    [
        ("No.", {}, "raw failures"),
        (EngineUnavailableError("Down."), {}, "lower levels"),
        ('{"team": "billing", "order": null}', {}, "/order is null"),
        (ALWAYS_BILLING, {"rules": [{"check": "value.team != 'billing'"}]}, "rule violations"),
        (ALWAYS_BILLING, {"model": "absent"}, "(errors|lower levels)"),
    ],
)
async def test_each_kind_of_harm_rolls_a_version_back(shop, reply, change, signal):
    shop.write("v2", "Second", **change)
    await shop.command("promote", "ticket@v2", "--share", "30%", "--force")
    ladder = {"backoff_seconds": 0, "breaker": {"failures": 10_000}}
    async with shop.server(only_on_v2(reply), ladder=ladder) as http:
        reason = await until_rolled_back(shop, lambda number: send(http, number))
    assert re.search(f"{signal} in ", reason)


async def test_callers_complaints_roll_a_version_back(shop):
    await shop.command("promote", "ticket@v2", "--share", "30%", "--force")
    async with shop.server() as http:

        async def ask_and_rate(number):
            reply = await send(http, number)
            await rate(http, reply["id"], "bad" if reply["formwork"]["grammar"] == "ticket@v2" else "good")

        assert "bad feedback" in await until_rolled_back(shop, ask_and_rate)
        await until_serving({"v1"}, http)
        assert "formwork_automatic_rollbacks_total 1.0" in (await http.get("/metrics")).text


async def test_a_new_value_and_a_new_field_are_not_held_against_a_version(shop):
    shop.write("v2", "Second", schema=schema(team={"enum": [*TEAMS, "returns"]}, note={"type": "null"}))
    await shop.command("promote", "ticket@v2", "--share", "50%", "--force")
    async with shop.server(
        lambda job: routes_well(job).replace("billing", "returns" if "Second" in job.messages[0].content else "billing")
    ) as http:
        await versions_for(http, range(120))
        await versions_for(http, range(20), grammar="ticket@v2")
    status = shop.status()
    assert status["releases"][-1]["candidate"] == "v2"
    assert status["evidence"]["stable_requests"] + status["evidence"]["candidate_requests"] == 120


async def test_a_new_file_moves_no_traffic(shop):
    async with shop.server() as http:
        assert await versions_for(http, [1]) == ["v1"]
        for label in "v0", "v3":
            shop.write(label, "Another")
            assert await versions_for(http, [1], grammar=f"ticket@{label}") == [label]
        assert set(await versions_for(http, range(20))) == {"v1"}


async def test_feedback_is_for_the_key_that_got_the_reply(shop, monkeypatch):
    async with shop.server(**KEYS) as http:
        reply_id = (await send(http, 1, headers=FIRST, store=False))["id"]
        await asyncio.to_thread(eventually, lambda: shop.site.rows(tables.requests))
        monkeypatch.setattr(feedback_routes, "WAITS_S", ())
        assert (await rate(http, reply_id)).status_code == 401
        foreign, unknown = await rate(http, reply_id, headers=SECOND), await rate(http, "nothing", headers=SECOND)
        assert (foreign.status_code, foreign.text.replace(reply_id, "nothing")) == (404, unknown.text)
        assert shop.site.rows(tables.feedback) == []
        for rating in "bad", "bad", "good":
            recorded = await rate(http, reply_id, rating, FIRST)
            assert recorded.json() == {"id": reply_id, "rating": rating, "object": "feedback"}
        for bad_id, rating in (reply_id, "awful"), ("a\0b", "bad"), ("a" * 200, "bad"):
            assert (await rate(http, bad_id, rating, FIRST)).status_code == 400
    assert [(row.request_id, row.rating) for row in shop.site.rows(tables.feedback)] == [(reply_id, "good")]
    assert "feedback=good" in CliRunner().invoke(app, ["ledger", "show", reply_id, "--config", str(shop.config)]).stdout


async def test_without_its_database_a_server_answers_and_asks_for_feedback_later(on_postgres, postgres, tmp_path):
    shop = Shop(on_postgres, tmp_path)
    await shop.command("promote", "ticket@v2", "--all", "--force")
    async with shop.server() as http:
        postgres.stop()
        try:
            reply = await send(http, 1)
            refusal = await rate(http, reply["id"])
            with pytest.raises(FormworkError, match="The ledger cannot be used"):
                await shop.command("rollback", "ticket")
        finally:
            postgres.start()
    assert (reply["formwork"]["grammar"], refusal.status_code) == ("ticket@v2", 503)
    assert "postgres" not in refusal.text
