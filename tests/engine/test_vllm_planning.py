"""What is decided about vLLM before it is imported: the engine, its arguments, its environment and its memory."""

from importlib.util import find_spec

import pytest
from transformers import Qwen3Config

from formwork.app.settings import load_settings
from formwork.engine import placement
from formwork.engine.footprint import GIB
from formwork.engine.settings import ModelSettings
from formwork.engine.vllm.arguments import check_arguments, engine_arguments, environment, obstacle_to_drafts
from formwork.engine.vllm.memory import WORKING_BYTES, least_bytes, memory_arguments
from formwork.errors import StartupError

QWEN3 = {"vocab_size": 151936, "head_dim": 128, "num_key_value_heads": 8}
SHAPES = {
    "8B": {"hidden_size": 4096, "intermediate_size": 12288, "num_hidden_layers": 36, "num_attention_heads": 32},
    "1.7B": {
        **{"hidden_size": 2048, "intermediate_size": 6144, "num_hidden_layers": 28, "num_attention_heads": 16},
        "tie_word_embeddings": True,
    },
}


def on_vllm(model="any", device="auto", **arguments):
    return ModelSettings(model=model, engine="vllm", device=device, vllm=arguments)


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    folders = [tmp_path_factory.mktemp("model") for _ in SHAPES]
    for folder, shape in zip(folders, SHAPES.values(), strict=True):
        Qwen3Config(**QWEN3, **shape).save_pretrained(folder)
    return [str(folder) for folder in folders]


def shares(models, gpu_gib):
    placed = [settings for settings in placement.place(models) if settings.engine == "vllm"]
    return [memory_arguments(one, one.neighbours, gpu_gib * GIB).get("gpu_memory_utilization") for one in placed]


@pytest.mark.parametrize(
    ("installed", "gpu", "device", "engine"),
    [
        (True, True, "auto", "vllm"),
        (True, True, "cpu", "embedded"),
        (True, False, "auto", "embedded"),
        (False, True, "auto", "embedded"),
    ],
)
def test_auto_takes_vllm_where_it_is_installed_and_has_a_gpu(monkeypatch, installed, gpu, device, engine):
    monkeypatch.setattr(placement, "find_spec", lambda name: installed)
    monkeypatch.setattr("torch.cuda.device_count", lambda: int(gpu))
    assert placement.place([ModelSettings(model="any", device=device)])[0].engine == engine


@pytest.mark.skipif(bool(find_spec("vllm")), reason="vLLM is installed")
async def test_asking_for_a_missing_vllm_names_the_extra(checkpoint):
    [engine] = placement.local_engines([on_vllm(checkpoint.tokenizer.name_or_path)])
    with pytest.raises(StartupError, match="`vllm` extra"):
        await engine.start()


def test_arguments_pass_through_from_the_file_and_the_environment(tmp_path, monkeypatch):
    config = tmp_path / "formwork.toml"
    config.write_text('[primary]\nmodel = "any"\n[primary.vllm]\nquantization = "fp8"\ntensor_parallel_size = 2\n')
    monkeypatch.setenv("FORMWORK_PRIMARY__VLLM__ENFORCE_EAGER", "false")
    arguments = engine_arguments(load_settings(config).primary, drafts=True)
    assert arguments.items() >= {"quantization": "fp8", "tensor_parallel_size": 2, "enforce_eager": False}.items()


def test_only_drafts_give_up_asynchronous_scheduling():
    assert engine_arguments(on_vllm(), drafts=True)["async_scheduling"] is False
    assert not {"async_scheduling", "speculative_config"} & engine_arguments(on_vllm(), drafts=False).keys()
    assert obstacle_to_drafts(on_vllm(async_scheduling=True))
    assert not obstacle_to_drafts(on_vllm(tensor_parallel_size=2, data_parallel_size=2))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"reasoning_parser": "qwen3"}, "lift the masks"),
        ({"speculative_config": {"method": "eagle"}}, "guide takes that place"),
        ({"max_model_len": 100}, "`context_length`"),
        ({"nnodes": 2}, "use Ray"),
        ({"distributed_executor_backend": "external_launcher"}, "must be"),
        ({"data_parallel_size": 4, "data_parallel_size_local": 2}, "data_parallel_backend"),
    ],
)
def test_an_argument_that_would_bypass_the_guide_is_refused(arguments, message):
    with pytest.raises(StartupError, match=message):
        check_arguments(on_vllm(**arguments))


