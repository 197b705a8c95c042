"""What every format is read into."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from vsmemory.errors import InvalidInputError
from vsmemory.nodes import Link

Fields = Mapping[str, Any]


class Origin(NamedTuple):
    """The conversation that an entry belongs to, as its source names it."""

    user_id: Any = None
    conversation_id: Any = None
    title: Any = None


@dataclass(frozen=True)
class Said:
    """A message, with its values as the source has them."""

    origin: Origin
    id: Any
    role: str
    content: Any
    timestamp: Any = None
    name: Any = None
    tags: Any = None
    metadata: Any = None
    place: int | None = None  # within its record, if that holds a whole conversation


@dataclass(frozen=True)
class Summarised:
    origin: Origin
    text: str
    through: str


@dataclass(frozen=True)
class Linked:
    origin: Origin
    link: Link


@dataclass(frozen=True)
class Skipped:
    reason: str


@dataclass(frozen=True)
class Broken:
    fault: str
    place: int | None = None


Entry = Said | Summarised | Linked | Skipped | Broken


def first(fields: Fields, *keys: str) -> Any:
    """Return the value of the first of these keys that has one."""
    return next((fields[key] for key in keys if fields.get(key) not in (None, "")), None)


def expect(fields: Fields, key: str, kind: type[dict[Any, Any] | list[Any] | str]) -> Any:
    """Return a value that the format requires."""
    if not isinstance(fields.get(key), kind):
        raise InvalidInputError(f'"{key}" must be {_KINDS[kind]}.')
    return fields[key]


_KINDS: dict[type, str] = {dict: "an object", list: "a list", str: "text"}
