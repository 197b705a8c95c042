"""What one search asks for."""

from collections.abc import Mapping, Sequence
from datetime import date, datetime
from typing import Annotated, Any, Literal, Self, TypedDict

from pydantic import BaseModel, BeforeValidator, ConfigDict, NonNegativeInt, PositiveInt, ValidationError

from vsmemory.errors import InvalidInputError, list_faults
from vsmemory.messages import Role, parse_metadata, parse_tags, parse_time
from vsmemory.settings import Settings, Share

Mode = Literal["hybrid", "keyword", "semantic"]

_FROM_SETTINGS = ("top_k", "similarity_threshold", "alpha", "context")


class SearchArguments(TypedDict, total=False):
    """The keyword arguments of `search`. None means the default."""

    mode: Mode | None
    top_k: int | None
    offset: int | None
    similarity_threshold: float | None
    alpha: float | None
    context: bool | None
    since: datetime | date | str | None
    until: datetime | date | str | None
    types: Sequence[str] | None
    tags: Sequence[str] | None
    metadata: Mapping[str, Any] | None
    explain: bool | None
    now: datetime | str | None


class SearchOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    mode: Mode = "hybrid"
    top_k: PositiveInt
    offset: NonNegativeInt = 0
    similarity_threshold: Share
    alpha: Share
    context: bool
    since: datetime | None = None
    until: datetime | None = None
    types: Annotated[frozenset[Role], BeforeValidator(parse_tags)] = frozenset({"user", "assistant"})
    tags: Annotated[tuple[str, ...], BeforeValidator(parse_tags)] = ()
    metadata: Annotated[dict[str, Any] | None, BeforeValidator(parse_metadata)] = None
    explain: bool = False
    now: datetime | None = None

    @classmethod
    def of(cls, settings: Settings, arguments: Mapping[str, Any]) -> Self:
        values = {name: getattr(settings, name) for name in _FROM_SETTINGS}
        for name, value in arguments.items():
            if value is not None:
                values[name] = parse_time(value, settings.time_zone) if name in ("since", "until", "now") else value
        try:
            return cls(**values)
        except ValidationError as error:
            raise InvalidInputError(f"Wrong search arguments. {list_faults(error)}") from None
