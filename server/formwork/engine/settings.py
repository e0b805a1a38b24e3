"""How one local model is run."""

import json
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PositiveFloat, PositiveInt


def _typed(value: object) -> object:
    """A value from the environment is text, and vLLM would take "false" as true."""
    try:
        return json.loads(value) if isinstance(value, str) else value
    except ValueError:
        return value


class ModelSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    model: str  # a name on the Hugging Face hub, or a folder
    revision: str | None = None
    engine: Literal["auto", "embedded", "vllm"] = "auto"
    dtype: Literal["auto", "float32", "bfloat16", "float16", "int8"] = "auto"
    device: str = Field(default="auto", pattern=r"^(auto|cpu|cuda(:\d+)?)$")
    drafts: bool = True
    mask_backend: Literal["llguidance", "outlines"] = "llguidance"
    context_length: PositiveInt | None = None  # None is the model's own, or as much as the KV store holds
    kv_cache_gb: PositiveFloat = 4.0  # vLLM on a GPU fills its share of the memory instead
    max_running: PositiveInt = 64
    max_queued: PositiveInt = 1024
    stall_seconds: PositiveFloat = 40.0
    vllm: dict[str, Annotated[Any, BeforeValidator(_typed)]] = Field(default={}, repr=False)  # its engine arguments


class Placed(ModelSettings):
    """A model whose engine has been chosen."""

    neighbours: tuple[ModelSettings, ...] = ()  # the other models on this host's GPUs
