"""The service's settings, from the command line and WEARLINE_* variables."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from wearline.errors import BadInput

DEFAULT_PORT = 8000
Seconds = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Settings(BaseSettings):
    """docs/service.md describes each."""

    model_config = SettingsConfigDict(env_prefix="WEARLINE_", frozen=True, env_ignore_empty=True)

    host: str = "127.0.0.1"
    port: int = Field(DEFAULT_PORT, ge=0, le=65535)
    api_key: SecretStr | None = None
    api_key_file: Path | None = None
    metrics_key: SecretStr | None = None
    metrics_key_file: Path | None = None
    allow_anonymous: bool = False
    max_waiting: int = Field(512, ge=1)
    store: SecretStr | None = None
    fleet: str | None = Field(None, pattern=r"^[A-Za-z0-9_.-]{1,63}$")
    max_assets: int = Field(50_000, ge=1, le=10**9)
    least_silence: Seconds = 900
    client_timeout: Seconds = Field(10, gt=0)
    keep_alive: int = Field(75, ge=1)

    @field_validator("port", mode="before")
    @classmethod
    def _ignore_service_link(cls, value: Any) -> Any:
        """Kubernetes sets WEARLINE_PORT=tcp://... in every pod beside a Service called wearline."""
        return DEFAULT_PORT if str(value).startswith("tcp://") else value


def load_settings(**given: Any) -> Settings:
    try:
        return Settings(**{name: value for name, value in given.items() if value is not None})
    except ValidationError as error:
        first = error.errors()[0]
        raise BadInput(
            "invalid_setting", f"WEARLINE_{str(first['loc'][0]).upper()}: {first['msg']}."
        ) from None
