import pytest

from tests.faults.turns import FACT, turn
from vsmemory import SettingsError


def test_a_store_from_a_newer_release_is_refused_and_left_untouched(make_memory, sql, schema):
    with make_memory(background_indexing=False) as older:
        older.add("c1", FACT, user_id="ann")
    sql(f"INSERT INTO {schema}.migrations VALUES (999)")

    def contents():
        return [sql(f"TABLE {schema}.{table}") for table in ("migrations", "owners", "messages", "passages", "models")]

    before, memory = contents(), make_memory()
    for use in (
        memory.warm_up,
        lambda: memory.add("c1", "hi"),
        lambda: memory.forget("ann"),
        lambda: turn(memory, "hi"),
    ):
        with pytest.raises(SettingsError, match=r"newer release.*Upgrade vsmemory"):
            use()
    assert contents() == before
