"""Store, read and delete messages."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

from vsmemory.messages import Message, Write
from vsmemory.scope import Scope, hashed
from vsmemory.storage.database import Database
from vsmemory.storage.pool import LONG_WORK

_PAGE = 500
_ANY_VERSION = 2**63 - 1


class Passage(NamedTuple):
    part: int
    start: int
    stop: int
    traits: int
    terms: str


class Analysis(NamedTuple):
    """What is stored beside a message so that it can be found."""

    fingerprint: int
    passages: list[Passage]


class Saved(NamedTuple):
    changed: int  # messages added or edited
    dropped: int  # because they were deleted after the write began


@dataclass(frozen=True)
class Conversation:
    conversation_id: str
    title: str | None
    message_count: int
    started_at: datetime
    updated_at: datetime


@dataclass(frozen=True)
class Summary:
    """A text that stands for a conversation's messages up to and including one."""

    text: str
    through: str


@dataclass(frozen=True)
class Summarized:
    """A conversation as its summary and the messages since, at one version of its owner."""

    summary: Summary | None
    messages: list[Message]
    version: int


class MessageStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def save(self, write: Write, analyses: Sequence[Analysis]) -> Saved:
        patience = LONG_WORK if sum(len(analysis.passages) for analysis in analyses) > _PAGE else None
        [(counts,)] = self._database.run("save", patience, owner=write.scope.owner, write=self._encode(write, analyses))
        return Saved(*counts)

    def save_summary(self, write: Write, analysis: Analysis, through: str, version: int | None) -> bool:
        """Store a summary, unless a message was removed or edited since `version`."""
        values = {"write": self._encode(write, [analysis]), "through": through}
        seen = _ANY_VERSION if version is None else version
        return bool(self._database.run("save_summary", owner=write.scope.owner, seen=seen, **values)[0][0])

    def remove(self, scope: Scope, ids: Sequence[str] | None, at: datetime | None) -> int:
        """Delete some messages or the whole scope. With `at`, writes that began before it are dropped too."""
        conversation = scope.conversation_id
        keys = [hashed(conversation)] if ids is None else [hashed(conversation, id) for id in ids]
        [(count,)] = self._database.run(
            "remove",
            LONG_WORK if ids is None or len(ids) > _PAGE else None,
            owner=scope.owner,
            conversation=conversation,
            ids=None if ids is None else list(ids),
            tombstones=keys if at else [],
            at=at and self._database.server_time(at),
        )
        return int(count)

    def bury_namespace(self, namespace: str, at: datetime) -> None:
        self._database.run("bury_namespace", key=hashed(namespace), at=self._database.server_time(at))

    def undeleted(self, scope: Scope, writes: list[Write]) -> list[Write]:
        """Return writes without the messages that `save` would drop."""
        namespace = hashed(scope.namespace)
        keys = {message.id: _tombstone_keys(scope, message) for write in writes for message in write.messages}
        wanted = list({key for own in keys.values() for key in own})
        deleted: dict[UUID, datetime] = dict(
            self._database.run("tombstones", owner=scope.owner, keys=wanted, namespace=namespace)
        )

        def survives(message: Message, write: Write) -> bool:
            begun = self._database.server_time(write.begun_at)
            return all(deleted.get(key, begun) <= begun for key in [namespace, *keys[message.id]])

        return [replace(write, messages=[one for one in write.messages if survives(one, write)]) for write in writes]

    def read(self, scope: Scope, ids: Sequence[str] | None = None) -> list[Message]:
        """Return a conversation's messages, oldest first."""
        name = "messages" if ids is None else "messages_by_id"
        rows = self._database.run(name, owner=scope.owner, conversation=scope.conversation_id, ids=ids)
        return [Message(*row) for row in rows]

    def around(self, scope: Scope, id: str | None, before: int, after: int) -> list[Message]:
        where = {"owner": scope.owner, "conversation": scope.conversation_id, "id": id}
        return [Message(*row) for row in self._database.run("around", before=before, after=after, **where)]

    def tagged(self, scope: Scope, tag: str) -> list[Message]:
        rows = self._database.run("tagged", owner=scope.owner, conversation=scope.conversation_id, tag=tag)
        return [Message(*row) for row in rows]

    def set_tags(self, scope: Scope, id: str, tags: list[str], at: datetime) -> bool:
        where = {"owner": scope.owner, "conversation": scope.conversation_id, "id": id}
        return bool(self._database.run("set_tags", tags=json.dumps(tags), at=self._database.server_time(at), **where))

    def stream(self, scope: Scope) -> Iterator[Message]:
        """Yield a conversation's messages in order of arrival, a page at a time."""
        after, where = 0, {"owner": scope.owner, "conversation": scope.conversation_id, "limit": _PAGE}
        while rows := self._database.run("messages_after", after=after, **where):
            yield from (Message(*row[1:]) for row in rows)
            after = rows[-1][0]

    def summary(self, scope: Scope) -> Summary | None:
        rows = self._database.run("summary", owner=scope.owner, conversation=scope.conversation_id)
        return Summary(*rows[0]) if rows else None

    def summarized(self, scope: Scope) -> Summarized:
        where = {"owner": scope.owner, "conversation": scope.conversation_id}
        state, summary, rows = self._database.run_all([(name, where) for name in ("state", "summary", "unsummarized")])
        messages = [Message(*row) for row in rows]
        return Summarized(Summary(*summary[0]) if summary else None, messages, state[0][0] if state else 0)

    def conversations(self, scope: Scope) -> list[Conversation]:
        return [Conversation(*row) for row in self._database.run("conversations", owner=scope.owner)]

    def owners(self, namespace: str) -> Iterator[Scope]:
        after = UUID(int=0)
        while rows := self._database.run("owners", namespace=namespace, after=after, limit=_PAGE):
            yield from (Scope(namespace, user, conversation).whole() for _, user, conversation in rows)
            after = rows[-1][0]

    def expired(self, scope: Scope, before: datetime | None, keep: int | None) -> dict[str, list[str]]:
        """Return, by conversation, the ids of an owner's messages that are too old or too many."""
        return dict(self._database.run("expired", owner=scope.owner, before=before, keep=keep))

    def count(self, namespace: str) -> tuple[int, int, int]:
        """Return how many owners, conversations and messages a namespace has."""
        return self._database.run("count_messages", LONG_WORK, namespace=namespace)[0]

    def _encode(self, write: Write, analyses: Sequence[Analysis]) -> str:
        scope = write.scope
        messages: list[dict[str, Any]] = [
            vars(message)
            | {
                "fingerprint": analysis.fingerprint,
                "passages": [passage._asdict() for passage in analysis.passages],
                "tombstone_keys": _tombstone_keys(scope, message),
            }
            for message, analysis in zip(write.messages, analyses, strict=True)
        ]
        header = {
            "namespace": scope.namespace,
            "namespace_key": hashed(scope.namespace),
            "user_id": scope.user_id,
            "conversation_id": scope.conversation_id,
            "title": write.title,
            "begun_at": self._database.server_time(write.begun_at),
        }
        return json.dumps(header | {"messages": messages}, default=str, ensure_ascii=False)


def _tombstone_keys(scope: Scope, message: Message) -> list[UUID]:
    """Return the keys that forgetting its owner, clearing its conversation and deleting it would leave."""
    return [hashed(None), hashed(scope.conversation_id), hashed(scope.conversation_id, message.id)]
