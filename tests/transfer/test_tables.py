import asyncio
import json
from functools import partial
from uuid import uuid4

import psycopg
import pytest
import sqlalchemy
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage
from langchain_postgres import Column, PGEngine, PGVector, PGVectorStore, PostgresChatMessageHistory
from psycopg.conninfo import make_conninfo
from sqlalchemy.ext.asyncio import create_async_engine

from tests.transfer.samples import texts
from vsmemory import InvalidInputError, LocalEmbeddings
from vsmemory.transfer import import_table


@pytest.fixture
def other(memory, sql, database_url):
    """Another application's schema, and a URL that leads to it."""
    memory.migrate()
    name = f"other_{uuid4().hex}"
    sql(f"CREATE SCHEMA {name}")
    yield name, make_conninfo(database_url, options=f"-c search_path={name},public")
    sql(f"DROP SCHEMA {name} CASCADE")


@pytest.fixture
def spring(other, sql):
    table = f"{other[0]}.vector_store"
    sql(f"CREATE TABLE {table} (id uuid PRIMARY KEY, content text, metadata json, embedding vector(2))")

    def add(content, metadata):
        sql(f"INSERT INTO {table} VALUES (%s, %s, %s, '[1,0]')", [id := uuid4(), content, json.dumps(metadata)])
        return id

    return table, add


def test_spring_ai_rows_keep_their_order_roles_and_metadata(memory, sql, other, spring):
    table, add = spring
    said = [f"Note {number}" for number in range(250)]
    for number, text in enumerate(said):
        add(text, {"conversationId": "c", "messageType": ("USER", "ASSISTANT")[number % 2], "model": "m"})
    add("A page of the manual", {"source": "manual.pdf"})
    broken = add("Lost", ["no object"])
    before, calls = sql(f"SELECT xmin::text, content FROM {table}"), []

    first = import_table(memory, other[1], "vector_store", wait=False, progress=lambda *call: calls.append(call))
    second = import_table(memory, None, table, wait=False)

    question, answer, *_ = memory.get("c")
    assert texts(memory, "c") == said
    assert (question.type, answer.type, answer.additional_kwargs["metadata"]) == ("human", "ai", {"model": "m"})
    assert first.skipped == {"document without a conversation id": 1, "broken record": 1}
    assert first.broken == [f"vector_store, row with id {broken}: metadata must be a JSON object."]
    assert (first.added, second.added, calls[-1]) == (250, 0, (252, 252))
    assert sql(f"SELECT xmin::text, content FROM {table}") == before


def test_a_read_only_connection_is_enough_and_a_conversation_id_takes_plain_documents(memory, database_url, spring):
    table, add = spring
    add("A page of the manual", None)
    url = make_conninfo(database_url, options="-c default_transaction_read_only=on")

    import_table(memory, url, table, conversation_id="manual")

    assert (texts(memory, "manual"), memory.pending_vectors()) == (["A page of the manual"], 0)


def test_one_collection_of_a_pgvector_store_is_imported(memory, other):
    engine = sqlalchemy.create_engine("postgresql+psycopg://", creator=lambda: psycopg.connect(other[1]))
    metadata = {"conversationId": "c", "userId": "ann", "type": "assistant", "timestamp": "2024-03-01T09:00:00+00:00"}
    for collection in ("chat", "other"):
        store = PGVector(LocalEmbeddings(), connection=engine, collection_name=collection)
        store.add_texts([f"Said in {collection}"], [metadata], ids=[collection])
    engine.dispose()

    import_table(memory, other[1], "langchain_pg_embedding", collection="chat", wait=False)

    assert memory.get("c", user_id="ann") == [
        AIMessage("Said in chat", id="chat", additional_kwargs={"timestamp": metadata["timestamp"]})
    ]
    with pytest.raises(InvalidInputError, match="no rows in the collection"):
        import_table(memory, other[1], "langchain_pg_embedding", collection="o'ther %s")


def test_a_chat_history_keeps_its_sessions_and_dates_though_ids_repeat(memory, other):
    session = str(uuid4())
    said = [HumanMessage("Hi"), AIMessage("Hello", id="cached"), HumanMessage("Hi"), AIMessage("Again", id="cached")]
    with psycopg.connect(other[1]) as connection:
        PostgresChatMessageHistory.create_tables(connection, "ChatHistory")
        history = PostgresChatMessageHistory("ChatHistory", session, sync_connection=connection)
        history.add_messages([SystemMessage("Be brief"), *said])
        connection.execute("""UPDATE "ChatHistory" SET created_at = '2024-03-01 09:00Z'""")

    first, second = (import_table(memory, other[1], "ChatHistory", user_id="ann", wait=False) for _ in range(2))

    assert texts(memory, session, "ann") == ["Hi", "Hello", "Hi", "Again"]
    assert memory.conversations("ann")[0].updated_at.timestamp() == 1_709_283_600
    assert (first.skipped, second.added) == ({"system message": 1}, 0)


@pytest.mark.parametrize(("table", "fault"), [("orders", "hasn't the columns"), ("orders; --", "has no table")])
def test_a_table_that_is_missing_or_of_another_kind_is_refused(memory, sql, other, table, fault):
    sql(f"CREATE TABLE {other[0]}.orders (id integer)")
    with pytest.raises(InvalidInputError, match=fault):
        import_table(memory, other[1], table)


def test_a_pgvectorstore_gives_its_metadata_columns_too(memory, other):
    connect = partial(psycopg.AsyncConnection.connect, other[1])
    engine = create_async_engine("postgresql+psycopg://", async_creator=connect, poolclass=sqlalchemy.NullPool)

    async def fill():
        database = PGEngine.from_engine(engine)
        columns = [Column("session_id", "text")]
        await database.ainit_vectorstore_table("notes", 384, schema_name=other[0], metadata_columns=columns)
        store = await PGVectorStore.create(
            database, LocalEmbeddings(), "notes", schema_name=other[0], metadata_columns=["session_id"]
        )
        await store.aadd_texts(["Hello"], [{"session_id": "c", "role": "assistant", "mood": "glad"}])

    asyncio.run(fill())
    import_table(memory, other[1], "notes", wait=False)

    [message] = memory.get("c")
    assert (message.type, message.content, message.additional_kwargs["metadata"]) == ("ai", "Hello", {"mood": "glad"})
