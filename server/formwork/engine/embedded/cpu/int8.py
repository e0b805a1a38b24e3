"""Linear layers that multiply 8-bit weights by 8-bit inputs, through oneDNN.

A few of a model's inputs are far larger than the rest, which one scale for a row would round away. So inputs and
weights are both turned by a Hadamard matrix first: that spreads each number over a block, and keeps their product.
"""

import numpy as np
import torch
from torch import Tensor, nn

from formwork.engine.embedded.cpu.compiled import Array, array_of, kernel
from formwork.engine.embedded.cpu.lanes import WIDTH, hadamard, larger, load, store, zeros

LARGEST = 127
ZERO = 128  # oneDNN is fast only on unsigned inputs


class Int8Linear(nn.Module):
    """Takes and gives float32. Each row has a scale of its own, so no sequence's rounding depends on another."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        unsigned, scales = _quantised(linear.weight.detach().float())
        weight = (unsigned ^ ZERO).view(torch.int8)
        self._weight = torch.ops.onednn.qlinear_prepack(weight, None)
        self._scales = scales.flatten() / (WIDTH * _block_rows(linear.in_features))
        self._zeros = torch.zeros(len(weight), dtype=torch.int64)
        self._offsets = -ZERO * weight.sum(1, dtype=torch.int32) * self._scales
        self._bias = None if linear.bias is None else linear.bias.detach().float()
        self._multiply = torch.ops.onednn.qlinear_pointwise.default

    def forward(self, inputs: Tensor) -> Tensor:
        if not inputs.numel():  # a pass in the middle of a prompt wants no logits, and oneDNN would refuse
            return inputs.new_empty((*inputs.shape[:-1], len(self._scales)))
        rows, scales = _quantised(inputs.contiguous())
        outputs: Tensor = self._multiply(
            rows, 1.0, 0, self._weight, self._scales, self._zeros, self._offsets, 1.0, 0, torch.float32, "none", [], ""
        )
        return outputs.mul_(scales) if self._bias is None else torch.addcmul(self._bias, outputs, scales)


def has_int8_instructions() -> bool:
    """Without them, oneDNN adds pairs of products in 16 bits, which overflow."""
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_vnni") or capabilities.get("avx_vnni"))


def _quantised(numbers: Tensor) -> tuple[Tensor, Tensor]:
    array = array_of(numbers)
    rows, scales = np.empty(array.shape, np.uint8), np.empty((*array.shape[:-1], 1), np.float32)
    _quantise(array.reshape(-1, array.shape[-1]), rows.reshape(-1, array.shape[-1]), scales.reshape(-1))
    return torch.from_numpy(rows), torch.from_numpy(scales)


@kernel
def _quantise(rows: Array, outputs: Array, scales: Array) -> None:
    turned, peaks = np.empty(rows.shape[1], np.float32), np.empty(WIDTH, np.float32)
    zero = zeros(WIDTH)
    for index, row in enumerate(rows):
        _turn(row, turned)
        peak = zero + 1e-30
        for at in range(len(row) // WIDTH):
            peak = larger(peak, larger(load(turned, at, zero), 0 - load(turned, at, zero)))
        store(peaks, 0, peak)
        # A NaN reaches the first lane of its block, and must show in the outputs.
        scales[index] = peaks.max() / LARGEST + 0 * turned[:: WIDTH * _block_rows(len(row))].sum()
        inverse = np.float32(1) / scales[index]
        for feature in range(len(row)):
            outputs[index, feature] = np.int32(turned[feature] * inverse + np.float32(ZERO + 0.5))


@kernel
def _turn(row: Array, turned: Array) -> None:
    count, zero = len(row) // WIDTH, zeros(WIDTH)
    for at in range(count):
        store(turned, at, hadamard(load(row, at, zero)))
    distance = 1
    while distance < _block_rows(len(row)):
        for at in range(count):
            if not at & distance:
                first, second = load(turned, at, zero), load(turned, at + distance, zero)
                store(turned, at, first + second)
                store(turned, at + distance, first - second)
        distance *= 2


@kernel
def _block_rows(features: int) -> int:
    """The size of a block in rows of lanes: the largest power of two that divides their number."""
    rows = features // WIDTH
    return rows & -rows
