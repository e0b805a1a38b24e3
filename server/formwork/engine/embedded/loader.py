"""Loads the weights, once it is clear that the engine can run them rightly."""

from typing import Any

import psutil
import torch
from transformers import AutoModelForCausalLM, PreTrainedConfig, PreTrainedModel

from formwork.engine.checkpoint import loading
from formwork.engine.embedded.attention import IMPLEMENTATION
from formwork.engine.embedded.cpu.int8 import has_int8_instructions
from formwork.engine.embedded.cpu.prepack import has_bfloat16_instructions
from formwork.engine.embedded.cpu.rebuild import rebuild
from formwork.engine.footprint import GIB, weight_bytes
from formwork.engine.settings import ModelSettings
from formwork.errors import StartupError

# Each is tested against transformers' `generate`. Recurrent layers, attention sinks or chunked attention would load
# without complaint and give wrong answers.
ARCHITECTURES = (
    "gemma",
    "gemma2",
    "gemma3",
    "gemma3_text",
    "granite",
    "llama",
    "mistral",
    "olmo2",
    "phi3",
    "qwen2",
    "qwen3",
    "qwen3_moe",
    "smollm3",
)


def load_model(settings: ModelSettings, config: PreTrainedConfig) -> PreTrainedModel:
    check_architecture(config)
    device = _device(settings.device)
    dtype = fastest_dtype(device, config.dtype) if settings.dtype == "auto" else getattr(torch, settings.dtype)
    with loading():
        _check_device(device, dtype, config)
        loaded: Any = AutoModelForCausalLM.from_pretrained(
            settings.model,
            revision=settings.revision,
            dtype="auto" if dtype == torch.int8 else dtype,
            attn_implementation={"text_config": IMPLEMENTATION} if config.sub_configs else IMPLEMENTATION,
            trust_remote_code=False,
            output_loading_info=True,
        )
        model: PreTrainedModel = loaded[0]
        if missing := sorted(loaded[1]["missing_keys"]):  # transformers would fill them with random numbers
            raise StartupError(f"its files lack {len(missing)} weights, such as {missing[0]}")
        if device.type == "cpu":
            rebuild(model, dtype)
        else:
            torch.nn.Module.to(model, device)
    return model


def check_architecture(config: PreTrainedConfig) -> None:
    name = (config.architectures or [config.model_type])[0]
    if config.model_type not in ARCHITECTURES:
        raise StartupError(
            f"the embedded engine cannot run {name}. It runs the model types {', '.join(ARCHITECTURES)}; "
            "use --engine vllm for others"
        )
    if getattr(config, "quantization_config", None):
        raise StartupError(f"the embedded engine cannot run a quantized {name}; use --engine vllm")
    if getattr(config.get_text_config(), "use_bidirectional_attention", False):
        raise StartupError(f"this {name} attends in both directions, so it cannot generate text")


def longest_context(config: PreTrainedConfig) -> int:
    text = config.get_text_config()
    rope = text.rope_parameters
    # Beyond this length, LongRoPE changes the frequencies for every sequence in the pass.
    if rope.get("rope_type") == "longrope":
        return int(rope["original_max_position_embeddings"])
    return int(text.max_position_embeddings)


def fastest_dtype(device: torch.device, trained_in: torch.dtype | str | None) -> torch.dtype:
    """float16 is never chosen for weights trained in another type: their activations can overflow it."""
    if device.type == "cpu":
        return torch.bfloat16 if has_bfloat16_instructions() else torch.float32
    if trained_in == torch.float16:
        return torch.float16
    return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float32


def _check_device(device: torch.device, dtype: torch.dtype, config: PreTrainedConfig) -> None:
    if dtype == torch.int8 and not (device.type == "cpu" and has_int8_instructions()):
        raise StartupError("int8 needs an x86 CPU with VNNI instructions; choose another `dtype`")
    if dtype == torch.int8 and config.model_type == "qwen3_moe":
        raise StartupError("int8 would leave a mixture's experts in float32; choose another `dtype`")
    if device.type != "cpu":
        return
    need, free = weight_bytes(config, dtype.itemsize) / GIB, psutil.virtual_memory().available / GIB
    if need > free:
        raise StartupError(
            f"its weights need {need:.1f} GiB of memory, but {free:.1f} GiB is free; choose a smaller model or `dtype`"
        )


def _device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise StartupError(f"there is no device {name}; change the `device` setting")
    return device
