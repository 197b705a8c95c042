"""Tests run on a real PostgreSQL and the real default model. Only chat models are scripted."""

import os
import uuid

import psycopg
import pytest
from hypothesis import settings
from psycopg.conninfo import make_conninfo

from vsmemory import VectorStoreRetrieverMemory
from vsmemory.storage.schema import SCHEMA_LOCK

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")

GIVEN_URL = os.environ.get("VSMEMORY_TEST_DATABASE_URL")
ON_CITUS = bool(os.environ.get("VSMEMORY_TEST_CITUS"))

for variable in [name for name in os.environ if name.startswith("VSMEMORY_") and name != "VSMEMORY_CACHE_DIR"]:
    if not variable.startswith("VSMEMORY_TEST_"):
        del os.environ[variable]


@pytest.fixture(scope="session")
def database_url(tmp_path_factory):
    """The server in VSMEMORY_TEST_DATABASE_URL, or else an embedded one, as a libpq connection string."""
    if GIVEN_URL:
        yield GIVEN_URL
        return
    with VectorStoreRetrieverMemory(data_dir=tmp_path_factory.mktemp("server")) as host:
        host.migrate()
        yield make_conninfo(**host.runtime().database.address())


@pytest.fixture
def sql(database_url):
    """Run a statement behind the product's back, and return its rows."""
    with psycopg.connect(database_url, autocommit=True) as connection:

        def run(statement, values=None):
            cursor = connection.execute(statement, values)
            return cursor.fetchall() if cursor.description else None

        yield run


@pytest.fixture
def schema(sql):
    """The name of a store that is this test's alone."""
    name = f"test_{uuid.uuid4().hex}"
    yield name
    sql(f"SELECT pg_advisory_xact_lock({SCHEMA_LOCK}); DROP SCHEMA IF EXISTS {name} CASCADE")


@pytest.fixture
def make_memory(database_url, schema, tmp_path):
    """Open the test's own store, as often as needed and with any settings."""
    opened = []

    def make(url=database_url, embeddings=None, **settings):
        defaults = {"schema_name": schema, "data_dir": tmp_path / "data"}
        opened.append(VectorStoreRetrieverMemory(url, embeddings, **defaults | settings))
        return opened[-1]

    if ON_CITUS:
        make(background_indexing=False).distribute()
    yield make
    for memory in opened:
        memory.close()


@pytest.fixture
def memory(make_memory):
    return make_memory()


@pytest.fixture
def environment(database_url, schema, tmp_path):
    """Variables that point another process at the test's own store."""
    own = {"DATABASE_URL": database_url, "SCHEMA_NAME": schema, "DATA_DIR": str(tmp_path / "data")}
    return os.environ | {f"VSMEMORY_{name}": value for name, value in own.items()}
