"""Attention on a CPU, where gathering and padding keys would cost more than the arithmetic."""

from itertools import accumulate, chain

import numba
import numpy as np
import torch
from torch import Tensor

from formwork.engine.embedded.attention import Segment, new_slots
from formwork.engine.embedded.cpu.attention_kernel import ROWS, TILE, attend, remember
from formwork.engine.embedded.cpu.compiled import DTYPES, array_of

NO_WINDOW = 1 << 40


def can_tile(device: torch.device, dtype: torch.dtype, features: int) -> bool:
    return device.type == "cpu" and dtype in DTYPES and features % ROWS == 0


class TiledPass:
    def __init__(self, store: Tensor, segments: list[Segment], heads_per_key: int) -> None:
        _use_as_many_threads_as_torch()
        self._caches = array_of(store).swapaxes(1, 2)
        self._query_heads = store.shape[2] * heads_per_key
        self._new_slots = np.array(new_slots(segments))
        self._slots = np.fromiter(chain.from_iterable(segment.slots for segment in segments), np.int64)
        first_slots = accumulate((len(segment.slots) for segment in segments), initial=0)
        self._tiles = np.array(
            [
                (segment.start, segment.count, first_slot, len(segment.slots), first, min(TILE, queries - first))
                for segment, first_slot in zip(segments, first_slots, strict=False)
                for queries in [segment.count * heads_per_key]
                for first in range(0, queries, TILE)
            ]
        )

    def attend(self, layer: int, heads: Tensor, scale: float, window: int | None, softcap: float | None) -> Tensor:
        outputs = heads.new_empty((heads.shape[0], self._query_heads, heads.shape[2]))
        inputs, cache = array_of(heads), self._caches[layer]
        remember(inputs, cache, self._new_slots)
        attend(inputs, cache, self._slots, self._tiles, scale, window or NO_WINDOW, softcap or 0.0, array_of(outputs))
        return outputs


def _use_as_many_threads_as_torch() -> None:
    threads = torch.get_num_threads()
    numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))
    if torch.get_num_threads() != threads:  # they share OpenMP, and numba's first call resets it to every core
        torch.set_num_threads(threads)
