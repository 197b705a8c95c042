"""The advisors' settings. See docs/settings.md."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
)

from vsmemory.errors import SettingsError, list_faults
from vsmemory.memory.summary import SUMMARY_TEMPLATE
from vsmemory.settings import Share
from vsmemory.text.quoting import SLOT, Position, quoting


def _has_slot(template: str) -> str:
    if template.count(SLOT) != 1:
        raise ValueError(f"it must hold {SLOT} once")
    return template


Template = Annotated[str, AfterValidator(_has_slot)]


class AdvisorSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    order: int
    deadline: PositiveFloat = 1
    strict: bool = False
    position: Position = "user"

    @classmethod
    def of(cls, values: dict[str, Any]) -> Self:
        try:
            return cls(**values)
        except ValidationError as error:
            raise SettingsError(f"Wrong advisor settings. {list_faults(error)}") from None


class RememberingSettings(AdvisorSettings):
    require_user_id: bool = False


class SummaryAdvisorSettings(RememberingSettings):
    order: int = 100
    template: Template = SUMMARY_TEMPLATE
    window_tokens: PositiveInt = 8000


class MemoryAdvisorSettings(RememberingSettings):
    order: int = 200
    template: Template = quoting("memory", "Earlier messages that may be relevant, oldest first.")
    max_tokens: PositiveInt = 1500
    window_messages: NonNegativeInt = 6
    window_tokens: PositiveInt = 1500
    recall_from: Literal["user", "conversation"] | None = None
    types: list[Literal["user", "assistant"]] | None = None
    mode: Literal["hybrid", "keyword", "semantic"] | None = None
    top_k: PositiveInt | None = None
    similarity_threshold: Share | None = None


class RagAdvisorSettings(AdvisorSettings):
    order: int = 300
    template: Template = quoting("documents", "Documents that may help to answer.")
    max_tokens: PositiveInt = 3000
    top_k: PositiveInt = 4
    filter: dict[str, Any] | None = None
    table_name: str | None = None
    schema_name: str = "public"
    metadata_columns: list[str] = []
