import random

import pytest
import torch
from torch import nn

from formwork.engine.embedded.attention import Segment
from formwork.engine.embedded.cpu.halved import HalvedLinear
from formwork.engine.embedded.cpu.int8 import Int8Linear, has_int8_instructions
from formwork.engine.embedded.cpu.tiled import TiledPass
from formwork.engine.embedded.padded import PaddedPass

LAYERS, SLOTS = 2, 600
needs_int8 = pytest.mark.skipif(not has_int8_instructions(), reason="this processor has no VNNI")


def random_pass(rng, dtype):
    key_heads, sharing, features = rng.choice([(1, 1, 8), (2, 3, 24), (3, 7, 64), (2, 1, 128)])
    free, segments, start = rng.sample(range(SLOTS), SLOTS), [], 0
    for _ in range(rng.randint(1, 4)):
        length = rng.choice([1, 2, 31, 32, 33, 140])
        segments.append(Segment(start, rng.randint(1, length), [free.pop() for _ in range(length)]))
        start += segments[-1].count
    store = torch.empty_permuted((LAYERS, SLOTS, key_heads, 2 * features), (0, 2, 1, 3), dtype=dtype).normal_()
    store[:, free] = torch.nan  # what a sequence does not hold must never reach it
    return store, segments, sharing, torch.randn(start, key_heads * (sharing + 2), features).to(dtype)


def by_definition(store, segments, sharing, heads, scale, window, softcap):
    outputs = []
    for segment in segments:
        keys, values = store[1, segment.slots].double().repeat_interleave(sharing, dim=1).chunk(2, dim=2)
        for offset in range(segment.count):
            end = len(segment.slots) - segment.count + offset + 1
            seen = slice(max(0, end - (window or end)), end)
            scores = (keys[seen] * heads[segment.start + offset, : keys.shape[1]].double()).sum(2) * scale
            weights = (torch.tanh(scores / softcap) * softcap if softcap else scores).softmax(0)
            outputs.append((weights[..., None] * values[seen]).sum(0))
    return torch.stack(outputs)


@pytest.mark.parametrize(
    ("kind", "dtype", "tolerance"),
    [(TiledPass, torch.float32, 1e-4), (TiledPass, torch.bfloat16, 1e-2), (PaddedPass, torch.float32, 1e-4)],
)
def test_attention_equals_its_definition(kind, dtype, tolerance):
    rng = random.Random(0)
    torch.manual_seed(0)
    for _ in range(40):
        store, segments, sharing, heads = random_pass(rng, dtype)
        options = rng.choice([0.1, 3.0]), rng.choice([None, 1, 5, 40]), rng.choice([None, 2.0, 50.0])
        outputs = kind(store, segments, sharing).attend(1, heads, *options)
        last, key_heads = segments[-1], store.shape[2]
        assert torch.equal(store[1, last.slots[-1]], torch.cat(heads[-1, -2 * key_heads :].chunk(2), dim=1))
        expected = by_definition(store, segments, sharing, heads, *options)
        torch.testing.assert_close(outputs.double(), expected, atol=tolerance, rtol=tolerance)


@needs_int8
@pytest.mark.parametrize("features", [16, 48, 960, 2048])
def test_int8_is_within_two_percent_and_each_row_is_on_its_own(features):
    torch.manual_seed(0)
    linear, inputs = nn.Linear(features, 70), torch.randn(1, 5, features)
    inputs[0, 1] *= 1e4
    inputs[0, 2] = 0
    inputs[0, 4, -3] = torch.nan
    with torch.no_grad():
        quantised = Int8Linear(linear)
        outputs, exact = quantised(inputs), linear(inputs)
    assert ((outputs - exact).norm(dim=2) / exact.norm(dim=2))[0, :4].max() < 0.02
    assert outputs[0, 4].isnan().all()
    assert torch.equal(quantised(inputs[:, :1]), outputs[:, :1])
    assert quantised(inputs[:, :0]).shape == (1, 0, 70)


@needs_int8
def test_int8_does_not_round_the_other_inputs_away_beside_a_huge_one():
    torch.manual_seed(0)
    linear, inputs = nn.Linear(2048, 70, bias=False), torch.randn(3, 2048)
    with torch.no_grad():
        inputs[:, 5], linear.weight[:, 5] = 1000, 0
        error = (Int8Linear(linear)(inputs) - linear(inputs)).norm() / linear(inputs).norm()
    assert error < 0.25  # it is about 1 without the turn


@pytest.mark.skipif(torch.backends.quantized.engine != "x86", reason="torch has no FBGEMM here")
@pytest.mark.parametrize("size", [1e-6, 1.0, 1e6])
def test_only_weights_that_lose_nothing_are_kept_in_16_bits(size):
    torch.manual_seed(0)
    linear, inputs = nn.Linear(100, 70, bias=size == 1).requires_grad_(False), torch.randn(1, 5, 100)
    linear.weight *= size * torch.logspace(-12, 0, 100)
    assert HalvedLinear.of(linear) is None
    halved = HalvedLinear.of(linear.bfloat16().float())
    exact = linear.double()(inputs.double())
    assert (halved(inputs) - exact).norm() < 3e-7 * exact.norm()
    assert halved(inputs[:, :0]).shape == (1, 0, 70)
