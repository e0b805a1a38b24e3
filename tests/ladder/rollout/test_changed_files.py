"""What callers get when a version's file is edited, deleted or somewhere else."""

import asyncio
import shutil

import pytest

from formwork.errors import FormworkError
from formwork.grammars.registry import Registry
from formwork.ladder.rollout.releases import Served
from tests.ladder.rollout.rig import eventually, send, store_of


def echo_instruction(job):
    return f'{{"team": "billing", "order": "{job.messages[0].content.split()[0]}"}}'


async def reply_with(http, words, **body):
    """Servers look at the files and the ledger only so often."""
    async with asyncio.timeout(60):
        while words not in str(reply := await send(http, 1, **body)):  # noqa: ASYNC110
            await asyncio.sleep(0.02)
    return reply


@pytest.fixture(autouse=True)
def quick_reloads(monkeypatch):
    monkeypatch.setattr("formwork.app.grammars.RELOAD_SECONDS", 0.01)


async def test_each_reply_tells_of_an_edit_until_the_draft_is_amended(shop):
    async with shop.server(echo_instruction, ladder={"cache": {"result_seconds": 600}}) as http:
        assert "warning" not in (await send(http, 1, temperature=0))["formwork"]
        shop.write("v1", "Edited")
        stale = await reply_with(http, "grammar amend ticket@v1", temperature=0)
        await asyncio.to_thread(eventually, store_of(shop.site).served)
        await shop.command("amend", "ticket@v1")
        fresh = await reply_with(http, "Edited", temperature=0)
    assert "First" in stale["choices"][0]["message"]["content"]
    assert stale["formwork"]["warning"].startswith("ticket@v1 is not served from its file. ticket/v1.yaml:1: ")
    assert "warning" not in fresh["formwork"]
    assert shop.run("list").exit_code == 0


async def test_an_error_tells_of_the_edit_that_was_meant_to_mend_it(shop):
    shop.write("v1", "First", rules=[{"check": "false"}])
    async with shop.server() as http:
        await send(http, 1)
        shop.write("v1", "First")
        error = (await reply_with(http, "was edited"))["error"]
    assert (error["code"], error["message"].count("was edited")) == ("invalid_answer", 1)


def test_only_a_served_draft_can_be_amended(shop):
    shop.run("promote", "ticket@v2", "--all", "--force")
    shop.write("v3", "Third")
    for label, cause in ("v1", "no draft"), ("v2", "no draft"), ("v3", "just work"):
        with pytest.raises(FormworkError, match=cause):
            shop.run("amend", f"ticket@{label}")


async def test_a_rollback_to_a_version_whose_file_was_cleared_away_serves_it(shop):
    await shop.command("promote", "ticket@v2", "--all", "--force")
    (shop.grammars / "ticket" / "v1.yaml").unlink()
    await shop.command("rollback", "ticket")
    async with shop.server(echo_instruction) as http:
        reply = await send(http, 1)
        assert (await send(http, 1, grammar="ticket@v1"))["error"]["code"] == "grammar_not_found"
        assert "Not breaking" in (await shop.command("diff", "ticket", "ticket@v2")).stdout
        shutil.rmtree(shop.grammars / "ticket")
        await reply_with(http, "grammar_not_found")
    assert "First" in reply["choices"][0]["message"]["content"]
    assert "ticket/v1.yaml:1: it is missing" in reply["formwork"]["warning"]


@pytest.mark.parametrize("own", [None, "Other"])
async def test_a_server_serves_what_was_promoted_whatever_its_own_folder_holds(shop, tmp_path, own):
    checkout = shutil.copytree(shop.grammars, tmp_path / "checkout")
    (shop.grammars / "ticket" / "v2.yaml").unlink()
    if own:
        shop.write("v2", own)
    async with shop.server(echo_instruction) as http:
        await shop.command("promote", "ticket@v2", "--all", "--force", "--grammars", str(checkout))
        reply = await reply_with(http, "ticket@v2")
    assert "Second" in reply["choices"][0]["message"]["content"] and reply["formwork"]["warning"]


def test_a_bundled_namesake_is_not_promoted_from_the_wrong_folder(shop, tmp_path, monkeypatch):
    own = Registry.open(shop.grammars).get("ticket@v1")
    store_of(shop.site).hold(Served("invoice@v1", own.hash, own.content))
    shop.config.write_text(f'data_dir = "{shop.site.folder}"')
    (elsewhere := tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(elsewhere)
    with pytest.raises(FormworkError, match="Give the server's --grammars"):
        shop.run("promote", "invoice@v2", "--force")


def test_promote_says_when_it_may_lack_the_servers_settings(shop):
    shop.write("v2", "Second", floor={"must_keep": ["/order"]})
    first, second = (shop.run("promote", "ticket@v2", "--force").stderr for _ in range(2))
    assert "No server had used this ledger" in first and "No server" not in second
    assert "The floor was not checked" in second


def test_diff_takes_a_bare_name_for_the_stable_version_and_passes_no_edit_unseen(shop):
    shop.run("promote", "ticket@v2", "--all", "--force")
    assert "No changes" in shop.run("diff", "ticket", "ticket@v2").stdout
    shop.write("v2", "Second", schema=True)
    with pytest.raises(FormworkError, match="was edited"):
        shop.run("diff", "ticket@v1", "ticket@v2", "--check")
