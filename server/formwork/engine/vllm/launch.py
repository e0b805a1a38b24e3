"""Starts vLLM with the guide inside it."""

import dataclasses
import difflib
from typing import Any

from vllm import AsyncEngineArgs
from vllm.config import StructuredOutputsConfig
from vllm.platforms import current_platform
from vllm.usage.usage_lib import UsageContext
from vllm.v1.engine.async_llm import AsyncLLM

from formwork.engine.footprint import GIB
from formwork.engine.settings import Placed
from formwork.engine.vllm.arguments import Layout, engine_arguments
from formwork.engine.vllm.builds import Build
from formwork.engine.vllm.memory import memory_arguments
from formwork.engine.vllm.messages import Setup
from formwork.errors import StartupError

SCHEDULERS = {
    False: "formwork.engine.vllm.scheduler.GuidedScheduler",
    True: "formwork.engine.vllm.scheduler.GuidedAsyncScheduler",
}


def launch(settings: Placed, build: Build, drafts: bool) -> AsyncLLM:
    _check_names(settings)
    arguments = _device_arguments(settings) | engine_arguments(settings, drafts)
    setup = Setup(model=settings.model, revision=settings.revision)
    arguments["additional_config"] = arguments.get("additional_config", {}) | setup.packed()
    arguments["structured_outputs_config"] = StructuredOutputsConfig(backend="guidance")
    if drafts:
        arguments["speculative_config"] |= build.speculation
        arguments["worker_cls"] = build.worker
    # vLLM sizes its batches for a server only if it is told that it is one.
    config = AsyncEngineArgs(**arguments).create_engine_config(UsageContext.OPENAI_API_SERVER)
    config.scheduler_config.scheduler_cls = SCHEDULERS[bool(config.scheduler_config.async_scheduling)]
    return AsyncLLM.from_vllm_config(config, disable_log_stats=arguments["disable_log_stats"])


def _check_names(settings: Placed) -> None:
    known = [field.name for field in dataclasses.fields(AsyncEngineArgs)]
    for name in settings.vllm:
        if name not in known:
            hint = "".join(f"; did you mean `{close}`?" for close in difflib.get_close_matches(name, known, 1))
            raise StartupError(f"vLLM has no engine argument `{name}`{hint}")


def _device_arguments(settings: Placed) -> dict[str, Any]:
    if current_platform.is_cpu():
        if settings.device.startswith("cuda"):
            raise StartupError(f"this build of vLLM runs on CPUs only, and `device` is {settings.device}")
        return {"kv_cache_memory_bytes": int(settings.kv_cache_gb * GIB)}
    if settings.device == "cpu":
        raise StartupError('this build of vLLM runs on GPUs only; give the model `engine = "embedded"`')
    layout = Layout.of(settings)
    if not layout.on_ray and (found := current_platform.device_count()) < len(layout.gpus):
        raise StartupError(
            f"it is set to use {len(layout.gpus)} GPUs from cuda:{layout.first_gpu} on, where there are {found}; "
            "change `device` or the parallel sizes under `vllm`"
        )
    return memory_arguments(settings, settings.neighbours, current_platform.get_device_total_memory())
