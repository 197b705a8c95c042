"""A private SQLite file that keeps writes until the database takes them."""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from vsmemory.errors import SettingsError, StorageError
from vsmemory.messages import Write
from vsmemory.process import fork_safe_lock
from vsmemory.scope import Scope, hashed
from vsmemory.settings import Settings
from vsmemory.storage.faults import parse_url
from vsmemory.storage.folder import create_data_folder

_FORMAT = 1
_PAGE_BYTES = 4096
_BUSY_SECONDS = 30
_TABLES = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS writes (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    namespace TEXT NOT NULL,
    owner TEXT NOT NULL,
    conversation_id TEXT NOT NULL,
    write BLOB NOT NULL,
    rejection TEXT  -- why the database will never take it
);
CREATE INDEX IF NOT EXISTS writes_by_conversation ON writes (owner, conversation_id);
PRAGMA user_version = {_FORMAT};
COMMIT;
"""
_IN_SCOPE = "owner = :owner AND (:conversation IS NULL OR conversation_id = :conversation)"
_one_at_a_time = fork_safe_lock()  # SQLite lets waiters poll, which can starve one of many threads


@cache
def _codec() -> TypeAdapter[Write]:
    return TypeAdapter(Write)


class OutboxError(StorageError):
    """The file is full, or can't be read or written."""


class Outbox:
    """The file exists only once a write has needed it, so a healthy store never touches the disk."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    @cached_property
    def path(self) -> Path:
        """One file per store, which a new password doesn't change."""
        url = self._settings.database_url
        address = parse_url(url.get_secret_value()) if url else {}
        store = [address.get(part) for part in ("host", "port", "service")]
        key = hashed(*store, address.get("dbname", address.get("user")), self._settings.schema_name)
        return self._settings.data_dir / f"outbox-{key.hex[:16]}.sqlite"

    def put(self, write: Write) -> None:
        scope = write.scope
        row = (scope.namespace, str(scope.owner), scope.conversation_id, _codec().dump_json(write))
        with self._open() as file:
            file.execute(f"PRAGMA max_page_count = {int(self._settings.outbox_max_mb * 1e6 / _PAGE_BYTES) + 1}")
            file.execute("INSERT INTO writes (namespace, owner, conversation_id, write) VALUES (?, ?, ?, ?)", row)

    def waiting(self, scope: Scope | None, limit: int) -> list[tuple[int, Write]]:
        """Return the oldest writes, of one conversation or of all, with their numbers."""
        condition, values = (_IN_SCOPE, _where(scope)) if scope else ("true", {})
        query = f"SELECT number, write FROM writes WHERE {condition} AND rejection IS NULL ORDER BY number LIMIT :limit"
        return [
            (number, _codec().validate_json(write)) for number, write in self._run(query, values | {"limit": limit})
        ]

    def backlog(self, scope: Scope, limit: int) -> list[Write]:
        """Return a conversation's newest waiting writes, oldest first."""
        query = f"SELECT write FROM writes WHERE {_IN_SCOPE} AND rejection IS NULL ORDER BY number DESC LIMIT :limit"
        return [_codec().validate_json(write) for (write,) in self._run(query, _where(scope) | {"limit": limit})][::-1]

    def delivered(self, numbers: list[int]) -> None:
        self._run(f"DELETE FROM writes WHERE number IN ({','.join('?' * len(numbers))})", numbers)

    def set_aside(self, number: int, rejection: str) -> None:
        self._run("UPDATE writes SET rejection = ? WHERE number = ?", [rejection, number])

    def retry_set_aside(self) -> None:
        self._run("UPDATE writes SET rejection = NULL WHERE rejection IS NOT NULL", [])

    def count(self) -> tuple[int, int]:
        """Return how many writes wait, and how many were set aside."""
        rows = self._run("SELECT count(*) - count(rejection), count(rejection) FROM writes", [])
        return rows[0] if rows else (0, 0)

    def purge(self, scope: Scope, ids: Sequence[str] | None) -> None:
        """Erase some messages, or the whole scope."""
        if ids is None:
            self._run(f"DELETE FROM writes WHERE {_IN_SCOPE}", _where(scope))
            return
        for number, encoded in self._run(f"SELECT number, write FROM writes WHERE {_IN_SCOPE}", _where(scope)):
            write = _codec().validate_json(encoded)
            kept = [message for message in write.messages if message.id not in ids]
            if not kept:
                self.delivered([number])
            elif len(kept) < len(write.messages):
                rest = _codec().dump_json(replace(write, messages=kept))
                self._run("UPDATE writes SET write = ? WHERE number = ?", [rest, number])

    def purge_namespace(self, namespace: str) -> None:
        self._run("DELETE FROM writes WHERE namespace = ?", [namespace])

    def _run(self, statement: str, values: Any) -> list[Any]:
        if not os.path.exists(self.path):
            return []
        with self._open() as file:
            return file.execute(statement, values).fetchall()

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        try:
            with _one_at_a_time, closing(self._connect()) as file:
                [(version,)] = file.execute("PRAGMA user_version")
                if version > _FORMAT:
                    raise SettingsError(f"The outbox {self.path} is from a newer release. Upgrade vsmemory.")
                if not version:
                    file.executescript(_TABLES)
                file.execute("PRAGMA secure_delete = ON")
                yield file
        except (OSError, sqlite3.Error) as error:
            raise OutboxError(f"The outbox {self.path} can't be used: {error}.") from None

    def _connect(self) -> sqlite3.Connection:
        if not self.path.exists():
            create_data_folder(self.path.parent)
            self.path.touch(mode=0o600)
        return sqlite3.connect(self.path, timeout=_BUSY_SECONDS, isolation_level=None)


def _where(scope: Scope) -> dict[str, Any]:
    return {"owner": str(scope.owner), "conversation": scope.conversation_id}
