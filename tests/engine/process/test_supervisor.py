import asyncio
import os
import signal
from pathlib import Path

import psutil
import pytest

from formwork.engine.decoder import DecodeRequest
from formwork.engine.process.supervisor import DecoderProcess
from formwork.engine.settings import ModelSettings
from formwork.errors import EngineUnavailableError, StartupError
from formwork.guide.spec import GuideSpec
from formwork.job import Sampling

ECHO = "tests.engine.process.echo_worker:serve"


@pytest.fixture(autouse=True)
def importable(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[3]), prepend=os.pathsep)


@pytest.fixture
async def process(importable):
    process = DecoderProcess(ECHO, ModelSettings(model="echo", stall_seconds=3))
    await process.start()
    yield process
    await process.close()


async def echo(process, prompt):
    updates = process.decode(DecodeRequest(prompt, Sampling(), 1, GuideSpec()))
    return [token async for update in updates for token in update.tokens]


async def held(process):
    task = asyncio.create_task(echo(process, []))
    await asyncio.sleep(0)
    return task


@pytest.mark.parametrize(("blow", "cause"), [(signal.SIGKILL, "died"), (signal.SIGSTOP, "stalled")])
async def test_a_dead_or_frozen_process_fails_its_requests_and_is_replaced(process, blow, cause):
    pid = process.pid
    waiting = await held(process)
    os.kill(pid, blow)
    with pytest.raises(EngineUnavailableError, match=cause):
        await waiting
    async with asyncio.timeout(120):
        while process.state != "ready":  # noqa: ASYNC110
            await asyncio.sleep(0.05)
    assert await echo(process, [7]) == [7]
    assert not psutil.pid_exists(pid)


async def test_leaving_cancels_the_request_inside_the_process(process):
    waiting = await held(process)
    waiting.cancel()
    await asyncio.wait([waiting])
    assert await echo(process, [7]) == [7, 0]


async def test_messages_larger_than_the_sockets_buffer_arrive_whole_and_apart(process):
    prompts = [list(range(length)) for length in (300_000, 1, 200_000, 2)]
    assert await asyncio.gather(*(echo(process, prompt) for prompt in prompts)) == prompts


async def test_closing_leaves_no_process(process):
    pid = process.pid
    await process.close()
    assert not psutil.pid_exists(pid)


async def test_a_failure_to_load_names_the_model_and_the_cause():
    process = DecoderProcess(ECHO, ModelSettings(model="unfit"))
    with pytest.raises(StartupError, match="Cannot load unfit: it is unfit"):
        await process.start()
    assert process.state == "failed"
