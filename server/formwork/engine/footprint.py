"""How much memory a model's weights take, from its configuration alone."""

import json
import re

import torch
from transformers import AutoModel, PreTrainedConfig

GIB = 2**30


def weight_bytes(config: PreTrainedConfig, width: int, quantization: str | None = None) -> float:
    with torch.device("meta"):
        body = AutoModel.from_config(config, trust_remote_code=False)  # type: ignore[no-untyped-call]
    table: int = body.get_input_embeddings().weight.numel()
    layers: int = body.num_parameters() - table
    tables = 1 if getattr(config, "tie_word_embeddings", False) else 2
    scheme = getattr(config, "quantization_config", None) or quantization
    return tables * table * width + layers * (_bits(json.dumps(scheme)) / 8 if scheme else width)


def _bits(scheme: str) -> int:
    """Each method spells its width in its own way. In doubt this guesses low, to refuse nothing that fits."""
    stated = [int(bits) for bits in re.findall(r'"(?:num_)?bits": (\d+)', scheme)]
    return min(stated, default=8 if "fp8" in scheme.lower() and "fp4" not in scheme.lower() else 4)
