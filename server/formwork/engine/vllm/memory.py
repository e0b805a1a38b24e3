"""Shares out a GPU's memory between the models on it, from their configurations alone."""

import logging
from collections.abc import Sequence

from transformers import AutoConfig, PreTrainedConfig

from formwork.engine.checkpoint import loading
from formwork.engine.footprint import GIB, weight_bytes
from formwork.engine.settings import ModelSettings
from formwork.engine.vllm.arguments import Layout
from formwork.errors import StartupError

log = logging.getLogger(__name__)

# What vLLM counts leaves out each process's CUDA context, so the shares of one GPU add up to no more than this.
USABLE_SHARE = 0.9
WORKING_BYTES = 2 * GIB  # activations, logits and CUDA graphs
LEAST_KV_TOKENS = 4096
# With any of these, the operator has done the sizing.
SIZED_BY_HAND = {"gpu_memory_utilization", "kv_cache_memory_bytes", "cpu_offload_gb", "offload_group_size"}


def memory_arguments(settings: ModelSettings, neighbours: Sequence[ModelSettings], gpu_bytes: int) -> dict[str, float]:
    """Shares are in proportion to needs, so each model's process works out the same split by itself."""
    if SIZED_BY_HAND & settings.vllm.keys():
        return {}
    gpus = set(Layout.of(settings).gpus)
    sharing = [other for other in neighbours if gpus.intersection(Layout.of(other).gpus)]
    fixed = [other.vllm["gpu_memory_utilization"] for other in sharing if "gpu_memory_utilization" in other.vllm]
    others = sum(_need_if_known(other) for other in sharing if "gpu_memory_utilization" not in other.vllm)
    need, available = least_bytes(settings), USABLE_SHARE - sum(fixed) if sharing else 1.0
    if need + others > available * gpu_bytes:
        company = f", and the other model on that GPU {others / GIB:.1f} GiB" if others else ""
        move = 'give the fallback another `device`, such as "cpu", ' if sharing else ""
        raise StartupError(
            f"it needs about {need / GIB:.1f} GiB of GPU memory{company}, but {available * gpu_bytes / GIB:.1f} GiB "
            f'can be used. Choose a smaller model, {move}set `vllm.quantization = "fp8"` or raise '
            "`vllm.tensor_parallel_size`. Setting `vllm.gpu_memory_utilization` skips this estimate"
        )
    return {"gpu_memory_utilization": round(available * need / (need + others), 3)} if sharing else {}


def least_bytes(settings: ModelSettings) -> int:
    """What the model needs on each of its GPUs."""
    with loading():
        config = AutoConfig.from_pretrained(settings.model, revision=settings.revision, trust_remote_code=False)
        width = 4 if settings.dtype == "float32" else 2
        weights = weight_bytes(config, width, settings.vllm.get("quantization"))
    cache = settings.kv_cache_gb * GIB if settings.engine == "embedded" else LEAST_KV_TOKENS * _kv_width(config) * width
    return int((weights + cache) / Layout.of(settings).shards) + WORKING_BYTES


def _need_if_known(settings: ModelSettings) -> int:
    try:
        return least_bytes(settings)
    except StartupError as error:
        log.warning("No GPU memory is set aside for %s: %s", settings.model, error)
        return 0


def _kv_width(config: PreTrainedConfig) -> int:
    """The numbers that the KV cache holds for one token."""
    text = config.get_text_config()
    if not (heads := getattr(text, "num_attention_heads", 0)):
        return 0
    head_size = getattr(text, "head_dim", None) or text.hidden_size // heads
    return int(2 * text.num_hidden_layers * (getattr(text, "num_key_value_heads", None) or heads) * head_size)
