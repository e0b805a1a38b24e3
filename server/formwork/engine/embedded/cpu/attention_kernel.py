"""Attention over scattered slots, with the softmax taken block by block.

A tile is up to 32 queries of one sequence that share a key head, one to a lane. Keys and values are then only ever
read a number at a time, so they may lie anywhere.
"""

from typing import Any

import numpy as np
from numba import prange

from formwork.engine.embedded.cpu.compiled import Array, kernel, narrowed, parallel_kernel, widened
from formwork.engine.embedded.cpu.lanes import (
    WIDTH,
    larger,
    load,
    prefetch,
    store,
    times_two_to,
    where_negative,
    width_of,
    zeros,
)

TILE = 2 * WIDTH  # two registers to a row, so that each number of a key serves two products
BLOCK = 32  # keys that are scored at once, and fit the first-level cache with their values
ROWS = 8  # sums that one product keeps in registers; a head's features are a multiple of it
LOG2_E, LN_2 = 1.4426950408889634, 0.6931471805599453
ROUNDER = 1.5 * 2**23  # adding it to a float32 leaves no room for a fraction


@parallel_kernel
def attend(
    heads: Array, cache: Array, slots: Array, tiles: Array, scale: float, window: int, softcap: float, outputs: Array
) -> None:
    """`heads` is (position, query then key then value heads, feature) and `cache` is (key head, slot, features).

    A row of `tiles` is a sequence's first position in `heads` and their number, the start and length of its part of
    `slots`, and the tile's first query and their number.
    """
    for task in prange(len(cache) * len(tiles)):
        head, tile = divmod(np.intp(task), len(tiles))
        if tiles[tile, -1] > WIDTH:
            _attend_tile(heads, cache, slots, tiles[tile], int(head), scale, window, softcap, outputs, zeros(TILE))
        else:
            _attend_tile(heads, cache, slots, tiles[tile], int(head), scale, window, softcap, outputs, zeros(WIDTH))


@kernel
def remember(heads: Array, cache: Array, new_slots: Array) -> None:
    key_heads, features = len(cache), heads.shape[2]
    for position, slot in enumerate(new_slots):
        for head in range(key_heads):
            key, value = heads[position, head - 2 * key_heads], heads[position, head - key_heads]
            stored_key, stored_value = cache[head, slot, :features], cache[head, slot, features:]
            for feature in range(features):
                stored_key[feature], stored_value[feature] = key[feature], value[feature]


@kernel
def _attend_tile(
    heads: Array,
    cache: Array,
    slots: Array,
    tile: Array,
    head: int,
    scale: float,
    window: int,
    softcap: float,
    outputs: Array,
    zero: Any,
) -> None:
    """`zero` has the tile's number of lanes."""
    start, count, first_slot, length, first_query, used = tile
    features, sharing, width = heads.shape[2], outputs.shape[1] // len(cache), width_of(zero)
    queries, sums = np.zeros((features, width), np.float32), np.zeros((features, width), np.float32)
    positions = np.empty((1, width), np.float32)
    for lane in range(width):
        offset, member = divmod(first_query + min(lane, used - 1), sharing)
        positions[0, lane] = length - count + offset
        query, column = heads[start + offset, head * sharing + member], queries[:, lane]
        for feature in range(np.uintp(features if lane < used else 0)):
            column[feature] = widened(query[feature]) * np.float32(scale)
    seen = slots[first_slot : first_slot + int(positions[0, -1]) + 1]
    totals = _weigh_values(queries, positions, cache[head], seen, window, softcap, sums, zero)
    for feature in range(features):
        store(sums, feature, load(sums, feature, zero) / totals)
    for lane in range(used):
        offset, member = divmod(first_query + lane, sharing)
        output, column = outputs[start + offset, head * sharing + member], sums[:, lane]
        for feature in range(np.uintp(features)):
            output[feature] = narrowed(column[feature], outputs)


