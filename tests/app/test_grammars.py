"""Grammars while serving, over HTTP."""

import asyncio
import json
from contextlib import aclosing

import pytest

from formwork.app import grammars
from formwork.app.service import Service
from formwork.app.settings import Settings
from formwork.ask import Ask
from formwork.errors import EngineError, GrammarFileError
from formwork.job import Job, Message
from tests.api.rig import CHAT, HELLO, chat, events_of, serving
from tests.grammars.files import GUARDED, TICKET, write
from tests.scripted import ScriptedEngine

TICKET_V1 = '{"topic": "a", "refund": true, "version": "v1", "level": "primary"}'
ROUTES = {CHAT: HELLO, "/v1/completions": {"prompt": "Hello"}, "/v1/responses": {"input": "Hello"}}


def first_option(job):
    return json.loads(job.constraint.source)[0]


async def word(service, grammar):
    ask = Ask("id", Job((Message("user", "Hello"),)), grammar=grammar)
    async with aclosing(service.ladder.answer(ask)) as items:
        return (await anext(items)).text


def service_on(folder):
    settings = Settings(primary={"model": "big"}, data_dir=folder / "data", grammars=folder / "grammars")
    return Service(settings, [ScriptedEngine("big", first_option)])


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("route", ROUTES)
async def test_every_route_takes_a_grammar_and_names_its_version(tmp_path, route, stream):
    write(tmp_path, "ticket@v1", GUARDED)
    engine = ScriptedEngine("big", TICKET_V1)
    async with serving(engine, grammars=tmp_path) as http:
        reply = await http.post(route, json=ROUTES[route] | {"stream": stream, "formwork": {"grammar": "ticket"}})
    last = events_of(reply)[-1] if stream else reply.json()
    assert last.get("response", last)["formwork"]["grammar"] == "ticket@v1"
    [job] = engine.jobs
    prompt = "".join(message.content for message in job.messages)
    assert prompt.index("Triage it.") < prompt.index("- topic") < prompt.index("Charged twice") < prompt.index("Hello")
    assert (job.grounding, len(job.messages)) == ("Hello", 1 if job.raw else 4)


@pytest.mark.parametrize(("grammar", "known"), [("nope", "ticket."), ("../x", "ticket."), ("ticket@v9", "ticket@v1.")])
async def test_an_unknown_grammar_is_a_404_that_lists_the_known(tmp_path, grammar, known):
    write(tmp_path, "ticket@v1", GUARDED)
    async with serving(ScriptedEngine("big", EngineError("unused")), grammars=tmp_path) as http:
        reply = await http.post(CHAT, json=HELLO | {"formwork": {"grammar": grammar}})
    error = reply.json()["error"]
    assert (reply.status_code, error["code"], error["param"]) == (404, "grammar_not_found", "formwork.grammar")
    assert error["message"].endswith(known)


@pytest.mark.parametrize(
    ("grammar", "own", "status"),
    [
        ("ticket", {"type": "json_object"}, 200),
        ("ticket", {"type": "text"}, 200),
        ("ticket@v1", {"type": "json_schema", "json_schema": {"schema": dict(reversed(TICKET.items()))}}, 200),
        ("ticket", {"type": "json_schema", "json_schema": {"schema": TICKET}}, 400),
        ("ticket@v1", {"type": "json_schema", "json_schema": {"schema": {"required": ["other"]}}}, 400),
        ("word", {"type": "json_object"}, 400),
    ],
)
async def test_a_requests_own_constraint_is_never_dropped_for_a_grammars(tmp_path, grammar, own, status):
    write(tmp_path, "ticket@v1", GUARDED)
    write(tmp_path, "word@v1", "choice: [a]")
    async with serving(ScriptedEngine("big", TICKET_V1), grammars=tmp_path) as http:
        reply = await http.post(CHAT, json=HELLO | {"response_format": own, "formwork": {"grammar": grammar}})
    assert reply.status_code == status


async def test_a_new_file_serves_at_once_by_its_version_and_moves_no_other_traffic(tmp_path):
    write(tmp_path, "word@v2", "choice: [two]")
    async with serving(ScriptedEngine("big", first_option), grammars=tmp_path) as http:
        assert (await chat(http, formwork={"grammar": "word"}))[0] == "two"
        write(tmp_path, "word@v1", "choice: [one]")
        write(tmp_path, "word@v3", "choice: [three]")
        write(tmp_path, "word@v4", "\nchoice: 4")
        said = [(await chat(http, formwork={"grammar": name}))[0] for name in ("word@v1", "word@v3", "word")]
        broken = await http.post(CHAT, json=HELLO | {"formwork": {"grammar": "word@v4"}})
    assert said == ["one", "three", "two"]
    assert broken.status_code == 503 and broken.json()["error"]["message"].startswith("word/v4.yaml:2: ")


@pytest.mark.parametrize(("edit", "words"), [("choice: [other]", "was edited"), ("choice: [", "v1.yaml:2")])
async def test_a_served_version_outlasts_an_edit_and_a_restart(tmp_path, monkeypatch, caplog, edit, words):
    monkeypatch.setattr(grammars, "RELOAD_SECONDS", 0.01)
    write(tmp_path / "grammars", "word@v1", "choice: [one]")
    async with service_on(tmp_path) as service:
        assert await word(service, "word") == "one"
        write(tmp_path / "grammars", "word@v1", edit)
        async with asyncio.timeout(30):
            while words not in caplog.text:  # noqa: ASYNC110
                await asyncio.sleep(0.01)
        assert await word(service, "word") == "one"
    caplog.clear()
    async with service_on(tmp_path) as service:
        assert await word(service, "word@v1") == "one"
    assert [record.levelname for record in caplog.records if words in record.message] == ["ERROR", "WARNING"]


async def test_deleting_the_ledger_between_two_runs_moves_no_traffic(tmp_path):
    write(tmp_path / "grammars", "word@v2", "choice: [two]")
    async with service_on(tmp_path) as service:
        await word(service, "word")
    write(tmp_path / "grammars", "word@v1", "choice: [one]")
    for file in (tmp_path / "data").glob("ledger.db*"):
        file.unlink()
    async with service_on(tmp_path) as service:
        assert await word(service, "word") == "two"


async def test_a_first_version_that_never_loaded_is_not_adopted(tmp_path):
    broken = write(tmp_path / "grammars", "word@v1", "choice: [")
    async with service_on(tmp_path) as service:
        with pytest.raises(GrammarFileError):
            await word(service, "word")
        broken.unlink()
        write(tmp_path / "grammars", "word@v2", "choice: [two]")
        assert await word(service, "word") == "two"


async def test_a_further_model_answers_what_is_pinned_to_it_and_is_no_fallback(tmp_path):
    write(tmp_path, "word@v1", "choice: [one]\nmodel: next")
    engines = ScriptedEngine("big", EngineError("down")), ScriptedEngine("next", first_option)
    async with serving(*engines, grammars=tmp_path, models={"next": {"model": "next"}}) as http:
        pinned = (await http.post(CHAT, json=HELLO | {"model": "big", "formwork": {"grammar": "word"}})).json()
        plain = await http.post(CHAT, json=HELLO)
        health = (await http.get("/health")).json()
    assert (pinned["model"], pinned["formwork"]["level"]) == ("next", "primary")
    assert plain.is_server_error and "fallback" not in health
