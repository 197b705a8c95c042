import pytest
from psycopg.conninfo import make_conninfo

from benchmarks.relay import Relay


@pytest.fixture
def relay(database_url, make_memory):
    """Closed before the memories are, so that none is left waiting on it."""
    with Relay(database_url) as relay:
        yield relay


@pytest.fixture
def relayed(make_memory, relay):
    """A started memory that reaches the test's store through the relay, and waits long for an answer."""
    memory = make_memory(relay.url, database_timeout=600, background_indexing=False)
    memory.warm_up()
    return memory


@pytest.fixture
def empty_database(database_url, schema, sql):
    """The URL of a new database, without pgvector."""
    sql(f"CREATE DATABASE {schema} TEMPLATE template0")
    yield make_conninfo(database_url, dbname=schema)
    sql(f"DROP DATABASE {schema} WITH (FORCE)")
