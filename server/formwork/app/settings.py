"""Settings: flags override the environment, which overrides formwork.toml."""

import ipaddress
import tomllib
from functools import reduce
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from platformdirs import user_data_path
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    Tag,
    ValidationError,
    create_model,
    model_validator,
)
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsError

from formwork.app.http_settings import HttpSettings
from formwork.engine.remote.settings import RemoteSettings
from formwork.engine.settings import ModelSettings
from formwork.errors import StartupError
from formwork.ladder.settings import LadderSettings
from formwork.ledger.settings import LedgerSettings

DEFAULT_CONFIG = Path("formwork.toml")
DEFAULT_PRIMARY = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
DEFAULT_FALLBACK = "HuggingFaceTB/SmolLM2-360M-Instruct"

# Top-level names that stand for an entry of a model's table, and those that stand for one in every local model's.
SHORTHANDS = {"primary": {"model": "model", "base_url": "base_url"}, "fallback": {"fallback_model": "model"}}
FOR_LOCAL_MODELS = ("engine", "dtype", "drafts")
TOP_LEVEL_ONLY = {*FOR_LOCAL_MODELS, *SHORTHANDS["primary"], *SHORTHANDS["fallback"]}

Table = dict[str, Any]


def _split(value: object) -> object:
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


def _where(table: object) -> str:
    remote = "base_url" in table if isinstance(table, dict) else isinstance(table, RemoteSettings)
    return "remote" if remote else "local"


Key = Annotated[SecretStr, Field(min_length=1)]
Rung = Annotated[
    Annotated[ModelSettings, Tag("local")] | Annotated[RemoteSettings, Tag("remote")], Discriminator(_where)
]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)

    primary: Rung
    fallback: Rung | None = None
    models: dict[str, Rung] = {}  # further ones, for versions of a grammar to pin
    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    api_key: Annotated[tuple[Key, ...], BeforeValidator(_split)] = ()
    admin_key: Key | None = None
    allowed_origins: Annotated[tuple[str, ...], BeforeValidator(_split)] = ()
    aliases: dict[str, Literal["primary", "fallback"]] = {}  # by name, or by a pattern such as `gpt-*`
    requests_per_minute: PositiveInt | None = None  # for each API key
    max_body_mb: PositiveFloat = 16
    data_dir: Annotated[Path, AfterValidator(Path.expanduser)] = Field(
        default_factory=lambda: user_data_path("formwork")
    )
    grammars: Annotated[Path, AfterValidator(Path.expanduser)] | None = None
    ladder: LadderSettings = LadderSettings()
    ledger: LedgerSettings = LedgerSettings()
    http: HttpSettings = HttpSettings()

    @model_validator(mode="after")
    def _keys_differ(self) -> Self:
        if self.admin_key in self.api_key:
            raise ValueError("admin_key must differ from every api_key")
        return self

    @model_validator(mode="after")
    def _aliases_name_models(self) -> Self:
        if self.fallback is None and "fallback" in self.aliases.values():
            raise ValueError("an alias names the fallback, and there is none")
        return self


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def load_settings(config: Path | None = None, **flags: object) -> Settings:
    """A flag that is None was not given."""
    given = {name: value for name, value in flags.items() if value is not None}
    layers = [_file_layer(config), _environment_layer(), given]
    merged = {name: value for name, value in reduce(_merge, layers).items() if name not in TOP_LEVEL_ONLY}
    primary, fallback = _model_table("primary", layers), _model_table("fallback", layers)
    if "model" not in primary and "base_url" not in primary:
        primary["model"] = DEFAULT_PRIMARY
        fallback.setdefault("model", DEFAULT_FALLBACK)
    has_fallback = "model" in fallback or "fallback" in merged
    merged["models"] = {name: _further_model(name, layers) for name in _table(merged, "models")}
    try:
        return Settings.model_validate({**merged, "primary": primary, "fallback": fallback if has_fallback else None})
    except ValidationError as error:
        raise StartupError("; ".join(_describe(problem) for problem in error.errors())) from None


def _describe(problem: Any) -> str:
    name = ".".join(str(step) for step in problem["loc"] if step not in ("local", "remote"))
    return f"Setting {name or 'error'}: {'no such setting' if problem['type'] == 'extra_forbidden' else problem['msg']}"


def _model_table(rung: str, layers: list[Table]) -> Table:
    tables = [
        {key: layer[name] for name, key in SHORTHANDS[rung].items() if name in layer} | _table(layer, rung)
        for layer in layers
    ]
    return _over_shared(tables, layers)


def _further_model(name: str, layers: list[Table]) -> Table:
    return _over_shared([_table(_table(layer, "models"), name) for layer in layers], layers)


def _over_shared(tables: list[Table], layers: list[Table]) -> Table:
    if not any("base_url" in table for table in tables):
        shared = [{name: layer[name] for name in FOR_LOCAL_MODELS if name in layer} for layer in layers]
        tables = [common | table for common, table in zip(shared, tables, strict=True)]
    return reduce(_merge, tables)


def _table(layer: Table, name: str) -> Table:
    table = layer.get(name, {})
    if not isinstance(table, dict):
        raise StartupError(f"Setting {name}: it must be a table, such as [{name}] with a `model` in it")
    return table


def _merge(under: Table, over: Table) -> Table:
    both = {name for name in over if isinstance(over[name], dict) and isinstance(under.get(name), dict)}
    return under | over | {name: _merge(under[name], over[name]) for name in both}


def _file_layer(config: Path | None) -> Table:
    if config is None and not DEFAULT_CONFIG.exists():
        return {}
    path = config or DEFAULT_CONFIG
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise StartupError(f"Cannot read {path}: {error}") from error


def _environment_layer() -> Table:
    """FORMWORK_LEDGER__URL is `url` in the table `ledger`. Values stay text here, and are checked with the rest."""
    tables = ("primary", "fallback", "models", "aliases", "ladder", "ledger", "http")
    names = {*Settings.model_fields, *TOP_LEVEL_ONLY}
    fields: Table = {name: (Table if name in tables else str, None) for name in names}
    variables = create_model("Variables", __base__=BaseSettings, **fields)
    try:
        return EnvSettingsSource(variables, env_prefix="FORMWORK_", env_nested_delimiter="__", env_ignore_empty=True)()
    except SettingsError as error:
        raise StartupError(f"Cannot read the FORMWORK_ variables: {error}") from None
