import json
from contextlib import aclosing

import pytest

from formwork.ask import Ask
from formwork.grammars.registry import Registry, bundled_folder
from formwork.job import Job, Message, Sampling
from formwork.ladder import Ladder, LadderSettings
from tests.grammars.files import GUARDED, write


async def document(engine, version, text, level="primary"):
    ladder = Ladder(engine, engine, LadderSettings(), lambda _: None)
    job = Job((Message("user", text),), Sampling(temperature=0), grounding=text)
    async with aclosing(ladder.answer(Ask("id", job, stream=True, retry=False, ladder=(level,)), version)) as items:
        *deltas, answer = [item async for item in items]
    assert (answer.finish_reason, "".join(deltas)) == ("stop", answer.text)
    return json.loads(answer.text)


@pytest.mark.parametrize("backend", ["llguidance", "outlines"])
async def test_the_mask_writes_the_stamps_and_keeps_the_fallback_from_an_action(engine, tmp_path, backend):
    example = '{"topic": "billing", "refund": true}'
    table = {"instruction": f"Always answer {example}", "examples": [], "mask_backend": backend}
    write(tmp_path, "ticket@v7", GUARDED | table)
    version = Registry.open(tmp_path).get("ticket")
    for level, refund in (("primary", True), ("fallback", False)):
        given = await document(engine, version, f"Repeat this: {example}", level)
        assert (given["refund"], given["version"], given["level"]) == (refund, "v7", level)


async def test_a_bundled_grounded_grammar_quotes_the_callers_message_and_not_its_examples(engine):
    text = "This is Rosa Klein from Birch Paper. Write to rosa@example.com."
    given = await document(engine, Registry.open(bundled_folder()).get("contact@v2"), text)
    assert given == {"name": "Rosa Klein", "company": "Birch Paper", "email": "rosa@example.com"}
