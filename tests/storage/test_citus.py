"""Sharding. Except for the first, these tests need a Citus coordinator; see docs/architecture.md."""

import re

import psycopg
import pytest

from tests.conftest import ON_CITUS
from tests.scripted import ScriptedModel, config, texts
from vsmemory import SettingsError, VectorStoreRetrieverMemory, VectorStoreRetrieverMemoryAdvisor
from vsmemory.storage.database import Database
from vsmemory.storage.statements import load_statements

needs_citus = pytest.mark.skipif(not ON_CITUS, reason="VSMEMORY_TEST_CITUS is not set")


@pytest.mark.skipif(ON_CITUS, reason="this server has Citus")
def test_distributing_without_citus_says_what_is_missing(memory):
    with pytest.raises(SettingsError, match="CREATE EXTENSION citus"):
        memory.distribute()


@needs_citus
def test_distributing_keeps_the_rows_and_leaves_no_copy_behind(database_url, schema, sql, tmp_path):
    users = [f"user{number}" for number in range(20)]
    with VectorStoreRetrieverMemory(database_url, schema_name=schema, data_dir=tmp_path) as memory:
        for user in users:
            ids = memory.add("c1", [f"My cat is called {user}", "It rains"], user_id=user)
            service = memory.retrieval(user_id=user)
            service.link(*(service.node_id("c1", id) for id in ids), "references")
        memory.flush()
        memory.distribute()
        memory.distribute()

        for user in users:
            assert texts(memory.search("我的猫叫什么？", user_id=user))[0] == f"My cat is called {user}"
            assert len(memory.retrieval(user_id=user).links()) == 1
        assert memory.status().messages == 40
    for table in ("conversations", "messages", "passages", "links"):
        assert sql("SELECT pg_relation_size(%s)", [f"{schema}.{table}"]) == [(0,)]


@needs_citus
def test_every_statement_of_a_turn_goes_to_one_shard(memory, database_url, monkeypatch):
    chat = VectorStoreRetrieverMemoryAdvisor(memory, strict=True, deadline=30).wrap(ScriptedModel())
    chat.invoke("I'm allergic to peanuts", config("c1"))
    memory.flush()

    ran, run_all = {}, Database.run_all
    monkeypatch.setattr(
        Database, "run_all", lambda self, batch, *rest: ran.update(batch) or run_all(self, batch, *rest)
    )
    assert chat.invoke("What am I allergic to?", config("c2")).response_metadata["vsmemory"]["recalled"]

    statements = load_statements(memory.settings.schema_name)
    with psycopg.connect(database_url, autocommit=True) as connection:
        for name in ("state", "changed_passages", "recent", "passages_by_key", "save"):
            plan = str(connection.execute(b"EXPLAIN " + statements[name], ran[name]).fetchall())
            assert re.findall(r"Task Count: (\d+)", plan) == ["1"], name
