"""`formwork ledger rerun` against the real API on loopback, with scripted engines."""

import asyncio
import json
import socket
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path
from typing import get_args

import httpx
import pytest
import uvicorn
from typer.testing import CliRunner

from formwork.api.server import create_app
from formwork.app.service import Service
from formwork.app.settings import load_settings
from formwork.cli import app
from formwork.constraint import Kind
from formwork.errors import EngineUnavailableError, FormworkError
from tests.grammars.files import write
from tests.ledger.events import CITY, outcome
from tests.ledger.samples import total
from tests.scripted import ScriptedEngine

DOWN = EngineUnavailableError("The primary is down.")
SETTINGS = """
port = {port}
data_dir = "data"
api_key = "first,second"
admin_key = "admin"
ladder.breaker.failures = 1000
ledger.keep_prompts = {keep}
"""


def echo(job):
    return json.dumps({"city": job.messages[-1].content})


class Outage:
    def __init__(self, service, client):
        self.service, self.client = service, client
        self.primary = service.engines[0]

    async def ask(self, city, **fields):
        schema = {"type": "json_schema", "json_schema": {"schema": CITY.schema}}
        body = {"messages": [{"role": "user", "content": city}], "response_format": schema, **fields}
        reply = await self.client.post("/v1/chat/completions", json=body)
        return reply.headers["x-request-id"]

    async def rerun(self, *arguments):
        async with asyncio.timeout(60):
            while total(self.service.metrics, "ledger_backlog"):  # noqa: ASYNC110
                await asyncio.sleep(0.01)
        return await asyncio.to_thread(rerun, *arguments)


def rerun(*arguments):
    command = ["ledger", "rerun", "--out", "answers.jsonl", *arguments]
    return CliRunner().invoke(app, command, catch_exceptions=False).stderr


def answers():
    return [json.loads(line) for line in Path("answers.jsonl").read_text().splitlines()]


