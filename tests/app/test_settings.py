import os

import pytest

from formwork.app.settings import DEFAULT_FALLBACK, DEFAULT_PRIMARY, load_settings
from formwork.errors import StartupError


@pytest.fixture(autouse=True)
def toml(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("FORMWORK_")]:
        monkeypatch.delenv(name)
    return tmp_path / "formwork.toml"


def test_with_no_options_the_default_pair_is_served_on_loopback():
    settings = load_settings()
    assert (settings.primary.model, settings.fallback.model) == (DEFAULT_PRIMARY, DEFAULT_FALLBACK)
    assert settings.host == "127.0.0.1"


def test_a_model_alone_means_no_fallback():
    assert load_settings(model="m", dtype="float32").fallback is None


def test_flags_override_the_environment_which_overrides_the_file(toml, monkeypatch):
    toml.write_text('port = 1\nhost = "::1"\n[primary]\nmodel = "file"\ndtype = "float16"\nmax_running = 3')
    monkeypatch.setenv("FORMWORK_PORT", "2")
    monkeypatch.setenv("FORMWORK_MODEL", "environment")
    monkeypatch.setenv("FORMWORK_PRIMARY__KV_CACHE_GB", "1.5")
    monkeypatch.setenv("FORMWORK_LADDER__DRILLS__SHARE", "0.5")
    settings = load_settings(port=3, dtype="float32")
    assert (settings.host, settings.port, settings.ladder.drills.share) == ("::1", 3, 0.5)
    primary = settings.primary
    assert (primary.model, primary.dtype, primary.max_running, primary.kv_cache_gb) == (
        "environment",
        "float32",
        3,
        1.5,
    )


def test_a_models_own_table_wins_over_the_top_level_of_the_same_file(toml):
    toml.write_text('dtype = "bfloat16"\n[fallback]\ndtype = "float32"')
    settings = load_settings()
    assert (settings.primary.dtype, settings.fallback.dtype) == ("bfloat16", "float32")


def test_local_options_reach_the_fallback_of_a_remote_primary():
    settings = load_settings(base_url="http://127.0.0.1:9/v1", model="far", fallback_model="near", drafts=False)
    assert (settings.primary.base_url.port, settings.fallback.drafts) == (9, False)


def test_keys_come_as_a_list_and_never_show(monkeypatch):
    monkeypatch.setenv("FORMWORK_API_KEY", "s3cret, 12345")
    settings = load_settings()
    assert [key.get_secret_value() for key in settings.api_key] == ["s3cret", "12345"]
    assert "s3cret" not in repr(settings)


def test_a_file_saved_on_windows_reads_the_same(toml):
    toml.write_bytes(b'\xef\xbb\xbfport = 9\r\n\r\n[primary]\r\nmodel = "m"\r\n')
    assert load_settings().port == 9


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('apikey = "s3cret"', "apikey: no such setting"),
        ('[primary]\nmodel = "m"\ndtype = "int3"', r"primary\.dtype: Input should be"),
        ('primary = "m"', "must be a table"),
        ('api_key = "s3cret"\nadmin_key = "s3cret"', "must differ"),
        ('base_url = "http://127.0.0.1:9/v1"', r"primary\.model: Field required"),
        ("port = = 3", r"formwork\.toml.*line 1"),
    ],
)
def test_a_bad_setting_is_named_and_no_secret_is_quoted(toml, text, message):
    toml.write_text(text)
    with pytest.raises(StartupError, match=message) as refusal:
        load_settings()
    assert "s3cret" not in str(refusal.value)


def test_further_models_take_the_settings_for_all_local_models(tmp_path):
    config = tmp_path / "formwork.toml"
    config.write_text('[models.next]\nmodel = "a"\n[models.far]\nmodel = "b"\nbase_url = "http://127.0.0.1:1/v1"\n')
    models = load_settings(config, dtype="float32").models
    assert (models["next"].model, models["next"].dtype, models["far"].model) == ("a", "float32", "b")
