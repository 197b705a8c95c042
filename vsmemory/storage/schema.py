"""Bring a store's tables up to this release."""

from importlib.resources import files

import psycopg
from psycopg import sql

from vsmemory.errors import SettingsError
from vsmemory.storage.pool import LONG_WORK, Connection

SCHEMA_LOCK = 0x76736D656D  # "vsmem"
_OLDEST_PGVECTOR = (0, 7)


def migrate(connection: Connection, schema: str) -> None:
    paths = sorted((files("vsmemory.storage") / "migrations").iterdir(), key=lambda path: path.name)
    if _version(connection, schema, newest=len(paths)) == len(paths):
        return
    if connection.info.parameter_status("server_encoding") != "UTF8":
        raise SettingsError("The database's encoding must be UTF8. Create one with ENCODING 'UTF8'.")
    connection.patience = LONG_WORK
    with connection.transaction():
        connection.execute("SELECT pg_advisory_xact_lock(%s)", [SCHEMA_LOCK])
        names = {"schema": sql.Identifier(schema), "pgvector": sql.Identifier(_install_pgvector(connection))}
        applied = _version(connection, schema, newest=len(paths))
        if not applied:
            # IF NOT EXISTS would need the right to create schemas, even where an administrator made this one.
            if not connection.execute("SELECT 1 FROM pg_namespace WHERE nspname = %s", [schema]).fetchone():
                connection.execute(sql.SQL("CREATE SCHEMA {schema}").format(**names))
            connection.execute(
                sql.SQL("CREATE TABLE {schema}.migrations (version integer PRIMARY KEY)").format(**names)
            )
        for version, path in enumerate(paths[applied:], start=applied + 1):
            connection.execute(sql.SQL(path.read_text()).format(**names))
            connection.execute(sql.SQL("INSERT INTO {schema}.migrations VALUES (%s)").format(**names), [version])


def _version(connection: Connection, schema: str, newest: int) -> int:
    exists = "SELECT 1 FROM pg_tables WHERE schemaname = %s AND tablename = 'migrations'"
    if not connection.execute(exists, [schema]).fetchone():
        return 0
    query = sql.SQL("SELECT coalesce(max(version), 0) FROM {}.migrations").format(sql.Identifier(schema))
    [(version,)] = connection.execute(query).fetchall()
    if version > newest:
        raise SettingsError(
            f"The store has format {version}, from a newer release of vsmemory; this one knows up to {newest}. "
            "Upgrade vsmemory. The store is untouched."
        )
    return int(version)


def _install_pgvector(connection: Connection) -> str:
    """Return the schema that pgvector is in."""
    query = """SELECT nspname, extversion FROM pg_extension JOIN pg_namespace n ON n.oid = extnamespace
               WHERE extname = 'vector'"""
    if not connection.execute(query).fetchone():
        try:
            connection.execute("CREATE EXTENSION vector")
        except (psycopg.ProgrammingError, psycopg.NotSupportedError, psycopg.errors.UndefinedFile) as error:
            raise SettingsError(
                f"pgvector isn't installed in this database ({error.diag.message_primary}). "
                "Ask its administrator to run: CREATE EXTENSION vector;"
            ) from None
    [(schema, version)] = connection.execute(query).fetchall()
    if tuple(map(int, version.split(".")[:2])) < _OLDEST_PGVECTOR:
        raise SettingsError(
            f"pgvector {version} is too old; 0.7 or later is needed. "
            "Ask the administrator to upgrade it and run: ALTER EXTENSION vector UPDATE;"
        )
    return str(schema)
