"""Each test starts a vLLM of its own, on a model that loads at once."""

import asyncio
import logging
import shutil
from pathlib import Path

import psutil
import pytest

from formwork.errors import ConstraintError, EngineError, EngineUnavailableError, StartupError
from tests.engine.test_contract import answer, prose
from tests.vllm.rig import family, started, verdict


async def refusal(*args, **kwargs):
    with pytest.raises(StartupError) as caught:
        async with started(*args, **kwargs):
            pass
    return str(caught.value)


async def test_a_guide_that_throws_fails_its_own_request_alone(tiny_model, faults):
    methods = ["queue_mask", "accept", "rollback", "draft"]
    async with started("tests.vllm.faults:throwing_guides", model=tiny_model) as engine:
        pid, expected = engine.process.pid, await answer(engine, verdict())
        jobs = [verdict(tenant=f"throw:{method}") for method in [*methods, "learn"]] + [verdict()]
        *failures, panic, served = await asyncio.gather(*(answer(engine, job) for job in jobs), return_exceptions=True)
        assert [(type(error), str(error)) for error in failures] == [
            (ConstraintError, f"{method} met its limit") for method in methods
        ]
        assert (type(panic), str(panic)) == (EngineError, "The engine failed with Panic.")
        assert (served.text, engine.process.pid) == (expected.text, pid)


async def test_it_refuses_to_start_if_masks_do_not_hold(tiny_model, faults):
    assert "masks do not hold" in await refusal("tests.vllm.faults:no_masks", model=tiny_model, drafts=False)


async def test_it_serves_without_drafts_that_fail_the_check_and_says_so(tiny_model, faults, caplog):
    caplog.set_level(logging.INFO, "formwork")
    async with started("tests.vllm.faults:no_drafts", model=tiny_model) as engine:
        result = await answer(engine, verdict())
    assert (result.finish, result.usage.drafted_tokens) == ("stop", 0)
    assert "without drafts, as the self-check failed with them (right drafts saved no pass)" in caplog.text


async def test_too_little_memory_stops_start_up_with_the_cause_and_the_setting(tiny_model):
    message = await refusal(model=tiny_model, kv_cache_gb=100_000)
    assert "less than requested memory" in message
    assert "`kv_cache_gb`" in message


async def test_a_model_without_weights_stops_start_up_with_the_cause(tiny_model, tmp_path):
    folder = shutil.copytree(tiny_model, tmp_path / "model", ignore=shutil.ignore_patterns("*.safetensors"))
    assert "Cannot find any model weights" in await refusal(model=str(folder))


async def test_a_mistyped_argument_is_named(tiny_model):
    message = await refusal(arguments={"tensor_paralel_size": 2}, model=tiny_model)
    assert "did you mean `tensor_parallel_size`?" in message


async def test_a_dead_or_frozen_vllm_is_replaced_and_nothing_outlives_the_engine(tiny_model):
    everyone = []
    async with started(model=tiny_model, stall_seconds=10) as engine:
        for blow, cause in [(psutil.Process.kill, "died"), (psutil.Process.suspend, "stalled")]:
            everyone += family(engine)
            blow(next(process for process in family(engine) if "Worker" in process.name()))
            with pytest.raises(EngineUnavailableError, match=cause):
                await answer(engine, prose())
            async with asyncio.timeout(600):
                while engine.state != "ready":  # noqa: ASYNC110
                    await asyncio.sleep(0.2)
            assert (await answer(engine, verdict())).finish == "stop"
        everyone += family(engine)
        shared = {
            Path(area.path) for process in family(engine) for area in process.memory_maps() if "psm_" in area.path
        }
    assert [process for process in everyone if process.is_running() and process.status() != "zombie"] == []
    assert shared and not any(map(Path.exists, shared))
