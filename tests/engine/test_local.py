"""What a local engine decides before its process hears of a job. The tokenizer is real."""

import asyncio
import socket
from contextlib import aclosing

import pytest
from huggingface_hub import constants

from formwork.constraint import NO_ARGUMENTS
from formwork.engine.checkpoint import Checkpoint
from formwork.engine.hub import located
from formwork.engine.local import LocalEngine
from formwork.engine.template.chat import ChatTemplate
from formwork.errors import ContextLengthError, OverloadedError
from formwork.job import Job, Message, Tool, Toolbox
from tests.conftest import SETTINGS
from tests.families import Puppet

CALL = '{"name": "g", "arguments": {}}'
CALLING = Job(
    (Message("user", "Go"),), toolbox=Toolbox((Tool("f", "", NO_ARGUMENTS), Tool("g", "", NO_ARGUMENTS)), True)
)


@pytest.fixture(scope="module")
def engine(vocabulary):
    engine = LocalEngine("", SETTINGS.model_copy(update={"max_running": 1, "max_queued": 1}))
    engine._load_tokenizer()
    engine.process = Puppet(CALL, vocabulary)
    return engine


async def test_a_full_queue_refuses_a_newcomer_and_no_stage_of_a_job_under_way(engine):
    async def finish_of(job):
        async with aclosing(engine.generate(job)) as chunks:
            return [chunk async for chunk in chunks][-1].finish

    for _ in range(2):
        first, second, third = await asyncio.gather(*map(finish_of, [CALLING] * 3), return_exceptions=True)
        assert (first, second, type(third)) == ("stop", "stop", OverloadedError)
    assert len(engine.process.requests) > 4


async def test_a_prompt_far_past_the_context_is_refused_without_being_tokenised_whole(engine, monkeypatch):
    monkeypatch.delattr(ChatTemplate, "encode")
    with pytest.raises(ContextLengthError, match=r"at least \d{4,5} tokens"):
        await anext(engine.generate(Job((Message("user", "to be or not " * 40_000),))))


def test_without_a_network_an_earlier_download_is_loaded_from_its_folder(checkpoint, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        template = f"http://127.0.0.1:{closed.getsockname()[1]}/{{repo_id}}/resolve/{{revision}}/{{filename}}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        settings = located(SETTINGS)
    assert settings.model != SETTINGS.model and Checkpoint.load(settings).revision == checkpoint.revision


@pytest.mark.parametrize(
    "unit", ["to be or not ", " ", "-", "汉字", "<|im_end|>", "1234567", "🙂 internationalisation\n"]
)
def test_counting_in_parts_never_finds_more_tokens_than_a_prompt_has(checkpoint, unit):
    template, job = ChatTemplate(checkpoint.tokenizer), Job((Message("user", unit * (70_000 // len(unit))),))
    assert 0 < template.least_tokens(job, enough=10**9) <= len(template.encode(job))
