"""A stored message, and its forms in LangChain."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import MAXYEAR, MINYEAR, UTC, date, datetime, time, tzinfo
from typing import Any, Literal
from uuid import UUID, uuid4

from langchain_core.documents import Document
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, convert_to_messages
from pydantic_core import to_jsonable_python

from vsmemory import limits
from vsmemory.errors import InvalidInputError, LimitError
from vsmemory.scope import Scope, parse_id
from vsmemory.text.cleaning import clean

Role = Literal["user", "assistant", "summary"]
MessageLike = BaseMessage | str | tuple[str, Any] | Mapping[str, Any]
Messages = MessageLike | Iterable[MessageLike]

SUMMARY_ID = ""  # a conversation's summary is stored among its messages, under the one id that callers can't use
_OWN_KEYS = frozenset({"conversationId", "userId", "type", "timestamp", "name", "tags"})


@dataclass(frozen=True)
class Message:
    conversation_id: str
    id: str
    role: Role
    content: str
    timestamp: datetime
    name: str | None = None
    tags: Sequence[str] = ()
    metadata: Mapping[str, Any] = field(default_factory=dict)

    def to_document(self, user_id: str | None) -> Document:
        metadata = {key: value for key, value in self.metadata.items() if key not in _OWN_KEYS}
        metadata |= {"conversationId": self.conversation_id, "type": self.role, "timestamp": self._iso_time()}
        optional = {"userId": user_id, "name": self.name, "tags": list(self.tags)}
        return Document(self.content, id=self.id, metadata=metadata | {k: v for k, v in optional.items() if v})

    def to_langchain(self) -> BaseMessage:
        """Return a message that `add` would store as this one."""
        extras = {"timestamp": self._iso_time(), "tags": list(self.tags), "metadata": dict(self.metadata)}
        kind = HumanMessage if self.role == "user" else AIMessage
        return kind(self.content, id=self.id, name=self.name, additional_kwargs={k: v for k, v in extras.items() if v})

    def _iso_time(self) -> str:
        return self.timestamp.astimezone(UTC).isoformat()


def convert(messages: Messages) -> list[BaseMessage]:
    """Return LangChain messages for a list of anything like a message, or for one such thing."""
    is_one = isinstance(messages, BaseMessage | str | Mapping) or (
        isinstance(messages, tuple) and len(messages) == 2 and isinstance(messages[0], str)
    )
    items: Any = [messages] if is_one else messages
    try:
        return convert_to_messages(map(_with_text_id, items))
    except (ValueError, TypeError, KeyError, NotImplementedError):
        raise InvalidInputError(  # LangChain's own error quotes the message
            "A message must be a LangChain message, a str, a (role, content) pair, or a dict with a known "
            "role and content."
        ) from None


def _with_text_id(item: Any) -> Any:
    return {**item, "id": str(item["id"])} if isinstance(item, Mapping) and isinstance(item.get("id"), UUID) else item


def role_of(message: BaseMessage) -> Role | None:
    """Return who spoke, or None for a system message or a tool result."""
    speaker = getattr(message, "role", None)
    if isinstance(message, HumanMessage) or speaker in ("user", "human"):
        return "user"
    return "assistant" if isinstance(message, AIMessage) or speaker in ("assistant", "ai") else None


def text_of(message: BaseMessage) -> str:
    """Return a message's text, without images, reasoning or tool calls."""
    if isinstance(message.content, str):
        return message.content
    blocks = ({"type": "text", "text": block} if isinstance(block, str) else block for block in message.content)
    texts = [block.get("text") for block in blocks if block.get("type") in ("text", "input_text", "output_text")]
    # A provider cuts a reply into blocks mid-sentence; a user's blocks are separate pieces.
    return ("" if isinstance(message, AIMessage) else "\n").join(str(text) for text in texts if text)


def parse_messages(scope: Scope, messages: Messages, now: datetime, zone: tzinfo) -> list[Message]:
    """Check and clean the messages that have something to store."""
    assert scope.conversation_id is not None
    parsed = []
    for message in convert(messages):
        role, text, extras = role_of(message), text_of(message), message.additional_kwargs
        if role is None or not text.strip():
            continue
        limits.check_length("A message", text, limits.MESSAGE_CHARACTERS)
        limits.check_length("A message's name", message.name or "", limits.ID_CHARACTERS)
        parsed.append(
            Message(
                scope.conversation_id,
                str(uuid4()) if message.id is None else parse_id("A message's id", message.id),
                role,
                clean(text),
                parse_time(extras.get("timestamp") or now, zone),
                clean(message.name) if message.name else None,
                parse_tags(extras.get("tags")),
                parse_metadata(extras.get("metadata")),
            )
        )
    return parsed


def parse_time(value: object, zone: tzinfo) -> datetime:
    """Read a datetime, a date or ISO 8601 text. One without a zone is in `zone`."""
    if type(value) is date:
        value = datetime.combine(value, time())
    try:
        moment = datetime.fromisoformat(value.strip().upper()) if isinstance(value, str) else value
        if isinstance(moment, datetime) and MINYEAR < moment.year < MAXYEAR:  # it must exist in every time zone
            return moment.replace(tzinfo=moment.tzinfo or zone).astimezone(UTC)
    except (ValueError, OverflowError):
        pass
    raise InvalidInputError("A timestamp must be a datetime or ISO 8601 text, such as 2025-03-04T09:30:00Z.")


def parse_tags(value: object) -> list[str]:
    tags = [value] if isinstance(value, str) else value or []
    if not isinstance(tags, list | tuple | set | frozenset) or not all(isinstance(tag, str) for tag in tags):
        raise InvalidInputError("tags must be a list of strings.")
    limits.check_length("The list of tags", ",".join(tags), limits.METADATA_CHARACTERS)
    return [clean(tag) for tag in tags]


def parse_metadata(value: object) -> dict[str, Any]:
    """Return a storable copy. Dates, UUIDs and the like become text."""
    if value is None:
        return {}
    if not isinstance(value, Mapping):
        raise InvalidInputError("metadata must be a dict.")
    try:
        metadata: dict[str, Any] = _storable(value, depth=1)
        text = json.dumps(metadata, ensure_ascii=False, allow_nan=False)
    except LimitError:
        raise
    except ValueError:
        raise InvalidInputError("metadata must hold only values that JSON can, and no NaN.") from None
    limits.check_length("metadata, as JSON,", text, limits.METADATA_CHARACTERS)
    return metadata


def _storable(value: Any, depth: int) -> Any:
    if isinstance(value, str):
        return clean(value)
    if isinstance(value, int | float | None):
        return value
    if not isinstance(value, Mapping | list | tuple | set | frozenset):
        return _storable(to_jsonable_python(value), depth)
    if depth > limits.METADATA_DEPTH:
        raise LimitError(f"metadata is nested more deeply than the limit of {limits.METADATA_DEPTH} levels.")
    if isinstance(value, Mapping):
        return {clean(str(key)): _storable(item, depth + 1) for key, item in value.items()}
    return [_storable(item, depth + 1) for item in value]


@dataclass(frozen=True)
class Write:
    """Messages to store in one conversation. Everything is fixed before the first attempt, so a replay is safe."""

    scope: Scope
    messages: list[Message]
    begun_at: datetime
    title: str | None = None
