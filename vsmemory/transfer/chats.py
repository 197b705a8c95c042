"""Read OpenAI-style and ShareGPT messages, which LangChain's and Spring AI's resemble."""

import json
import re
from collections import OrderedDict
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from vsmemory.errors import InvalidInputError
from vsmemory.messages import parse_time
from vsmemory.scope import hashed
from vsmemory.transfer.entries import Broken, Entry, Fields, Origin, Said, Skipped, expect, first

LIST_KEYS = ("messages", "conversations", "conversation", "items")
ROLE_KEYS = ("role", "from", "messageType", "type")
TIME_KEYS = ("timestamp", "created_at", "createdAt", "create_time", "created")
CONVERSATION_KEYS = ("conversation_id", "conversationId", "session_id", "thread_id")
USER_KEYS = ("user_id", "userId")

_ROLES = {
    **dict.fromkeys(["user", "human", "humanmessagechunk"], "user"),
    **dict.fromkeys(["assistant", "ai", "aimessagechunk", "model", "bot"], "assistant"),
    **dict.fromkeys(["gpt", "chatgpt", "bing", "bard"], "assistant"),
}
_NOT_STORED = {
    **dict.fromkeys(["system", "developer"], "system message"),
    **dict.fromkeys(["tool", "function", "observation", "function_call_output", "tool_response"], "tool result"),
    **dict.fromkeys(["function_call", "tool_call"], "tool call"),
    "reasoning": "reasoning",
}
_EPOCH_TEXT = re.compile(r"\d{9,19}(\.\d+)?")
_LATEST_SECONDS = 1e11  # the year 5138: a greater number counts thousandths, or less
_RECENT_IDS = 10_000


def read_message(origin: Origin, fields: Any, place: int | None = None) -> Entry:
    if isinstance(fields, dict) and isinstance(fields.get("data"), dict):  # as LangChain's message_to_dict writes it
        extras = fields["data"].get("additional_kwargs")
        fields = fields | (extras if isinstance(extras, dict) else {}) | fields["data"]
    if not isinstance(fields, dict) or not isinstance(role := first(fields, *ROLE_KEYS), str):
        return Broken("A message must be an object with a role.", place)
    role, content = role.strip().lower(), first(fields, "content", "value", "text")
    if role in _NOT_STORED:
        return Skipped(_NOT_STORED[role])
    if not content and first(fields, "tool_calls", "function_call"):
        return Skipped("tool call")
    if role not in _ROLES:
        return Broken("The role is none of user, assistant, system and tool.", place)
    if not fields.keys() & {"content", "value", "text"} or not isinstance(content, str | list | None):
        return Broken("A message's content must be text or a list of blocks.", place)
    details = {key: fields.get(key) for key in ("name", "tags", "metadata")}
    id, timestamp = first(fields, "id", "message_id"), _read_epoch(first(fields, *TIME_KEYS)) or None
    if timestamp:
        try:
            parse_time(timestamp, UTC)  # here, or its undated neighbours would inherit the fault
        except InvalidInputError:
            return Broken("A time must be Unix time or ISO 8601 text, such as 2025-03-04T09:30:00Z.", place)
    return Said(origin, id, _ROLES[role], content or "", timestamp, place=place, **details)


def read_chat(record: Fields) -> Iterator[Entry]:
    """Read a record that holds a whole conversation."""
    messages = expect(record, next(key for key in LIST_KEYS if key in record), list)
    conversation = first(record, *CONVERSATION_KEYS, "id")
    origin = Origin(
        first(record, *USER_KEYS), digest(messages) if conversation is None else conversation, record.get("title")
    )
    entries = [read_message(origin, fields, place) for place, fields in enumerate(messages, start=1)]
    return complete(entries, first(record, *TIME_KEYS))


def complete(entries: list[Entry], started: Any) -> Iterator[Entry]:
    """Give each message of one conversation a time that keeps its place, and an id of its own."""
    times = (entry.timestamp for entry in entries if isinstance(entry, Said) and entry.timestamp)
    time = _read_epoch(started) or next(times, None)
    id, taken = None, set()
    for entry in entries or [Skipped("empty conversation")]:
        if isinstance(entry, Said):
            id = _derive_id(id, entry) if entry.id is None or str(entry.id) in taken else entry.id
            taken.add(str(id))
            time = entry.timestamp or time
            entry = replace(entry, id=id, timestamp=time)
        yield entry


class Log:
    """Reads records that are one message each. `unnamed` names the conversation of those that name none."""

    def __init__(self, unnamed: Callable[[], Any]) -> None:
        self._unnamed = unnamed
        self._last: dict[str, tuple[Any, Any]] = {}  # id and time, by conversation
        self._taken: OrderedDict[tuple[str, str], None] = OrderedDict()  # the latest only, as a log may be endless

    def read(self, record: Fields) -> Entry:
        conversation = first(record, *CONVERSATION_KEYS)
        origin = Origin(first(record, *USER_KEYS), conversation, record.get("title"))
        if not isinstance(entry := read_message(origin, record), Said):
            return entry
        if conversation is None:
            origin = origin._replace(conversation_id=self._unnamed())
        key = repr(origin[:2])
        id, time = self._last.get(key, (None, None))
        id = _derive_id(id, entry) if entry.id is None or (key, str(entry.id)) in self._taken else entry.id
        time = entry.timestamp or time
        self._last[key], self._taken[key, str(id)] = (id, time), None
        if len(self._taken) > _RECENT_IDS:
            self._taken.popitem(last=False)
        return replace(entry, origin=origin, id=id, timestamp=time)


def digest(*values: Any) -> str:
    """Return an id that depends on JSON values alone, and not on how they were laid out."""
    return str(hashed(json.dumps(values, sort_keys=True, default=float)))


def _derive_id(previous: Any, said: Said) -> str:
    """Chain the ids, so that a repeated "yes" is a new message, and a log that has grown keeps its old ones."""
    return digest(previous, said.role, said.content, str(said.timestamp))


def _read_epoch(time: Any) -> Any:
    """Turn Unix time into a datetime, and leave any other value as it is."""
    is_number = type(time) in (int, float, Decimal) and 0 < time < 1e20
    if not (is_number or (isinstance(time, str) and _EPOCH_TEXT.fullmatch(time))):
        return time
    seconds = float(time)
    while seconds > _LATEST_SECONDS:
        seconds /= 1000
    return datetime.fromtimestamp(seconds, UTC)
