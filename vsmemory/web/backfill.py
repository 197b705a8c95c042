"""Watch the missing vectors, whoever is making them, and fill them in on request."""

import threading
from concurrent.futures import Future
from typing import NamedTuple

from vsmemory.errors import describe
from vsmemory.memory.vector import VectorStoreRetrieverMemory
from vsmemory.threads import spawn


class Progress(NamedTuple):
    pending: int
    total: int  # the most that were pending since there were none
    running: bool
    error: str | None


class Backfill:
    def __init__(self, memory: VectorStoreRetrieverMemory) -> None:
        self._memory = memory
        self._work: Future[None] | None = None
        self._total = 0
        self._lock = threading.Lock()

    def start(self) -> None:
        with self._lock:
            if self._work is None or self._work.done():
                # Not `reindex`: a click mustn't replace the model that the store's applications use.
                self._work = spawn(self._memory.flush)

    def progress(self) -> Progress:
        pending, work = self._memory.pending_vectors(), self._work
        total = self._total = max(self._total, pending) if pending else 0
        running = work is not None and not work.done()
        error = work.exception() if work and pending and not running else None
        return Progress(pending, total, running, describe(error) if error else None)
