"""The playground's runs, without a browser."""

import asyncio
import html
import json
import re

import httpx
import pytest

from formwork.errors import EngineUnavailableError
from tests.api.console.rig import BILLING, VERSIONS, console
from tests.families import borrowed
from tests.scripted import FOREVER, Say, ScriptedEngine

FORM = {"prompt": "One\r\ntwo", "source": json.dumps(VERSIONS["v1"]["schema"])}


async def run(site, **fields):
    return await site.http.post("/console/playground", data=FORM | fields)


def verdicts(reply):
    return re.findall(r'</h2>\s*<span class="chip \w+">(\w+)', reply.text)


async def test_the_sides_differ_in_the_mask_alone_and_share_no_cache(tmp_path):
    engine = ScriptedEngine("big", BILLING)
    async with console(tmp_path, engine) as site:
        assert verdicts(await run(site, temperature="0.5", max_tokens="40")) == ["valid", "valid"]
    guided, free = engine.jobs
    assert (guided.constraint.schema, free.constraint) == (VERSIONS["v1"]["schema"], None)
    assert (guided.messages, guided.sampling, guided.max_tokens) == (free.messages, free.sampling, 40)
    assert "One\ntwo" in guided.messages[-1].content
    assert guided.tenant != free.tenant


async def test_its_failures_stay_out_of_the_ledger_and_its_versions_can_still_be_edited(tmp_path):
    async with console(tmp_path, ScriptedEngine("big", "No.")) as site:
        assert verdicts(await run(site, grammar="ticket@v2")) == ["failed", "failed"]
        assert "formwork_attempts_total{" not in (await site.http.get("/metrics")).text
    with site.releases() as releases:
        assert releases.served() == {}


async def test_a_grammar_on_the_fallback_gets_the_fallbacks_prompt(tmp_path):
    primary, fallback = ScriptedEngine("big", BILLING), ScriptedEngine("small", BILLING)
    versions = {"v1": VERSIONS["v1"] | {"prompts": {"fallback": "Name the team, briefly."}}}
    async with console(tmp_path, primary, fallback, versions=versions) as site:
        assert verdicts(await run(site, grammar="ticket@v1", level="fallback")) == ["valid", "valid"]
    assert (primary.jobs, [job.messages[0].content for job in fallback.jobs]) == ([], ["Name the team, briefly."] * 2)


@pytest.mark.parametrize(
    ("kind", "source"), [("regex", "ye+s"), ("choice", "no\r\nyes\r\n"), ("grammar", 'root ::= "yes"')]
)
async def test_other_kinds_of_constraint_are_judged_too(tmp_path, kind, source):
    async with console(tmp_path, ScriptedEngine("big", "yes", "yes!")) as site:
        assert verdicts(await run(site, kind=kind, source=source)) == ["valid", "failed"]


async def test_a_cut_is_called_a_cut_and_an_outage_gives_its_cause(tmp_path):
    engine = ScriptedEngine("big", Say('{"te', "length"), EngineUnavailableError("big is not running."))
    async with console(tmp_path, engine) as site:
        reply = await run(site, max_tokens="1")
    assert (verdicts(reply), "big is not running." in reply.text) == (["cut", "failed"], True)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"source": '{"type":\n}'}, "line 2"),
        ({"source": "[]"}, "A schema is a JSON object"),
        ({"source": '{"type": "word"}'}, "/type"),
        ({"source": " "}, "Choose a grammar"),
        ({"temperature": "nan"}, "temperature"),
        ({"max_tokens": "0"}, "max_tokens"),
        ({"level": "fallback"}, "no fallback"),
    ],
)
async def test_a_mistake_is_named_and_what_was_typed_is_kept(tmp_path, fields, cause):
    async with console(tmp_path) as site:
        reply = await run(site, **fields)
    assert (reply.status_code, "One\ntwo</textarea>" in reply.text) == (400, True)
    assert cause in html.unescape(reply.text.partition('id="result"')[2])


async def test_leaving_the_page_stops_the_run(tmp_path):
    engine = ScriptedEngine("big", Say(end=FOREVER))
    async with console(tmp_path, engine) as site, asyncio.timeout(60):
        async with httpx.AsyncClient() as leaving:
            running = asyncio.create_task(leaving.post(site.url("/playground"), data=FORM, timeout=None))
            while not engine.running:  # noqa: ASYNC110
                await asyncio.sleep(0.01)
            running.cancel()
        while engine.running:  # noqa: ASYNC110
            await asyncio.sleep(0.01)
    assert len(engine.jobs) == 1


async def test_a_real_model_answers_validly_when_guided(tmp_path, engine):
    async with console(tmp_path, borrowed(engine)) as site:
        reply = await run(site, kind="regex", source="[0-9]{3}-Q[xz]", max_tokens="12")
    assert verdicts(reply)[0] == "valid" != verdicts(reply)[1]
    assert re.search(r"<pre>\n\d{3}-Q[xz]</pre>", reply.text)
