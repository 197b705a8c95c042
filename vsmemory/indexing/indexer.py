"""Give passages their vectors."""

import logging
import threading
import time
from collections.abc import Callable
from uuid import UUID
from weakref import WeakValueDictionary

from vsmemory.errors import EmbeddingError, describe
from vsmemory.indexing.analysis import as_indexed, terms_of
from vsmemory.indexing.model import ActiveModel
from vsmemory.scope import Scope
from vsmemory.storage.vectors import Embedded, PassageText, VectorStore

logger = logging.getLogger(__name__)

Progress = Callable[[int, int], object]  # passages done, and in all

BATCH = 32
_LONGEST_WAIT = 10  # seconds for this process's own batch, in case the embedder hangs
_FIRST = UUID(int=0)


class Indexer:
    def __init__(self, store: VectorStore, model: ActiveModel) -> None:
        self._store = store
        self._model = model
        self._last_owner = _FIRST
        self._locks: WeakValueDictionary[UUID, threading.Lock] = WeakValueDictionary()

    def step(self) -> bool:
        """Embed one batch of the next owner that has work, and return whether any had."""
        model = self._store.active_number()
        owner = self._store.next_pending_owner(model, self._last_owner) or self._store.next_pending_owner(model, _FIRST)
        if owner is None:
            return False
        self._last_owner, model = owner, self._model.get(model).number  # only work to do loads the model
        with self._lock(owner), self._store.claim(owner, model) as queue:
            if queue and (batch := queue.pending(BATCH)):
                queue.save(self._embed(batch))
        if queue is None:
            time.sleep(0.05)  # another process has this owner
        return True

    def catch_up(self, owner: UUID, limit: int) -> None:
        """Embed an owner's few pending passages now, without waiting for another process."""
        queue = self._store.queue(owner, self._model.get().number)
        if (lock := self._lock(owner)).acquire(timeout=_LONGEST_WAIT):
            try:
                if batch := queue.pending(limit):
                    queue.save(self._embed(batch))
            finally:
                lock.release()

    def pending(self) -> int:
        return self._store.count_unembedded()[0]

    def finish(self, progress: Progress | None, stopped: threading.Event) -> None:
        """Work until no passage of the store is pending."""
        total = left = self.pending()
        counted = time.monotonic()
        while left and not stopped.is_set():
            if progress:
                progress(total - left, total)
            if not self.step():
                left = 0
            elif progress and time.monotonic() - counted > 0.2:
                left, counted = self.pending(), time.monotonic()
                total = max(total, left)
        if progress:
            progress(total - left, total)

    def rebuild(self, scope: Scope, total: int, progress: Progress | None) -> None:
        """Redo a scope's terms and vectors in place, so that it can be searched all along."""
        queue, done = self._store.queue(scope.owner, self._model.confirm().number), 0
        pages = self._store.pages(scope, BATCH)
        while True:
            with self._lock(scope.owner):
                if not (batch := next(pages, None)):
                    return
                results = self._embed(batch)
                queue.save([done._replace(terms=terms_of(done.passage.name, done.passage.text)) for done in results])
            done += len(batch)
            if progress:
                progress(done, max(total, done))

    def _lock(self, owner: UUID) -> threading.Lock:
        return self._locks.setdefault(owner, threading.Lock())

    def _embed(self, batch: list[PassageText]) -> list[Embedded]:
        embedder = self._model.embedder
        texts = [as_indexed(passage.name, passage.text) for passage in batch]
        for _ in range(1 if len(batch) > 1 else 2):  # a lone passage gets a second chance before it is rejected
            try:
                return [
                    Embedded(passage, encoding.vector, encoding.token_bits())
                    for passage, encoding in zip(batch, embedder.documents(texts), strict=True)
                ]
            except EmbeddingError as error:
                embedder.probe()  # raises if the fault is the model's rather than a passage's
                cause = describe(error)
        if len(batch) > 1:
            return self._embed(batch[: len(batch) // 2]) + self._embed(batch[len(batch) // 2 :])
        logger.warning("A passage can't be embedded, so only keywords will find it. %s", cause)
        return [Embedded(batch[0], None, None)]
