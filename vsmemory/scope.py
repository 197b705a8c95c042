"""Whose messages a call is about."""

import hashlib
import json
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Self
from uuid import UUID

from vsmemory import limits
from vsmemory.errors import InvalidInputError
from vsmemory.text.cleaning import clean

Id = str | int | UUID


def parse_id(what: str, value: object) -> str:
    """Return an id as text, exactly as given, or refuse it."""
    if isinstance(value, bool) or not isinstance(value, str | Integral | UUID) or not str(value).strip():
        raise InvalidInputError(f"{what} is required, as text that isn't blank, an integer or a UUID.")
    text = value if isinstance(value, str) else str(value)
    limits.check_length(what, text, limits.ID_CHARACTERS)
    if clean(text) != text:  # replacing the character could merge two ids
        raise InvalidInputError(f"{what} can't hold a NUL or a lone surrogate.")
    return text


def hashed(*parts: str | None) -> UUID:
    """Return a key that stands for these ids without showing them."""
    return UUID(bytes=hashlib.sha256(json.dumps(parts).encode()).digest()[:16])


@dataclass(frozen=True)
class Scope:
    """A conversation, or all of a user's. Its owner is the user if there is one, else the conversation."""

    namespace: str
    user_id: str | None
    conversation_id: str | None

    @classmethod
    def of_conversation(cls, namespace: str, conversation_id: Id | None, user_id: Id | None) -> Self:
        user = None if user_id is None else parse_id("user_id", user_id)
        return cls(namespace, user, parse_id("conversation_id", conversation_id))

    @classmethod
    def of(cls, namespace: str, conversation_id: Id | None, user_id: Id | None) -> Self:
        if conversation_id is not None:
            return cls.of_conversation(namespace, conversation_id, user_id)
        if user_id is None:
            raise InvalidInputError("Give a conversation_id, a user_id or both.")
        return cls(namespace, parse_id("user_id", user_id), None)

    @cached_property
    def owner(self) -> UUID:
        """The first column of every table's key."""
        return hashed(self.namespace, self.user_id, None if self.user_id else self.conversation_id)

    def whole(self) -> Self:
        """Widen the scope to everything that its owner has."""
        return replace(self, conversation_id=None) if self.user_id else self
