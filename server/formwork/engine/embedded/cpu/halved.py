"""float32 linear layers for weights that were trained in 16 bits, and so can be read from memory in half the time."""

import math
from typing import Self

import torch
from torch import Tensor, nn

# Weights are scaled to just under float16's largest power of two. It then holds a bfloat16 exactly, unless that is some
# 2**-31 of the largest, and even there errs by far less than a float32 sum does.
TOP_EXPONENT = 15
SUBNORMAL_ERROR = 2.0**-25


class HalvedLinear(nn.Module):
    """FBGEMM widens each weight as it loads it. Inputs, products and sums are all float32."""

    def __init__(self, scaled: Tensor, scale: float, bias: Tensor | None) -> None:
        super().__init__()
        self._weight = torch.ops.quantized.linear_prepack_fp16(scaled, None)
        self._unscale = torch.tensor(1 / scale)
        self._bias = None if bias is None else bias.detach().clone()
        self._multiply = torch.ops.quantized.linear_dynamic_fp16.default

    @classmethod
    def of(cls, linear: nn.Linear) -> Self | None:
        """None where the weights need all their bits, or torch has no FBGEMM for this processor."""
        if torch.backends.quantized.engine not in ("x86", "fbgemm"):
            return None
        weight = linear.weight.detach()
        scale = 2.0 ** (TOP_EXPONENT - math.frexp(weight.abs().max())[1])
        scaled = weight * scale
        is_exact = (scaled - scaled.half()).abs_().max() <= SUBNORMAL_ERROR
        return cls(scaled, scale, linear.bias) if is_exact else None

    def forward(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = self._multiply(inputs, self._weight).mul_(self._unscale)
        return outputs if self._bias is None else outputs.add_(self._bias)
