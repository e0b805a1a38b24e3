"""Linear layers whose weights are laid out once for oneDNN, in place of once a call."""

import torch
from torch import Tensor, nn


class PrepackedLinear(nn.Module):
    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self._weight = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach(), None)
        self._bias = None if linear.bias is None else linear.bias.detach().clone()
        self._multiply = torch.ops.mkldnn._linear_pointwise.default

    def forward(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = self._multiply(inputs, self._weight, self._bias, "none", [], "")
        return outputs


def gains_from_prepacking(dtype: torch.dtype) -> bool:
    if not torch.backends.mkldnn.is_available():  # type: ignore[no-untyped-call]
        return False
    if dtype == torch.bfloat16:
        return has_bfloat16_instructions()
    return dtype == torch.float32 and torch.backends.cpu.get_cpu_capability().startswith("AVX")


def has_bfloat16_instructions() -> bool:
    """Without them bfloat16 is emulated, and slower than float32."""
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
