"""The `[http]` table of formwork.toml. docs/reliability.md explains each setting."""

from pydantic import BaseModel, ConfigDict, PositiveFloat, PositiveInt


class HttpSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    max_requests: PositiveInt | None = None  # None is as many as the models run and queue
    max_connections: PositiveInt = 8192
    max_held_mb: PositiveFloat = 256
    client_seconds: PositiveFloat = 30
    shutdown_seconds: PositiveInt = 60
    log_requests: bool = True
