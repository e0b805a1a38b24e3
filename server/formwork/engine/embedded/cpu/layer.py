"""A Llama-style decoder layer in a dozen calls. transformers' own takes sixty, which cost as much as the products."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from formwork.engine.embedded.attention import PackedPass
from formwork.engine.embedded.cpu.compiled import Array, array_of, kernel, narrowed, widened

MODEL_TYPES = ("llama", "mistral", "qwen2", "qwen3", "smollm3")


class FusedLayer(nn.Module):
    def __init__(self, layer: Any) -> None:
        super().__init__()
        attention, mlp = layer.self_attn, layer.mlp
        config = attention.config
        self.heads = _side_by_side(attention.q_proj, attention.k_proj, attention.v_proj)
        self.gate_and_up = _side_by_side(mlp.gate_proj, mlp.up_proj)
        self.output, self.down, self.activation = attention.o_proj, mlp.down_proj, mlp.act_fn
        self.head_norms = nn.ModuleList([attention.q_norm, attention.k_norm] if hasattr(attention, "q_norm") else [])
        norms = (layer.input_layernorm, layer.post_attention_layernorm)
        self._gains = [norm.weight.detach().float().numpy().copy() for norm in norms]
        self._epsilon = config.rms_norm_eps
        self._index, self._scale, self._features = attention.layer_idx, attention.scaling, attention.head_dim
        self._counts = (config.num_attention_heads, config.num_key_value_heads, config.num_key_value_heads)
        self._rotates = getattr(attention, "use_rope", True)
        everywhere = config.sliding_window if config.model_type == "mistral" else None
        self._window = getattr(attention, "sliding_window", everywhere)

    def forward(
        self, hidden: Tensor, *, position_embeddings: tuple[Tensor, Tensor], packed: PackedPass, **_: Any
    ) -> Tensor:
        """`hidden` is (1, position, feature), and is changed in place."""
        rows = hidden[0]
        heads = self.heads(self._normalised(rows, 0)).view(rows.shape[0], -1, self._features)
        if self.head_norms:
            for norm, part in zip(self.head_norms, heads.split(self._counts, dim=1), strict=False):
                part.copy_(norm(part))
        if self._rotates:
            _rotate(array_of(heads), self._counts[0] + self._counts[1], *map(array_of, position_embeddings))
        rows += self.output(packed.attend(self._index, heads, self._scale, self._window, None).flatten(1))
        gate, up = self.gate_and_up(self._normalised(rows, 1)).chunk(2, dim=1)
        rows += self.down(self.activation(gate).mul_(up))
        return hidden

    def _normalised(self, rows: Tensor, norm: int) -> Tensor:
        outputs = torch.empty_like(rows)
        _normalise(array_of(rows), self._gains[norm], self._epsilon, array_of(outputs))
        return outputs


def _side_by_side(*parts: nn.Linear) -> nn.Linear:
    whole = nn.Linear(parts[0].in_features, sum(part.out_features for part in parts), bias=False, device="meta")
    whole.weight = nn.Parameter(torch.cat([part.weight for part in parts]))
    if parts[0].bias is not None:
        whole.bias = nn.Parameter(torch.cat([part.bias for part in parts]))
    return whole


@kernel
def _normalise(rows: Array, gains: Array, epsilon: float, outputs: Array) -> None:
    for index, row in enumerate(rows):
        squares = np.float32(0)
        for feature in range(len(row)):
            squares += widened(row[feature]) * widened(row[feature])
        scale = np.float32(1 / np.sqrt(squares / len(row) + epsilon))
        for feature in range(len(row)):
            outputs[index, feature] = narrowed(widened(row[feature]) * scale * gains[feature], outputs)


@kernel
def _rotate(heads: Array, rotated_heads: int, cosines: Array, sines: Array) -> None:
    half = heads.shape[2] // 2
    for position in range(len(heads)):
        cos, sin = cosines[0, position], sines[0, position]
        for head in range(rotated_heads):
            xs, ys = heads[position, head, :half], heads[position, head, half:]
            for pair in range(half):
                x, y, c, s = widened(xs[pair]), widened(ys[pair]), widened(cos[pair]), widened(sin[pair])
                xs[pair], ys[pair] = narrowed(x * c - y * s, heads), narrowed(y * c + x * s, heads)