@pytest.fixture
def port(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        configure(listener, keep="true")
        yield listener


def configure(listener, keep):
    Path("formwork.toml").write_text(SETTINGS.format(port=listener.getsockname()[1], keep=keep))


@asynccontextmanager
async def outage_on(listener):
    settings = load_settings()
    engines = [ScriptedEngine("big", DOWN), ScriptedEngine("small", '{"city": "?"}')]
    client = httpx.AsyncClient(base_url=f"http://127.0.0.1:{settings.port}", headers={"authorization": "Bearer second"})
    listener.listen()
    async with Service(settings, engines) as service, client:
        server = uvicorn.Server(uvicorn.Config(create_app(service), log_config=None))
        serving = asyncio.create_task(server.serve([listener]))
        try:
            yield Outage(service, client)
        finally:
            server.should_exit = True
            await serving


async def test_an_outage_is_made_good_once_under_the_original_ids(port):
    async with outage_on(port) as outage:
        degraded = await outage.ask("Paris", stream=True)
        failed = await outage.ask("巴黎", formwork={"ladder": ["primary"]})
        outage.primary.replies = [echo]
        await outage.ask("Rome")
        assert "to rerun: 2" in await outage.rerun("--dry-run")
        assert "Made good 2 of 2" in await outage.rerun()
        assert "to rerun: 0" in await outage.rerun()
    given = {a["request_id"]: (a["was"], a["tenant"], a["model"], json.loads(a["content"])["city"]) for a in answers()}
    assert given == {degraded: ("degraded", "key-2", "big", "Paris"), failed: ("failed", "key-2", "big", "巴黎")}
    assert len(outage.primary.jobs) == 5


async def test_the_primary_gets_the_same_job_again(port):
    sampling = {"temperature": 0.3, "top_p": 0.9, "top_k": 5, "min_p": 0.1, "seed": 7, "logit_bias": {"12": -3}}
    penalties = {"presence_penalty": 0.1, "frequency_penalty": 0.2, "repetition_penalty": 1.1}
    options = {"on_length": "close", "show_schema": False, "task": "geo"}
    async with outage_on(port) as outage:
        await outage.ask("Paris", **sampling, **penalties, max_tokens=50, formwork=options)
        await outage.ask("Rome", response_format=None, stop="END")
        outage.primary.replies = [echo]
        await outage.rerun("--parallel", "1")
    assert outage.primary.jobs[2:] == [replace(job, tenant="admin") for job in outage.primary.jobs[:2]]


async def test_a_rerun_stops_while_the_primary_is_down_and_breeds_no_more_reruns(port):
    async with outage_on(port) as outage:
        ids = {await outage.ask(city) for city in ("Paris", "Rome", "Oslo")}
        with pytest.raises(FormworkError, match=r"0 of 3\. Stopped at a 503"):
            await outage.rerun("--parallel", "1")
        assert len(outage.primary.jobs) == 4
        outage.primary.replies = [lambda job: "prose" if job.grounding == "Rome" else echo(job)]
        with pytest.raises(FormworkError, match=r"2 of 3\. The rest"):
            await outage.rerun("--parallel", "1")
        outage.primary.replies = [echo]
        assert "1 of 1" in await outage.rerun()
    assert sorted(answer["request_id"] for answer in answers()) == sorted(ids)


async def test_without_kept_prompts_it_says_how_to_keep_them(port):
    configure(port, keep="false")
    async with outage_on(port) as outage:
        await outage.ask("Paris")
        with pytest.raises(FormworkError, match="keep_prompts = true"):
            await outage.rerun()


def test_a_server_that_is_not_running_is_named(port, on_sqlite):
    on_sqlite.write(outcome(error="timeout"), keep_prompts=True)
    with pytest.raises(FormworkError, match=f"127.0.0.1:{port.getsockname()[1]} did not answer"):
        rerun()
    assert "to rerun: 1" in rerun("--dry-run")


async def test_every_kind_of_constraint_is_sent_again_as_it_was(port):
    grammars = [{"grammar": 'start: "a"'}, {"grammar": 'root ::= "a"'}, {"regex": "a+"}, {"choice": ["a", "巴黎"]}]
    others = [{"json": True}, {"json_object": True}, {"files": True}, {"files": ["a.py"]}]
    async with outage_on(port) as outage:
        for spelled in grammars + others:
            await outage.ask("Paris", response_format=None, structured_outputs=spelled, formwork={"retry": False})
        outage.primary.replies = ["no answer to any of them"]
        with pytest.raises(FormworkError, match="0 of 8"):
            await outage.rerun("--parallel", "1")
    constraints = [job.constraint for job in outage.primary.jobs]
    assert constraints[8:] == constraints[:8]
    assert {constraint.kind for constraint in constraints} == set(get_args(Kind))


@pytest.fixture
def city_grammar(port):
    folder = Path("grammars/city")
    folder.mkdir(parents=True)
    for label in "v1", "v2":
        (folder / f"{label}.yaml").write_text(json.dumps({"instruction": label, "schema": CITY.schema}))


async def test_a_request_is_rerun_under_the_version_that_it_had(port, city_grammar):
    async with outage_on(port) as outage:
        await outage.ask("Paris", response_format=None, formwork={"grammar": "city@v2"})
        outage.primary.replies = [echo]
        await outage.rerun()
    first, again = outage.primary.jobs
    assert again == replace(first, tenant="admin")


async def test_a_request_that_met_a_broken_file_is_rerun_with_its_grammar(port, city_grammar):
    write(Path("grammars"), "city@v3", "schema: [")
    async with outage_on(port) as outage:
        await outage.ask("Paris", response_format=None, formwork={"grammar": "city@v3"})
        await outage.ask("Rome")
        outage.primary.replies = [echo]
        with pytest.raises(FormworkError, match=r"1 of 2\. The rest"):  # one grammar's fault does not end the run
            await outage.rerun("--parallel", "1")
        write(Path("grammars"), "city@v3", {"schema": CITY.schema})
        await outage.rerun()
    assert (outage.primary.jobs[-1].grounding, outage.primary.jobs[-1].constraint) == ("Paris", CITY)


def test_a_second_rerun_is_refused_while_one_is_at_work(port, site, monkeypatch):
    monkeypatch.setenv("FORMWORK_LEDGER__URL", site.url or "")
    site.write(outcome(error="timeout"), keep_prompts=True)
    with site.database.only_one("formwork ledger rerun"):
        with pytest.raises(FormworkError, match="Another `formwork ledger rerun`"):
            rerun()
        assert "to rerun: 1" in rerun("--dry-run")
    with pytest.raises(FormworkError, match="did not answer"):
        rerun()
