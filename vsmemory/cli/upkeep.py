"""Commands that set up and maintain a store."""

import vsmemory
from vsmemory.cli.options import Model, Store, with_store
from vsmemory.cli.terminal import count, progress_bar, say


def prepare(embedding_model: Model = None) -> None:
    """Fetch and build the embedding model, as for an image. It needs no database."""
    from vsmemory.embedding.embedder import Embedder

    name = embedding_model or vsmemory.Settings(embedded=True).embedding_model
    dimensions = len(Embedder(None, name).probe())
    say(f"{name} is ready, with {dimensions} dimensions.")


@with_store
def migrate(store: Store) -> None:
    """Create the store's tables, or upgrade them."""
    with store.open(create=True) as memory:
        memory.migrate()
    say("The store is up to date.")


@with_store
def reindex(store: Store) -> None:
    """Fill in missing vectors, or replace them all after a change of model."""
    with store.open() as memory:
        with progress_bar("Indexing") as progress:
            memory.reindex(progress=progress)
        state = memory.status()
    say(f"The store is indexed with {state.model}.")
    if state.rejected_vectors:
        say(f"The model rejected {count(state.rejected_vectors, 'passage')}, which only keywords will find.")


@with_store
def distribute(store: Store) -> None:
    """Shard the tables by owner across a Citus cluster."""
    with store.open() as memory:
        memory.distribute()
    say("The tables are distributed.")
