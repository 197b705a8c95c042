"""The memory's settings. Arguments win over `VSMEMORY_*` variables."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from pydantic import Field, PositiveFloat, PositiveInt, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict
from pydantic_settings import SettingsError as UnreadableVariable

from vsmemory.errors import SettingsError, list_faults

DEFAULT_MODEL = "ibm-granite/granite-embedding-97m-multilingual-r2"

Share = Annotated[float, Field(ge=0, le=1)]


class Settings(BaseSettings):
    """See docs/settings.md."""

    model_config = SettingsConfigDict(env_prefix="VSMEMORY_", env_ignore_empty=True, frozen=True)

    database_url: SecretStr | None = None
    embedded: bool = True
    data_dir: Path = Path(".vsmemory")
    schema_name: str = Field("vsmemory", pattern=r"^[a-z_][a-z0-9_]{0,62}$")
    namespace: str = "default"
    pool_size: PositiveInt = 10
    database_timeout: PositiveFloat = 10

    embedding_model: str = DEFAULT_MODEL
    background_indexing: bool = True

    top_k: PositiveInt = 5
    similarity_threshold: Share = 0.7
    alpha: Share = 0.3
    context: bool = True
    calibrate: bool = True
    time_zone: ZoneInfo = ZoneInfo("UTC")
    synonyms: list[list[str]] = []
    max_search_results: PositiveInt = 50
    recall_from: Literal["user", "conversation"] = "user"
    require_user_id: bool = False
    index_cache_mb: PositiveFloat = 512

    retention_days: PositiveFloat | None = None
    max_messages_per_user: PositiveInt | None = None
    outbox_max_mb: PositiveFloat = 256

    def __init__(self, **settings: Any) -> None:
        try:
            super().__init__(**settings)
        except ValidationError as error:
            raise SettingsError(f"Wrong settings. {list_faults(error)}") from None
        except UnreadableVariable as error:
            raise SettingsError(f"Wrong settings: {error}. A list is written as JSON.") from None
        if not (self.database_url or self.embedded):
            raise SettingsError("embedded is off, so set database_url or VSMEMORY_DATABASE_URL.")

    @field_validator("database_url")
    @classmethod
    def _drop_sqlalchemy_driver(cls, url: SecretStr | None) -> SecretStr | None:
        return SecretStr(re.sub(r"^(postgres(?:ql)?)\+\w+", r"\1", url.get_secret_value())) if url else None

    @field_validator("data_dir")
    @classmethod
    def _resolve_once(cls, folder: Path) -> Path:
        return folder.expanduser().resolve()
