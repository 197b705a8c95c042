"""Keep owners' indexes in the process. None can go stale: every use first asks the store what has changed."""

import threading
from collections import OrderedDict
from dataclasses import dataclass, field
from uuid import UUID

from vsmemory.messages import Message
from vsmemory.nodes import Link
from vsmemory.retrieval.index import OwnerIndex
from vsmemory.retrieval.log import Integers, PassageLog
from vsmemory.scope import Scope
from vsmemory.storage.links import LinkStore
from vsmemory.storage.search import Changes, Labels, SearchStore, State

_MANY = 4000  # passages


@dataclass(frozen=True)
class Reading:
    """An up-to-date index, with what else was read in the same round trip."""

    scope: Scope
    index: OwnerIndex
    recent: list[Message]
    labelled: Integers | None


@dataclass
class _Entry:
    lock: threading.Lock = field(default_factory=threading.Lock)
    state: State = field(default_factory=State)
    log: PassageLog = field(default_factory=lambda: PassageLog(None))
    index: OwnerIndex | None = None
    size: int = 0
    is_loading: bool = False


class IndexCache:
    def __init__(self, store: SearchStore, links: LinkStore, megabytes: float) -> None:
        self._store = store
        self._links = links
        self._capacity = megabytes * 1e6
        self._size = 0
        self._entries: OrderedDict[UUID, _Entry] = OrderedDict()
        self._lock = threading.Lock()

    def read(self, scope: Scope, recent: int = 0, labels: Labels | None = None) -> Reading:
        with self._lock:
            entry = self._entries.get(scope.owner) or self._entries.setdefault(scope.owner, _Entry())
            self._entries.move_to_end(scope.owner)
        with entry.lock:
            changes = self._store.changes(scope, entry.state.version, _MANY, recent, labels)
            if _must_start_over(entry, changes.state):
                entry.state, entry.index = State(), None
                changes = self._store.changes(scope, 0, _MANY, recent, labels)
            try:
                if len(changes.passages) == _MANY:
                    entry.is_loading = True
                    changes = self._store.changes(scope, entry.state.version, None, recent, labels)
                if entry.index is None or changes.state != entry.state:
                    entry.index = self._update(scope, entry, changes)
                    self._account(scope.owner, entry)
            finally:
                entry.is_loading = False
            return Reading(scope, entry.index, changes.recent, changes.labelled)

    def is_loading(self, owner: UUID) -> bool:
        """Tell whether a read is slow because the store has answered that there is much to load."""
        entry = self._entries.get(owner)
        return entry is not None and entry.is_loading

    def evict(self, owner: UUID | None = None) -> None:
        """Free one owner's index, or all, so that deleted words don't linger in the process."""
        with self._lock:
            for key in [owner] if owner else list(self._entries):
                self._size -= self._entries.pop(key, _Entry()).size

    def _update(self, scope: Scope, entry: _Entry, changes: Changes) -> OwnerIndex:
        known, state = entry.state.version, changes.state
        links: list[Link] = entry.index.links if entry.index else []
        if state.linked > known:
            links = self._links.read(scope)
        keys = self._store.keys(scope) if known and state.removed > known else None
        entry.state, entry.index = State(), None  # an interrupted update starts over
        if not known:
            entry.log = PassageLog(state.model)
        entry.log.add(changes.passages)
        if keys is not None:
            entry.log.keep_only(keys)
        entry.state = state
        return OwnerIndex(entry.log, links)

    def _account(self, owner: UUID, entry: _Entry) -> None:
        with self._lock:
            if self._entries.get(owner) is entry:
                self._size += entry.log.size - entry.size
                entry.size = entry.log.size
            while self._size > self._capacity and len(self._entries) > 1:
                self._size -= self._entries.popitem(last=False)[1].size


def _must_start_over(entry: _Entry, state: State) -> bool:
    """After a change of model, a restore from backup, or so many edits that most slots are dead."""
    if not entry.state.version:
        return False
    mostly_dead = entry.index is not None and len(entry.log.rows) > 3 * len(entry.index.keys) + 100
    return state.model != entry.state.model or state.incarnation != entry.state.incarnation or mostly_dead