@kernel
def _weigh_values(
    queries: Array, positions: Array, cache: Array, slots: Array, window: int, softcap: float, sums: Array, zero: Any
) -> Any:
    """Add the weighted values to `sums`, and return the total of the weights."""
    features, position = len(queries), load(positions, 0, zero)
    stride = 2 * features + WIDTH  # rows that are a power of two apart would evict each other
    block, scores = np.empty(BLOCK * stride, np.float32), np.empty((BLOCK, width_of(zero)), np.float32)
    highest, totals = zero - 1e30, zero
    for first in range(max(0, int(positions[0, 0]) + 1 - window), len(slots), BLOCK):
        count = min(BLOCK, (len(slots) - first + ROWS - 1) // ROWS * ROWS)
        for key in range(count):
            slot = np.uintp(slots[min(first + key, len(slots) - 1)])
            for feature in range(np.uintp(2 * features)):
                block[np.uintp(key * stride) + feature] = widened(cache[slot, feature])
        for key in range(0, count, ROWS):
            _fetch(cache, slots, first + BLOCK + key // 2)
            _multiply(block, key * stride, stride, 1, queries, features, scores, key, None, zero)
        previous = highest
        for key in range(count):
            score, distance = load(scores, key, zero), position - (first + key)
            if softcap:
                score = softcap - 2 * softcap / (_exp(0 - larger(score * (-2 / softcap), -80)) + 1)
            score = score + where_negative(distance * (window - 0.5 - distance), -np.inf)
            highest = larger(highest, score)
            store(scores, key, score)
        shrink = _exp(previous - highest)
        totals = totals * shrink
        for key in range(count):
            weight = _exp(load(scores, key, zero) - highest)
            totals = totals + weight
            store(scores, key, weight)
        for feature in range(0, features, ROWS):
            if feature < BLOCK:
                _fetch(cache, slots, first + BLOCK + (BLOCK + feature) // 2)
            _multiply(block, features + feature, 1, stride, scores, count, sums, feature, shrink, zero)
    return totals


@kernel
def _fetch(cache: Array, slots: Array, first: int) -> None:
    """Ask for a few keys of the next block, to arrive while a product runs."""
    size = cache.strides[0]
    for key in range(first, min(first + ROWS // 2, len(slots))):
        for line in range(0, size, 64):
            prefetch(cache, slots[key] * size + line)


@kernel
def _multiply(
    left: Array,
    origin: int,
    down: int,
    across: int,
    right: Array,
    count: int,
    out: Array,
    row: int,
    kept: Any,
    zero: Any,
) -> None:
    """Eight rows of `out` become `left @ right`, plus `kept` times what they held. `left` is read by strides."""
    s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = zero
    for index in range(count):
        lanes, at = load(right, index, zero), origin + index * across
        s0, s1 = s0 + lanes * left[np.uintp(at)], s1 + lanes * left[np.uintp(at + down)]
        s2, s3 = s2 + lanes * left[np.uintp(at + 2 * down)], s3 + lanes * left[np.uintp(at + 3 * down)]
        s4, s5 = s4 + lanes * left[np.uintp(at + 4 * down)], s5 + lanes * left[np.uintp(at + 5 * down)]
        s6, s7 = s6 + lanes * left[np.uintp(at + 6 * down)], s7 + lanes * left[np.uintp(at + 7 * down)]
    for offset, total in enumerate((s0, s1, s2, s3, s4, s5, s6, s7)):
        store(out, row + offset, total if kept is None else total + load(out, row + offset, zero) * kept)


@kernel
def _exp(power: Any) -> Any:
    """For powers up to 88, as a power of two times a Taylor series that is exact to float32."""
    twos = larger(power * LOG2_E, -127)
    whole = (twos + ROUNDER) - ROUNDER
    x = (twos - whole) * LN_2
    series = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x * (1 / 720 + x * (1 / 5040)))))))
    return times_two_to(series, whole)