def test_one_host_stays_on_loopback_and_a_cluster_needs_its_address():
    assert environment(on_vllm(), {}).items() >= {"VLLM_HOST_IP": "127.0.0.1", "VLLM_NO_USAGE_STATS": "1"}.items()
    cluster = on_vllm(distributed_executor_backend="ray")
    with pytest.raises(StartupError, match="VLLM_HOST_IP"):
        environment(cluster, {})
    chosen = environment(cluster, {"VLLM_HOST_IP": "10.0.0.5"})
    assert "VLLM_NO_USAGE_STATS" in chosen
    assert not {"VLLM_HOST_IP", "NCCL_SOCKET_IFNAME", "GLOO_SOCKET_IFNAME"} & chosen.keys()


def test_a_device_counts_among_the_visible_gpus():
    settings = on_vllm(device="cuda:1", tensor_parallel_size=2)
    assert environment(settings, {})["CUDA_VISIBLE_DEVICES"] == "1,2"
    assert environment(settings, {"CUDA_VISIBLE_DEVICES": "4,6,7"})["CUDA_VISIBLE_DEVICES"] == "6,7"
    with pytest.raises(StartupError, match="hides cuda:2"):
        environment(settings, {"CUDA_VISIBLE_DEVICES": "4,6"})


def test_the_estimate_follows_size_precision_and_sharding(pair):
    def held(**arguments):
        return (least_bytes(on_vllm(pair[0], **arguments)) - WORKING_BYTES) / 1e9

    assert held() == pytest.approx(8.19 * 2 + 0.6, abs=0.05)  # 8.19 billion weights, and the least KV cache
    assert held(tensor_parallel_size=2) == pytest.approx(held() / 2)
    assert held(quantization="fp8") == pytest.approx(held() - 6.95, abs=0.05)  # all but the embeddings is halved


def test_two_models_split_one_gpu_by_their_sizes(pair):
    primary, fallback = shares([on_vllm(model) for model in pair], 80)
    assert primary + fallback == pytest.approx(0.9, abs=0.002)
    assert 2.5 < primary / fallback < 3.5


def test_a_share_set_by_hand_leaves_the_rest_to_the_other_model(pair):
    assert shares([on_vllm(pair[0], gpu_memory_utilization=0.8), on_vllm(pair[1])], 80) == [None, 0.1]


def test_an_embedded_model_on_the_same_gpu_is_left_room(pair):
    [share] = shares([on_vllm(pair[0]), ModelSettings(model=pair[1], engine="embedded", kv_cache_gb=8)], 48)
    assert (0.9 - share) * 48 > 3.2 + 8


@pytest.mark.parametrize("elsewhere", [{"device": "cuda:1", "engine": "vllm"}, {"device": "cpu"}])
def test_a_pair_that_does_not_fit_is_refused_until_the_fallback_moves(pair, elsewhere):
    with pytest.raises(StartupError, match=r"needs about 17\.8 GiB .* other model on that GPU 5\.6 GiB.*`device`"):
        shares([on_vllm(model) for model in pair], 24)
    assert shares([on_vllm(pair[0]), ModelSettings(model=pair[1], **elsewhere)], 24)[0] is None


def test_a_fallback_that_cannot_be_sized_does_not_stop_the_primary(pair, tmp_path):
    assert memory_arguments(on_vllm(pair[0]), [on_vllm(str(tmp_path))], 24 * GIB) == {"gpu_memory_utilization": 0.9}
