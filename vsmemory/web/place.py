"""Where the reader is. All of it lives in the address, so that Back and Reload work."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Generic, Literal, Self, TypeVar
from urllib.parse import urlencode

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from starlette.requests import Request

from vsmemory.errors import InvalidInputError, list_faults
from vsmemory.retrieval.options import Mode

T = TypeVar("T")

PAGE_SIZE = 10


@dataclass(frozen=True)
class Page(Generic[T]):
    items: list[T]
    has_next: bool

    @classmethod
    def of(cls, items: Iterable[T], skip: int = 0) -> Self:
        """Read no further than it takes to know whether another page follows."""
        taken = list(islice(items, skip, skip + PAGE_SIZE + 1))
        return cls(taken[:PAGE_SIZE], len(taken) > PAGE_SIZE)


class Place(BaseModel):
    model_config = ConfigDict(frozen=True)

    token: str
    view: Literal["search", "favourites", "prompt"] = "search"
    user: str | None = None
    conversation: str | None = None
    q: str = ""
    mode: Mode = "hybrid"
    page: int = Field(default=1, ge=1, le=1_000_000)
    preview: str | None = None  # a message's node id

    @classmethod
    def of(cls, request: Request) -> Self:
        try:
            return cls.model_validate({key: value for key, value in request.query_params.items() if value})
        except ValidationError as error:
            raise InvalidInputError(f"Wrong address. {list_faults(error)}") from None

    @property
    def has_owner(self) -> bool:
        return bool(self.user or self.conversation)

    @property
    def offset(self) -> int:
        return (self.page - 1) * PAGE_SIZE

    def url(self, path: str = "/", **changes: object) -> str:
        """Return the address of this place with some changes. None drops a parameter."""
        values = self.model_dump(exclude_defaults=True) | changes
        return f"{path}?{urlencode({key: value for key, value in values.items() if value is not None})}"

    def afresh(self, path: str = "/", **changes: object) -> str:
        """Return the address of another list, which starts at its first page with nothing open."""
        return self.url(path, **{"q": None, "page": None, "preview": None} | changes)
