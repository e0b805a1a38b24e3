"""Attention for a packed pass over the KV store, plugged into transformers' own model classes."""

from dataclasses import dataclass
from typing import Any, Protocol

import torch
from torch import Tensor
from transformers import AttentionInterface

IMPLEMENTATION = "formwork_packed"


@dataclass(frozen=True)
class Segment:
    """One sequence in a pass: its queries are `count` rows from `start`, and belong to the last of its `slots`."""

    start: int
    count: int
    slots: list[int]


class PackedPass(Protocol):
    """What every layer needs to know of a pass. The store is (layer, slot, key head, key then value features)."""

    def attend(self, layer: int, heads: Tensor, scale: float, window: int | None, softcap: float | None) -> Tensor:
        """Store the keys and values, and return each query's output, to which no other sequence may contribute.

        `heads` is contiguous, and shaped (position, query then key then value heads, feature).
        """


def new_slots(segments: list[Segment]) -> list[int]:
    return [slot for segment in segments for slot in segment.slots[-segment.count :]]


def packed_attention(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: None,
    *,
    packed: PackedPass,
    scaling: float,
    sliding_window: int | None = None,
    softcap: float | None = None,
    **_: Any,
) -> tuple[Tensor, None]:
    """Takes tensors shaped (1, head, position, feature), as transformers' attention interface has them."""
    heads = torch.cat([part[0].transpose(0, 1) for part in (query, key, value)], dim=1).contiguous()
    return packed.attend(module.layer_idx, heads, scaling, sliding_window, softcap)[None], None


AttentionInterface.register(IMPLEMENTATION, packed_attention)
