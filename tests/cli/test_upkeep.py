from langchain_core.embeddings import Embeddings

from tests.conftest import ON_CITUS
from vsmemory import LocalEmbeddings


class Shortened(Embeddings):
    """Another model, as far as a store can tell."""

    def embed_query(self, text):
        return LocalEmbeddings().embed_query(text)[:64]

    def embed_documents(self, texts):
        return [self.embed_query(text) for text in texts]


def test_prepare_needs_no_database(run, tmp_path, monkeypatch):
    monkeypatch.setenv("VSMEMORY_EMBEDDED", "false")
    status, out, _ = run("prepare")
    assert (status, "384 dimensions" in out, list(tmp_path.iterdir())) == (0, True, [])


def test_migrate_creates_the_tables_that_its_options_name(run, database_url, schema, sql):
    assert run("migrate", "--database-url", database_url, "--schema-name", schema).status == 0
    assert sql(f"SELECT count(*) FROM {schema}.messages") == [(0,)]


def test_reindex_replaces_the_vectors_of_another_model(run, memory, make_memory):
    make_memory(embeddings=Shortened(), background_indexing=False).flush()
    search = ["search", "cat", "--user", "bob", "--mode", "semantic", "--threshold", "0"]
    assert "reindex" in run(*search).err

    assert run("reindex").status == 0
    assert memory.pending_vectors() == 0
    assert "Rex" in run(*search).out


def test_distribute_needs_citus(run, memory):
    status, out, err = run("distribute")
    assert (status, out) == (0, "The tables are distributed.\n") if ON_CITUS else status == 1 and "Citus" in err


def test_ctrl_c_ends_reindexing_cleanly_and_keeps_the_vectors_made(interrupt, memory):
    memory.add("long", [f"Note {number} is about the weather on the coast. " * 8 for number in range(500)])
    before = memory.pending_vectors()

    interrupt(["reindex"], once=lambda: memory.pending_vectors() < before - 32)

    assert 0 < memory.pending_vectors() < before
