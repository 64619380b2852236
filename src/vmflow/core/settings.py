"""Settings of the process, from `VMFLOW_*` variables."""

from pathlib import Path

from pydantic import Field, HttpUrl, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from vmflow.core.errors import InvalidInput


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="VMFLOW_", env_ignore_empty=True)

    max_requests: int = Field(default=16, ge=1, description="Requests in flight on one connection, watches apart.")
    request_timeout: float = Field(default=30, gt=0, description="Seconds that one request may take.")
    upload_directory: Path | None = Field(
        default=None, description="Where the images are that a run's parameters may name."
    )
    ssh_proxy: HttpUrl | None = Field(default=None, description="An HTTP proxy through which to reach DECORT's guests.")
    lock_timeout: float = Field(default=3600, gt=0, description="Seconds that a run waits for its turn.")
    lock_lease: float = Field(default=60, ge=1, description="Seconds after which the lock of a dead run passes on.")
    lock_directory: Path = Field(
        default=Path("~/.local/state/vmflow/locks"), description="Where locks are kept when there is no Prefect server."
    )


def settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        raise InvalidInput(*(f"VMFLOW_{str(e['loc'][0]).upper()}: {e['msg']}" for e in error.errors())) from None
