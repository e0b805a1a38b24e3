import random
from dataclasses import replace

import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoConfig

from formwork.engine.embedded import loader
from formwork.engine.embedded.loader import ARCHITECTURES, check_architecture, load_model, longest_context
from formwork.engine.settings import ModelSettings
from formwork.errors import StartupError
from tests.engine.embedded.rig import BYTES, TINY, Rig, request, save_model, tiny_config

MIXED_LAYERS = {"sliding_window": 9, "layer_types": ["sliding_attention", "full_attention"]}
# Each turns on what sets the architecture apart.
FEATURES = {
    "gemma2": MIXED_LAYERS | {"attn_logit_softcapping": 0.5, "final_logit_softcapping": 3.0},
    "gemma3_text": MIXED_LAYERS,
    "granite": {"attention_multiplier": 0.2, "embedding_multiplier": 3.0, "logits_scaling": 2.0},
    "llama": {"attention_bias": True, "tie_word_embeddings": True},
    "mistral": {"sliding_window": 9},
    "phi3": {"sliding_window": 9},
    "qwen2": MIXED_LAYERS | {"use_sliding_window": True},
    "qwen3": MIXED_LAYERS | {"use_sliding_window": True},
    "qwen3_moe": {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 16},
    "smollm3": {"no_rope_layers": [1, 0]},
}


def config_of(model_type):
    if model_type != "gemma3":
        return tiny_config(model_type, **FEATURES.get(model_type, {}))
    vision = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    parts = {"text_config": TINY | MIXED_LAYERS, "vision_config": vision}
    return AutoConfig.for_model("gemma3", **parts, initializer_range=0.3, tie_word_embeddings=False)


@pytest.mark.parametrize("model_type", ARCHITECTURES)
def test_a_batch_with_drafts_chunks_and_a_shared_prefix_equals_generate(model_type, tmp_path):
    stock, model = save_model(config_of(model_type), tmp_path)
    rng = random.Random(1)
    prompts = [list(rng.randbytes(length)) for length in (1, 7, 30, 300)]
    prompts.append([*prompts[3][:280], 65, 66])
    prompts = [[token or 1 for token in prompt] for prompt in prompts]  # generate takes token 0 for padding
    expected = [
        stock.generate(torch.tensor([prompt]), max_new_tokens=16, do_sample=False)[0, len(prompt) :].tolist()
        for prompt in prompts
    ]
    rig = Rig(model)
    first, again = (rig.run(*(request(prompt, 16) for prompt in prompts)) for _ in range(2))
    assert [answer.tokens for answer in first] == [answer.tokens for answer in again] == expected
    assert len({token for tokens in expected for token in tokens}) > 10
    assert sum(answer.last.usage.accepted_tokens for answer in again) > 0
    assert again[3].last.usage.cached_tokens == 299


@pytest.mark.parametrize(("model_type", "name"), [("mamba", "MambaForCausalLM"), ("gpt_oss", "GptOssForCausalLM")])
def test_another_architecture_is_refused_by_name(model_type, name):
    with pytest.raises(StartupError, match=f"cannot run {name}"):
        check_architecture(AutoConfig.for_model(model_type, architectures=[name]))


def test_quantized_weights_are_refused():
    with pytest.raises(StartupError, match="quantized"):
        check_architecture(tiny_config("llama", quantization_config={"quant_method": "awq"}))


def test_missing_weights_are_not_made_up(tmp_path):
    config = tiny_config("llama")
    save_model(config, tmp_path)
    weights = load_file(tmp_path / "model.safetensors")
    save_file({name: weights[name].clone() for name in weights if "lm_head" not in name}, tmp_path / "less")
    (tmp_path / "less").replace(tmp_path / "model.safetensors")
    with pytest.raises(StartupError, match=r"lack 1 weights, such as lm_head\.weight"):
        load_model(ModelSettings(model=str(tmp_path), device="cpu"), config)


def test_longrope_is_served_only_where_its_frequencies_are_fixed():
    rope = {"rope_type": "longrope", "short_factor": [1.0] * 4, "long_factor": [2.0] * 4, "rope_theta": 1e4}
    config = tiny_config("phi3", max_position_embeddings=512, original_max_position_embeddings=64, rope_parameters=rope)
    assert longest_context(config) == 64


@pytest.mark.parametrize(("native", "dtype"), [(True, torch.bfloat16), (False, torch.float32)])
def test_a_cpu_gets_bfloat16_only_if_it_has_the_instructions(monkeypatch, native, dtype):
    monkeypatch.setattr(loader, "has_bfloat16_instructions", lambda: native)
    assert loader.fastest_dtype(torch.device("cpu"), torch.bfloat16) == dtype


@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "int8"])
@pytest.mark.parametrize("model_type", ARCHITECTURES)
def test_a_lower_precision_gives_nearly_the_same_scores(model_type, dtype, tmp_path):
    if dtype == "int8" and (model_type == "qwen3_moe" or not loader.has_int8_instructions()):
        pytest.skip("int8 is refused here")
    config = config_of(model_type)
    stock, _ = save_model(config, tmp_path)
    prompt = list(b"A prompt that is longer than the window.")
    rig = Rig(load_model(ModelSettings(model=str(tmp_path), dtype=dtype, device="cpu"), config))
    [answer] = rig.run(replace(request(prompt, 1), logprobs=BYTES.size))
    exact = stock(torch.tensor([prompt])).logits[0, -1].log_softmax(-1).detach()
    scores = torch.tensor([score for _, score in sorted(answer.last.scores[0].rivals)])
    assert (scores - exact).std() < 0.15 * exact.std()


@pytest.mark.parametrize(("able", "model_type", "cause"), [(False, "llama", "VNNI"), (True, "qwen3_moe", "experts")])
def test_int8_is_refused_where_it_would_overflow_or_gain_nothing(monkeypatch, able, model_type, cause):
    monkeypatch.setattr(loader, "has_int8_instructions", lambda: able)
    with pytest.raises(StartupError, match=cause):
        load_model(ModelSettings(model="any", dtype="int8", device="cpu"), config_of(model_type))


def test_a_model_that_the_memory_cannot_hold_is_refused_before_it_loads():
    config = tiny_config("llama", hidden_size=1 << 20, intermediate_size=1 << 21)
    with pytest.raises(StartupError, match=r"need 49\d\d\d\.\d GiB of memory, but [\d.]+ GiB is free"):
        load_model(ModelSettings(model="any", dtype="float32", device="cpu"), config)
