"""What a search reads from the store: first what has changed, then the passages that it chose."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vsmemory.messages import Message, Role
from vsmemory.scope import Scope
from vsmemory.storage.database import Database, Rows, Statement

PARTS = 65536  # a passage's key is its message's seq times this, plus its part
_LARGE_READ_SECONDS = 120


class State(NamedTuple):
    version: int = 0
    removed: int = 0
    linked: int = 0
    model: int | None = None
    incarnation: float = 0


class Labels(NamedTuple):
    tags: Sequence[str]
    metadata: Mapping[str, Any]


@dataclass(frozen=True)
class Changes:
    state: State
    passages: Rows  # as the statement `changed_passages` gives them
    recent: list[Message]
    labelled: NDArray[np.int64] | None


class Hit(NamedTuple):
    """A passage with its message. Most are only compared, so the message is put together on demand."""

    start: int
    stop: int
    tokens: bytes | None
    conversation_id: str
    id: str
    role: Role
    content: str
    timestamp: datetime
    name: str | None
    tags_json: str
    metadata_json: str

    @property
    def passage(self) -> str:
        return self.content[self.start : self.stop]

    def to_message(self) -> Message:
        labels = json.loads(self.tags_json), json.loads(self.metadata_json)
        return Message(self.conversation_id, self.id, self.role, self.content, self.timestamp, self.name, *labels)


class SearchStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def changes(self, scope: Scope, since: int, most: int | None, recent: int, labels: Labels | None) -> Changes:
        """Read in one round trip an owner's new passages, the last messages and the seqs that have some labels."""
        values = {
            "owner": scope.owner,
            "conversation": scope.conversation_id,
            "since": since,
            "most": most,
            "limit": recent,
        }
        statements: list[Statement] = [("state", values), ("changed_passages", values)]
        if recent:
            statements.append(("recent", values))
        if labels:
            statements.append(
                ("labelled", values | {key: json.dumps(value) for key, value in labels._asdict().items()})
            )
        state, passages, *extras = self._database.run_all(statements, None if most else _LARGE_READ_SECONDS)
        return Changes(
            State(*state[0]) if state else State(),
            passages,
            [Message(*row) for row in reversed(extras[0])] if recent else [],
            _integers(extras[-1]) if labels else None,
        )

    def keys(self, scope: Scope) -> NDArray[np.int64]:
        return _integers(self._database.run("passage_keys", owner=scope.owner))

    def fetch(self, scope: Scope, keys: list[int]) -> dict[int, Hit]:
        """Return the passages that still exist, by key."""
        rows = (
            self._database.run("passages_by_key", owner=scope.owner, keys=f"{{{','.join(map(str, keys))}}}")
            if keys
            else []
        )
        return {row[0]: Hit._make(row[1:]) for row in rows}


def _integers(rows: Rows) -> NDArray[np.int64]:
    return np.frombuffer(rows[0][0] or b"", ">i8").astype(np.int64)
