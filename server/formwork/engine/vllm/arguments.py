"""From a model's settings to vLLM's engine arguments and environment."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from formwork.engine.settings import ModelSettings
from formwork.engine.vllm import LOOPBACK_ONLY, NO_USAGE_REPORTS
from formwork.errors import StartupError

# Every step carries this many mask rows, and one more, for each request, however short its draft.
DRAFT_SLOTS = 15

OWN_SETTINGS = {
    "model": "model",
    "revision": "revision",
    "dtype": "dtype",
    "max_model_len": "context_length",
    "max_num_seqs": "max_running",
    "max_num_queued_reqs": "max_queued",
    "max_num_queued_tokens": "max_queued",
    "device_ids": "device",
}
REFUSED = {
    "Formwork's guide takes that place": (
        "scheduler_cls worker_cls structured_outputs_config speculative_config spec_method spec_model spec_tokens"
    ),
    "it would lift the masks from a part of the answer": "reasoning_parser reasoning_parser_plugin reasoning_config",
    "masks are made for the model's own tokenizer": (
        "tokenizer tokenizer_revision tokenizer_mode skip_tokenizer_init tokens_only hf_config_path"
    ),
    "each request alone decides how it is sampled": (
        "generation_config override_generation_config logits_processors masked_token_ids watermark_config"
    ),
    "the guide follows an answer one token after another": "runner convert diffusion_config stream_interval",
    "replies give the log probabilities of what the masks allow": "logprobs_mode max_logprobs",
    "a guide cannot move to another engine with its request": "kv_transfer_config",
    "processes that Formwork did not start would run without the guide; use Ray to span hosts": (
        "nnodes node_rank data_parallel_rank data_parallel_start_rank data_parallel_external_lb "
        "data_parallel_hybrid_lb data_parallel_multi_port_external_lb"
    ),
}


@dataclass(frozen=True)
class Layout:
    """How one model is spread over devices."""

    shards: int  # the devices that hold one copy
    replicas: int
    first_gpu: int
    on_ray: bool

    @classmethod
    def of(cls, settings: ModelSettings) -> Self:
        given = settings.vllm if settings.engine == "vllm" else {}
        return cls(
            _count(given, "tensor_parallel_size") * _count(given, "pipeline_parallel_size"),
            _count(given, "data_parallel_size") * _count(given, "prefill_context_parallel_size"),
            int(settings.device.partition(":")[2] or 0),
            "ray" in (given.get("distributed_executor_backend"), given.get("data_parallel_backend")),
        )

    @property
    def gpus(self) -> range:
        return range(self.first_gpu, self.first_gpu + self.shards * self.replicas)


def _count(given: Mapping[str, Any], name: str) -> int:
    count = given.get(name, 1)
    if not isinstance(count, int) or count < 1:
        raise StartupError(f"`vllm.{name}` must be a positive integer")
    return count


def check_arguments(settings: ModelSettings) -> None:
    """Refuse each argument under which the masks might not hold."""
    given = settings.vllm
    if settings.dtype == "int8":
        raise StartupError("int8 is for the embedded engine; give vLLM a quantized model, or set `vllm.quantization`")
    for name in given:
        if name in OWN_SETTINGS:
            raise StartupError(f"`vllm.{name}` cannot be set; use the model's `{OWN_SETTINGS[name]}` setting")
        for reason, names in REFUSED.items():
            if name in names.split():
                raise StartupError(f"`vllm.{name}` cannot be set: {reason}")
    if given.get("distributed_executor_backend", "mp") not in ("mp", "uni", "ray"):
        raise StartupError('`vllm.distributed_executor_backend` must be "mp", "uni" or "ray"')
    some_elsewhere = given.get("data_parallel_size_local") not in (None, given.get("data_parallel_size", 1))
    if some_elsewhere and given.get("data_parallel_backend") != "ray":
        raise StartupError('replicas on other hosts need `vllm.data_parallel_backend = "ray"`, to be given the guide')


def obstacle_to_drafts(settings: ModelSettings) -> str | None:
    if settings.vllm.get("async_scheduling"):
        return "`vllm.async_scheduling` plans each step before the last one's tokens are known"
    if _count(settings.vllm, "pipeline_parallel_size") > 1:
        return "a pipeline's stages take their drafts from the last stage, not from the guide"
    return None


def environment(settings: ModelSettings, inherited: Mapping[str, str]) -> dict[str, str]:
    """The variables to set before vLLM is imported. The operator's own values stand."""
    layout = Layout.of(settings)
    if layout.on_ray and "VLLM_HOST_IP" not in inherited:
        raise StartupError("with Ray, set VLLM_HOST_IP on each host to its address on the cluster's private network")
    if layout.on_ray and layout.first_gpu:
        raise StartupError("Ray chooses the GPUs; remove the `device` setting")
    defaults = {"VLLM_LOGGING_LEVEL": "WARNING"} | NO_USAGE_REPORTS | ({} if layout.on_ray else LOOPBACK_ONLY)
    chosen = {name: value for name, value in defaults.items() if name not in inherited}
    if layout.first_gpu:
        visible = inherited.get("CUDA_VISIBLE_DEVICES", ",".join(map(str, range(layout.gpus.stop)))).split(",")
        if len(visible) < layout.gpus.stop:
            raise StartupError(f"CUDA_VISIBLE_DEVICES hides cuda:{layout.gpus[-1]}; change the `device` setting")
        chosen["CUDA_VISIBLE_DEVICES"] = ",".join(visible[layout.first_gpu : layout.gpus.stop])
    # A forked process would inherit this one's threads and its connection to the front end.
    return chosen | {"VLLM_WORKER_MULTIPROC_METHOD": "spawn"}


def engine_arguments(settings: ModelSettings, drafts: bool) -> dict[str, Any]:
    arguments = {
        "seed": secrets.randbits(31),  # or every start, and every host, would draw the same samples
        "scheduling_policy": "priority",
        "disable_log_stats": True,
        "use_tqdm_on_load": False,
        **settings.vllm,
        "model": settings.model,
        "revision": settings.revision,
        "tokenizer_revision": settings.revision,
        "tokenizer_mode": "hf",
        "dtype": settings.dtype,
        "max_model_len": settings.context_length or -1,  # -1 is as much of the model's own as fits
        "max_num_seqs": settings.max_running,
        "generation_config": "vllm",  # which leaves out the model's sampling defaults
    }
    if drafts:
        # The n-gram method only opens vLLM's path for checking drafts. What it proposes is never used.
        arguments["speculative_config"] = {"method": "ngram", "num_speculative_tokens": DRAFT_SLOTS}
        arguments["async_scheduling"] = False
    return arguments
