import asyncio

import pytest
from langchain_core.vectorstores import InMemoryVectorStore
from langchain_postgres import PGEngine, PGVector, PGVectorStore
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy import URL, create_engine

from tests.retrieval.everyday import CAT, ENGLISH, said
from tests.scripted import texts
from vsmemory import InvalidInputError, LocalEmbeddings, VectorStoreRetrieverMemory


class Named(LocalEmbeddings):
    """The default model under a name that shows whose it is."""

    def __init__(self):
        super().__init__()
        self.model_name = "the store's"


@pytest.fixture
def url(database_url, sql):
    """Return SQLAlchemy's URL of the test server, for a driver."""
    sql("CREATE EXTENSION IF NOT EXISTS vector")
    parts = conninfo_to_dict(database_url)
    login = {"username": parts.get("user"), "password": parts.get("password"), "database": parts.get("dbname")}
    place = {key: parts[key] for key in ("host", "port") if key in parts}
    return lambda driver: URL.create(f"postgresql+{driver}", **login, query=place)


@pytest.fixture(params=["PGVector", "PGVectorStore on psycopg", "PGVectorStore on asyncpg"])
def store(request, url, schema, sql):
    if request.param == "PGVector":
        engine = create_engine(url("psycopg"))
        store = PGVector(Named(), connection=engine, collection_name=schema)
        yield store
        store.delete_collection()
        engine.dispose()
    else:
        engine = PGEngine.from_connection_string(url(request.param.split()[-1]))
        engine.init_vectorstore_table(schema, 384)
        yield PGVectorStore.create_sync(engine, Named(), schema)
        engine.drop_table(schema)
        asyncio.run(engine.close())


def test_a_stores_database_and_model_are_reused_and_its_rows_left_alone(store, schema, tmp_path, make_memory):
    store.add_texts(["Peanuts are legumes"])
    with VectorStoreRetrieverMemory.from_vector_store(store, schema_name=schema, data_dir=tmp_path) as memory:
        memory.add("c1", ENGLISH[0], user_id="ann")
        assert texts(memory.search("peanuts", user_id="ann")) == ENGLISH[:1]
        assert memory.status().model == "the store's"
        assert [found.page_content for found in store.similarity_search("peanuts")] == ["Peanuts are legumes"]
        assert texts(make_memory().get("c1", user_id="ann")) == ENGLISH[:1]
        assert memory.empty_namespace() == 1
    assert len(store.similarity_search("peanuts")) == 1


def test_another_kind_of_store_is_refused():
    with pytest.raises(InvalidInputError, match="PGVector or PGVectorStore"):
        VectorStoreRetrieverMemory.from_vector_store(InMemoryVectorStore(LocalEmbeddings()))


def test_the_unscoped_store_reads_every_owner_and_filters_by_their_ids(make_memory):
    memory = make_memory(background_indexing=False)
    memory.add("c1", [said(CAT, id="m1", metadata={"source": "phone"}), *ENGLISH], user_id="ann")
    memory.in_namespace("shop").add("c2", "我养了一只小狗", user_id="bob")
    memory.flush()
    memory.add("c3", "not embedded yet")
    store = memory.unscoped_vector_store()
    assert type(store) is PGVectorStore
    assert {found.metadata["user_id"] for found in store.similarity_search("宠物", k=2)} == {"ann", "bob"}
    assert len(store.similarity_search("宠物", k=50)) == 10
    [cat] = store.similarity_search("宠物", k=1, filter={"namespace": "default", "user_id": "ann"})
    assert (cat.page_content, cat.metadata["message_id"], cat.metadata["source"]) == (CAT, "m1", "phone")

    memory.forget("ann")
    assert [found.metadata["user_id"] for found in store.similarity_search("宠物")] == ["bob"]
