"""Expire messages by age and by count, where the settings ask for it."""

import threading
import time
from datetime import UTC, datetime, timedelta

from vsmemory.scope import Scope
from vsmemory.settings import Settings
from vsmemory.storage.messages import MessageStore

SWEEP_SECONDS = 3600


class Retention:
    def __init__(self, store: MessageStore, settings: Settings) -> None:
        self.enabled = bool(settings.retention_days or settings.max_messages_per_user)
        self._store = store
        self._lock = threading.RLock()  # so that `prune` counts all that goes, not what the background left it
        self._settings = settings
        self._written: set[Scope] = set()
        # Only namespaces that this process uses: the others may belong to applications with other rules.
        self._next_sweep: dict[str, float] = {}

    def watch(self, namespace: str) -> None:
        self._next_sweep.setdefault(namespace, 0)

    def note_write(self, scope: Scope) -> None:
        self.watch(scope.namespace)
        self._written.add(scope.whole())

    def step(self) -> bool:
        """Prune the owners that have written, and every hour all the others."""
        with self._lock:
            for scope in list(self._written):
                self._written.discard(scope)
                self._prune_owner(scope)
        for namespace, due in list(self._next_sweep.items()):
            if due <= time.monotonic():
                self.prune(namespace)
                self._next_sweep[namespace] = time.monotonic() + SWEEP_SECONDS
        return False

    def prune(self, namespace: str) -> int:
        with self._lock:
            return sum(map(self._prune_owner, self._store.owners(namespace))) if self.enabled else 0

    def _prune_owner(self, scope: Scope) -> int:
        days = self._settings.retention_days
        before = datetime.now(UTC) - timedelta(days) if days else None
        expired = self._store.expired(scope, before, self._settings.max_messages_per_user)
        return sum(
            self._store.remove(Scope(scope.namespace, scope.user_id, conversation), ids, at=None)
            for conversation, ids in expired.items()
        )
