"""Replaces the parts of a transformers model that are slow on a CPU."""

from typing import Any

import torch
from torch import nn

from formwork.engine.embedded.cpu.compiled import DTYPES
from formwork.engine.embedded.cpu.halved import HalvedLinear
from formwork.engine.embedded.cpu.int8 import Int8Linear
from formwork.engine.embedded.cpu.lanes import WIDTH
from formwork.engine.embedded.cpu.layer import MODEL_TYPES, FusedLayer
from formwork.engine.embedded.cpu.prepack import PrepackedLinear, gains_from_prepacking


@torch.no_grad()
def rebuild(model: Any, dtype: torch.dtype) -> None:
    """With `torch.int8`, the linear layers take it, and the rest is float32."""
    rest = torch.float32 if dtype == torch.int8 else dtype
    if model.config.model_type in MODEL_TYPES and rest in DTYPES:
        layers = model.model.layers
        for index in range(len(layers)):  # one at a time, so that no second copy of all the weights is made
            layers[index] = FusedLayer(layers[index])
            _replace_linears(layers[index], dtype)
    _replace_linears(model, dtype)
    for parameter in model.parameters():
        # One tensor left in the mapped file would keep the whole file in memory, beside the new layers.
        parameter.data = parameter.to(rest, copy=True)


def _replace_linears(module: nn.Module, dtype: torch.dtype) -> None:
    for name, child in list(module.named_children()):
        if type(child) is not nn.Linear:
            _replace_linears(child, dtype)
        elif dtype == torch.int8 and child.in_features % WIDTH == 0:
            setattr(module, name, Int8Linear(child))
        elif dtype == torch.float32 and (halved := HalvedLinear.of(child)):
            setattr(module, name, halved)
        elif gains_from_prepacking(dtype):
            setattr(module, name, PrepackedLinear(child))
