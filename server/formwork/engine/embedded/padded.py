"""Attention through torch's own kernels, for a GPU: sequences of like size are gathered and padded to one shape."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from formwork.engine.embedded.attention import Segment, new_slots

# The padding, in query-key pairs, that costs as much as one more attention call.
CALL_COST = {"cpu": 1_000, "cuda": 500_000}
# Bounds the copy of keys and values that one call makes.
MAX_GATHERED_SLOTS = 65_536


class Group:
    """Segments of like size, padded to one shape so that one call serves them."""

    def __init__(self, segments: list[Segment], device: torch.device) -> None:
        counts = np.array([[segment.count] for segment in segments])
        lengths = np.array([[len(segment.slots)] for segment in segments])
        steps = np.arange(counts.max())
        # Padding repeats a sequence's own last query and slot, so nothing of another can reach it, not even a NaN.
        offsets = np.minimum(steps, counts - 1)
        slots = np.empty((len(segments), lengths.max()), dtype=np.int64)
        for row, segment in zip(slots, segments, strict=True):
            row[: len(segment.slots)], row[len(segment.slots) :] = segment.slots, segment.slots[-1]
        self.size, self.width = offsets.shape
        self.rows = torch.from_numpy(offsets + [[segment.start] for segment in segments]).flatten().to(device)
        self.real = (steps < counts).flatten()
        self.slots = torch.from_numpy(slots).flatten().to(device)
        positions = torch.from_numpy(lengths - counts + offsets).to(device)
        self._distances = positions[:, None, :, None] - torch.arange(slots.shape[1], device=device)
        self._biases: dict[int | None, Tensor] = {}

    def bias(self, window: int | None, heads_per_key: int, dtype: torch.dtype) -> Tensor:
        if window not in self._biases:
            hidden = self._distances < 0
            if window:
                hidden |= self._distances >= window
            bias = torch.zeros_like(hidden, dtype=dtype).masked_fill_(hidden, -torch.inf)
            self._biases[window] = bias.repeat_interleave(heads_per_key, dim=2)
        return self._biases[window]


class PaddedPass:
    def __init__(self, store: Tensor, segments: list[Segment], heads_per_key: int) -> None:
        device = store.device
        self._store, self._heads_per_key = store, heads_per_key
        self._groups = [Group(members, device) for members in _grouped(segments, CALL_COST[device.type])]
        self._new_slots = torch.tensor(new_slots(segments), device=device)
        real = np.concatenate([group.real for group in self._groups])
        rows = torch.cat([group.rows for group in self._groups])
        kept = torch.from_numpy(real.nonzero()[0]).to(device)
        self._unpadding = kept[rows[kept].argsort()]

    def attend(self, layer: int, heads: Tensor, scale: float, window: int | None, softcap: float | None) -> Tensor:
        store, sharing = self._store[layer], self._heads_per_key
        key_heads, features = store.shape[1], heads.shape[2]
        query, key, value = torch.split(heads, [key_heads * sharing, key_heads, key_heads], dim=1)
        store.index_copy_(0, self._new_slots, torch.cat((key, value), dim=2))
        # Heads that share a key head become further queries of it, so that keys are read once.
        queries = torch.unflatten(query, 1, (key_heads, sharing)).transpose(0, 1)
        outputs = []
        for group in self._groups:
            own = queries.index_select(1, group.rows).view(key_heads, group.size, -1, features).transpose(0, 1)
            past = store.index_select(0, group.slots).view(group.size, -1, key_heads, 2, features)
            keys, values = past.permute(3, 0, 2, 1, 4).unbind()
            output = _attend(own, keys, values, group.bias(window, sharing, heads.dtype), scale, softcap)
            outputs.append(torch.unflatten(output, 2, (-1, sharing)).transpose(1, 2).flatten(0, 1))
        return torch.cat(outputs).index_select(0, self._unpadding).flatten(1, 2)


def _grouped(segments: list[Segment], call_cost: int) -> list[list[Segment]]:
    groups: list[list[Segment]] = []
    width = length = 0
    for segment in sorted(segments, key=lambda segment: (segment.count, len(segment.slots))):
        size = len(groups[-1]) if groups else 0
        longest = max(length, len(segment.slots))
        padding = (size + 1) * segment.count * longest - size * width * length - segment.count * len(segment.slots)
        if not groups or padding > call_cost or (size + 1) * longest > MAX_GATHERED_SLOTS:
            groups.append([])
            longest = len(segment.slots)
        groups[-1].append(segment)
        width, length = segment.count, longest
    return groups


def _attend(query: Tensor, key: Tensor, value: Tensor, bias: Tensor, scale: float, softcap: float | None) -> Tensor:
    if softcap is None:
        return scaled_dot_product_attention(query, key, value, bias, scale=scale)
    scores = torch.tanh(query @ key.mT * (scale / softcap)) * softcap + bias
    return scores.softmax(-1, dtype=torch.float32).to(value.dtype) @ value
