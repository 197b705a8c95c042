"""A memory as its operator sees it. These are the only calls that span owners."""

import threading
from collections.abc import Iterator
from concurrent.futures import wait
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Self

from vsmemory.errors import UnavailableError, describe
from vsmemory.memory.handle import Handle
from vsmemory.scope import Scope
from vsmemory.settings import Settings
from vsmemory.threads import spawn
from vsmemory.twins import in_thread, twin

if TYPE_CHECKING:
    from langchain_core.embeddings import Embeddings
    from langchain_postgres import PGEngine, PGVectorStore

    from vsmemory.indexing.indexer import Progress


@dataclass(frozen=True)
class Status:
    """The store's figures are None while it can't be reached."""

    breaker: Literal["closed", "open"]
    outbox_depth: int  # turns that wait on this host
    outbox_set_aside: int  # turns that the database rejected for good
    model: str | None = None
    owners: int | None = None  # this and the next two are of the namespace
    conversations: int | None = None
    messages: int | None = None
    pending_vectors: int | None = None  # this and the next are passages of the whole store
    rejected_vectors: int | None = None
    error: str | None = None


class Operations:
    settings: Settings
    namespace: str
    runtime: Handle  # for vsmemory's own advisors and importers

    def warm_up(self) -> None:
        """Start the server, migrate and load the model, which otherwise happens on first use."""
        self.runtime().warm_up()

    def migrate(self) -> None:
        """Create or upgrade the tables, without loading the model."""
        self.runtime().database.start()

    def flush(self, timeout: float | None = None, *, progress: "Progress | None" = None) -> None:
        """Deliver the outbox and finish pending vectors, or raise. `progress` gets passages done and in all."""
        runtime, stopped = self.runtime(), threading.Event()
        if timeout is None:
            return runtime.flush(progress, stopped)
        work = spawn(lambda: runtime.flush(progress, stopped))
        if wait([work], timeout).not_done:
            stopped.set()
            raise UnavailableError(f"flush didn't finish within {timeout:g} s. Nothing is lost; see status().")
        return work.result()

    def reindex(self, *, progress: "Progress | None" = None) -> None:
        """Give every passage a vector from this memory's model, while search goes on. Run it again to resume."""
        runtime = self.runtime()
        runtime.model.confirm(replace=True)
        runtime.vectors.retry_rejected()
        self.flush(progress=progress)

    def pending_vectors(self) -> int:
        """Return how many passages of the store await a vector. It is cheaper than `status`."""
        return self.runtime().indexer.pending()

    def prune(self) -> int:
        """Apply the retention settings to the namespace now, and return how many messages expired."""
        return self.runtime().retention.prune(self.namespace)

    def owners(self) -> Iterator[Scope]:
        """Yield the namespace's users and lone conversations."""
        return self.runtime().messages.owners(self.namespace)

    def empty_namespace(self) -> int:
        """Delete every message of the namespace, and return how many there were."""
        count = self.runtime().writer.empty(self.namespace)
        self.runtime().cache.evict()
        return count

    def status(self) -> Status:
        runtime = self.runtime()
        outbox, cause = runtime.outbox.count(), runtime.store_breaker.cause
        if cause:
            return Status("open", *outbox, error=describe(cause))
        try:
            model = runtime.vectors.active_model()
            counts = runtime.messages.count(self.namespace) + runtime.vectors.count_unembedded()
        except UnavailableError as error:
            return Status("closed", *outbox, error=describe(error))
        return Status("closed", *outbox, model.name if model else None, *counts)

    def distribute(self) -> None:
        """Shard the tables by owner across a Citus cluster, keeping their rows."""
        from vsmemory.storage.citus import distribute

        distribute(self.runtime().database)

    def unscoped_vector_store(self) -> "PGVectorStore":
        """Return a langchain-postgres store that reads every owner's messages, in every namespace."""
        from vsmemory.integrations.postgres import open_table

        self.warm_up()
        columns = ["namespace", "user_id", "conversation_id", "message_id", "type", "timestamp"]
        return open_table(self.pg_engine(), self.embeddings, self.settings.schema_name, "documents", columns)

    def pg_engine(self) -> "PGEngine":
        """Return a langchain-postgres engine on this memory's database, for tables of your own."""
        from vsmemory.integrations.postgres import open_engine

        self.migrate()
        return open_engine(self.runtime().database.address())

    @property
    def embeddings(self) -> "Embeddings":
        return self.runtime().model.embedder.embeddings

    def close(self) -> None:
        """Stop the background work and let go of the database, for this memory and all its views."""
        self.runtime.close()

    awarm_up = twin(warm_up)
    amigrate = twin(migrate)
    aflush = twin(flush)
    areindex = twin(reindex)
    aprune = twin(prune)
    aempty_namespace = twin(empty_namespace)
    astatus = twin(status)
    aclose = twin(close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await in_thread(self.close)
