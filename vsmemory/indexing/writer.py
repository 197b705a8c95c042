"""Get writes into the store, at once or through the outbox, and take messages out again."""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime

from vsmemory.errors import describe
from vsmemory.indexing.analysis import analyse
from vsmemory.messages import SUMMARY_ID, Message, Write
from vsmemory.scope import Scope
from vsmemory.storage.faults import RejectedError
from vsmemory.storage.messages import MessageStore, Saved, Summary
from vsmemory.storage.outbox import Outbox, OutboxError

logger = logging.getLogger(__name__)


class Writer:
    def __init__(self, store: MessageStore, outbox: Outbox, on_write: Callable[[Scope], None]) -> None:
        self._store = store
        self._outbox = outbox
        self._on_write = on_write

    def save(self, write: Write) -> Saved:
        saved = self._store.save(write, [analyse(message) for message in write.messages])
        self._on_write(write.scope)
        return saved

    def save_summary(self, scope: Scope, summary: Summary, version: int | None) -> bool:
        now = datetime.now(UTC)
        message = Message(str(scope.conversation_id), SUMMARY_ID, "summary", summary.text, now)
        saved = self._store.save_summary(Write(scope, [message], now), analyse(message), summary.through, version)
        self._on_write(scope)
        return saved

    def deliver(self, scope: Scope | None = None) -> bool:
        """Store the oldest writes of the outbox, or of one conversation in it, and return whether there were any.

        Several threads and processes may do so at once: each goes in order, and a repeated write changes nothing.
        """
        waiting, stored = self._outbox.waiting(scope, limit=50), []
        try:
            for number, write in waiting:
                try:
                    self.save(write)
                    stored.append(number)
                except RejectedError as error:
                    logger.error("A turn was set aside in %s. %s", self._outbox.path, describe(error))
                    self._outbox.set_aside(number, describe(error))
        finally:
            if stored:
                self._outbox.delivered(stored)
        return bool(waiting)

    def save_in_order(self, write: Write) -> Saved:
        """Commit a write after its conversation's backlog."""
        with suppress(OutboxError):  # a broken outbox mustn't keep turns from a healthy store
            while self.deliver(write.scope):
                pass
        return self.save(write)

    def remove(self, scope: Scope, ids: Sequence[str] | None = None) -> int:
        """Delete for good: neither this outbox nor a write that has begun elsewhere brings them back."""
        count = self._store.remove(scope, ids, at=datetime.now(UTC))
        self._outbox.purge(scope, ids)
        return count

    def empty(self, namespace: str) -> int:
        self._store.bury_namespace(namespace, at=datetime.now(UTC))
        self._outbox.purge_namespace(namespace)
        return sum(self._store.remove(owner, None, at=None) for owner in self._store.owners(namespace))
