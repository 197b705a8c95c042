"""Shard a store by owner across a Citus cluster."""

from importlib.resources import files

from psycopg import sql

from vsmemory.errors import SettingsError
from vsmemory.storage.database import Database
from vsmemory.storage.pool import LONG_WORK
from vsmemory.storage.schema import SCHEMA_LOCK


def distribute(database: Database) -> None:
    with database.connection(LONG_WORK) as connection:
        if not connection.execute("SELECT 1 FROM pg_extension WHERE extname = 'citus'").fetchone():
            raise SettingsError("This database has no Citus. Connect to the coordinator, after CREATE EXTENSION citus;")
        script = sql.SQL((files("vsmemory.storage") / "distribute.sql").read_text())
        connection.execute(
            script.format(schema=sql.Identifier(database.schema), name=database.schema, lock=SCHEMA_LOCK)
        )
