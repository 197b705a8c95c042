"""Read another library's table, changing nothing."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import psycopg
from psycopg import sql
from psycopg.rows import dict_row

from vsmemory.errors import InvalidInputError
from vsmemory.storage.faults import translate
from vsmemory.storage.pool import LONG_WORK, Connection

_FIND = """
    SELECT nspname::text, relname::text, array_agg(attname::text ORDER BY attnum)
    FROM pg_class c
    JOIN pg_namespace n ON n.oid = relnamespace
    JOIN pg_attribute a ON attrelid = c.oid AND attnum > 0 AND NOT attisdropped
    JOIN pg_type t ON t.oid = atttypid AND typname NOT IN ('vector', 'halfvec', 'sparsevec', 'tsvector')
    WHERE relkind IN ('r', 'p', 'm')
      AND (relname = %(name)s AND pg_table_is_visible(c.oid) OR nspname || '.' || relname = %(name)s)
    GROUP BY nspname, relname
"""
_IN_COLLECTION = "collection_id IN (SELECT uuid FROM {}.langchain_pg_collection WHERE name = {})"


@dataclass(frozen=True)
class Table:
    columns: list[str]  # all but the vectors
    count: int
    rows: Iterator[dict[str, Any]]


@contextmanager
def open_table(address: Mapping[str, str], name: str, collection: str | None, timeout: float) -> Iterator[Table]:
    """Yield a table's rows in the order they were written, from one snapshot and a page at a time."""
    parameters: dict[str, Any] = {"connect_timeout": math.ceil(timeout), **address, "client_encoding": "UTF8"}
    try:
        with Connection.connect(prepare_threshold=None, **parameters) as connection:
            connection.patience = LONG_WORK
            connection.read_only = True
            connection.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
            columns, source = _find(connection, name, collection)
            [(count,)] = connection.execute(sql.SQL("SELECT count(*) FROM {}").format(source))
            # A chat history numbers its rows. A vector store's ids are random, which leaves the order on disk.
            order = sql.Identifier("id" if {"id", "message"} <= set(columns) else "ctid")
            wanted = sql.SQL(", ").join(map(sql.Identifier, columns))
            with connection.cursor("vsmemory_import", row_factory=dict_row) as cursor:
                cursor.execute(sql.SQL("SELECT {} FROM {} ORDER BY {}").format(wanted, source, order))
                yield Table(columns, count, iter(cursor))
    except psycopg.Error as error:
        raise translate(error) from None


def _find(connection: Connection, name: str, collection: str | None) -> tuple[list[str], sql.Composable]:
    found = connection.execute(_FIND, {"name": name}).fetchone()
    if found is None:
        raise InvalidInputError(f"That database has no table {name}. Name one in another schema as schema.table.")
    schema, table, columns = found
    source = sql.Identifier(schema, table)
    if collection is None:
        return columns, source
    if "collection_id" not in columns:
        raise InvalidInputError(f"{name} has no collections; PGVector's table langchain_pg_embedding does.")
    condition = sql.SQL(_IN_COLLECTION).format(sql.Identifier(schema), collection)
    return columns, sql.SQL("{} WHERE {}").format(source, condition)
