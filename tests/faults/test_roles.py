"""A role that is no superuser, and settings that the server refuses."""

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

from tests.faults.turns import FACT, QUESTION, recalled, turn
from vsmemory import SettingsError, VectorStoreRetrieverMemory


@pytest.fixture
def role(sql, schema):
    sql(f"CREATE ROLE {schema} LOGIN PASSWORD 'role-secret'")
    yield schema
    sql(f"DROP ROLE {schema}")


@pytest.fixture
def administrator(role, empty_database):
    with psycopg.connect(empty_database, autocommit=True) as connection:
        yield connection


@pytest.fixture
def ordinary(role, empty_database, tmp_path):
    url = make_conninfo(empty_database, user=role, password="role-secret")
    with VectorStoreRetrieverMemory(url, data_dir=tmp_path) as memory:
        yield memory


@pytest.mark.parametrize("grant", ["GRANT CREATE ON DATABASE {0} TO {0}", "CREATE SCHEMA vsmemory AUTHORIZATION {0}"])
def test_an_ordinary_role_works_with_pgvector_outside_its_search_path(administrator, role, ordinary, grant):
    administrator.execute('CREATE SCHEMA "Add ons"; CREATE EXTENSION vector SCHEMA "Add ons"')
    administrator.execute(f'GRANT USAGE ON SCHEMA "Add ons" TO {role}; {grant.format(role)}')
    turn(ordinary, FACT)
    ordinary.flush()
    assert FACT in recalled(turn(ordinary, QUESTION, "c2", mode="semantic", strict=True))
    assert ordinary.forget("ann") == 4


def test_without_pgvector_the_error_gives_the_statement_and_running_it_is_enough(administrator, role, ordinary):
    administrator.execute(f"GRANT CREATE ON DATABASE {role} TO {role}")
    for use in (ordinary.warm_up, lambda: turn(ordinary, FACT)):
        with pytest.raises(SettingsError, match="CREATE EXTENSION vector;"):
            use()
    administrator.execute("CREATE EXTENSION vector")
    assert turn(ordinary, FACT)["saved"]


def test_a_role_that_may_not_create_the_schema_is_told_so(administrator, ordinary):
    administrator.execute("CREATE EXTENSION vector")
    with pytest.raises(SettingsError, match="lacks a privilege"):
        ordinary.warm_up()


@pytest.mark.parametrize("wrong", [{"user": "no_such_role", "password": "hunter2"}, {"dbname": "no_such_database"}])
def test_a_wrong_role_or_database_is_an_error_not_a_fallback(make_memory, database_url, wrong):
    memory = make_memory(make_conninfo(database_url, **wrong))
    for use in (memory.warm_up, lambda: turn(memory, FACT)):
        with pytest.raises(SettingsError, match="check database_url") as raised:
            use()
        assert "hunter2" not in str(raised.value)
