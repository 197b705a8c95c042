"""The running parts behind a memory and its views, wired together."""

import atexit
import os
import threading
import time
from concurrent.futures import Future, wait
from typing import TYPE_CHECKING

from langchain_core.embeddings import Embeddings

from vsmemory.background import Background, Breaker
from vsmemory.embedding.embedder import Embedder
from vsmemory.indexing.indexer import Indexer, Progress
from vsmemory.indexing.model import ActiveModel
from vsmemory.indexing.retention import SWEEP_SECONDS, Retention
from vsmemory.indexing.writer import Writer
from vsmemory.retrieval.cache import IndexCache
from vsmemory.retrieval.search import Searcher
from vsmemory.scope import Scope
from vsmemory.settings import Settings
from vsmemory.storage.database import Database
from vsmemory.storage.links import LinkStore
from vsmemory.storage.messages import MessageStore
from vsmemory.storage.outbox import Outbox
from vsmemory.storage.search import SearchStore
from vsmemory.storage.vectors import VectorStore
from vsmemory.threads import spawn

if TYPE_CHECKING:
    from langchain_core.documents import BaseDocumentCompressor

_POLL_SECONDS = 30  # for work that another process left behind
_EXIT_SECONDS = 2


class Runtime:
    """Belongs to the process that made it."""

    def __init__(
        self, settings: Settings, embeddings: Embeddings | None, reranker: "BaseDocumentCompressor | None"
    ) -> None:
        self.settings = settings
        self.process = os.getpid()
        self.database = Database(settings, on_start=self._resume)
        self.messages, self.vectors = MessageStore(self.database), VectorStore(self.database)
        self.links, passages = LinkStore(self.database), SearchStore(self.database)
        self.outbox = Outbox(settings)

        self.model = ActiveModel(Embedder(embeddings, settings.embedding_model), self.vectors)
        self.indexer = Indexer(self.vectors, self.model)
        self.writer = Writer(self.messages, self.outbox, self._after_write)
        self.retention = Retention(self.messages, settings)
        self.retention.watch(settings.namespace)
        self.cache = IndexCache(passages, self.links, settings.index_cache_mb)
        self.searcher = Searcher(passages, self.cache, self.model, self.indexer, settings, reranker)

        self.store_breaker = Breaker("store", self.vectors.active_model)
        self.model_breaker = Breaker("model", self._probe_model)
        self.delivery = Background("outbox", self.writer.deliver, _POLL_SECONDS, longest_pause=1)
        self._indexing = Background("indexer", self.indexer.step, _POLL_SECONDS, longest_pause=10)
        self._pruning = Background("retention", self.retention.step, SWEEP_SECONDS, longest_pause=60)
        self._start_up: tuple[float, Future[object], Future[object]] | None = None
        self._starting = threading.Lock()
        atexit.register(self.close)

    def warm_up(self) -> None:
        self.database.start()
        self.model.confirm()

    def start_up(self) -> tuple[float, Future[object], Future[object]]:
        """Begin to warm up in the background, once. Return when that began, and the database's and model's progress."""
        with self._starting:
            if self._start_up is None:
                database: Future[object] = spawn(self.database.start)
                self._start_up = (
                    time.monotonic(),
                    database,
                    spawn(lambda: (database.result(), self.model.get())),
                )
            return self._start_up

    def flush(self, progress: Progress | None, stopped: threading.Event) -> None:
        self.database.start()
        self.outbox.retry_set_aside()
        while not stopped.is_set() and self.writer.deliver():
            pass
        if self.retention.enabled:
            self.retention.step()
        self.indexer.finish(progress, stopped)

    def close(self) -> None:
        if os.getpid() != self.process:
            return
        atexit.unregister(self.close)
        self.store_breaker.stop()
        self.model_breaker.stop()
        for background in (self.delivery, self._pruning, self._indexing):
            background.stop(_EXIT_SECONDS if self.store_breaker.cause is None else 0)
        if self._start_up and self.database.started:
            wait(self._start_up[1:], _EXIT_SECONDS)
        self.cache.evict()
        self.database.close()

    def _probe_model(self) -> None:
        spawn(lambda: (self.model.get(), self.model.embedder.probe())).result(_POLL_SECONDS)  # one call may hang

    def _resume(self) -> None:
        """Take up what earlier processes left unfinished."""
        self.delivery.wake()
        if self.settings.background_indexing:
            self._indexing.wake()
        if self.retention.enabled:
            self._pruning.wake()

    def _after_write(self, scope: Scope) -> None:
        if self.settings.background_indexing:
            self._indexing.wake()
        if self.retention.enabled:
            self.retention.note_write(scope)
            self._pruning.wake()
