"""Work with langchain-postgres's stores."""

from typing import Any

from langchain_core.embeddings import Embeddings
from langchain_postgres import PGEngine, PGVectorStore
from psycopg.conninfo import make_conninfo

from vsmemory.errors import InvalidInputError, SettingsError


def database_url_of(store: Any) -> str:
    """Neither `PGVector` nor `PGVectorStore` has a public way to its engine."""
    engine = getattr(store, "_engine", None) or getattr(store, "_async_engine", None)
    url = getattr(getattr(engine, "_pool", engine), "url", None)
    if url is None:
        raise InvalidInputError("from_vector_store takes a langchain-postgres PGVector or PGVectorStore.")
    parts = {
        "host": url.host,
        "port": url.port,
        "user": url.username,
        "password": url.password,
        "dbname": url.database,
    }
    options = {"sslmode" if key == "ssl" else key: value for key, value in url.query.items()}  # asyncpg's name for it
    if not any(parts.values()) and not options:
        raise InvalidInputError(
            "That store's engine has no URL. Pass database_url and embeddings to the memory instead."
        )
    return make_conninfo("", **(parts | options))


def open_engine(address: dict[str, str]) -> PGEngine:
    connect_args = address | {"prepare_threshold": None}
    return PGEngine.from_connection_string("postgresql+psycopg://", connect_args=connect_args, pool_pre_ping=True)


def open_table(engine: PGEngine, embeddings: Embeddings, schema: str, table: str, columns: list[str]) -> PGVectorStore:
    try:
        return PGVectorStore.create_sync(engine, embeddings, table, schema, metadata_columns=columns)
    except ValueError as error:
        raise SettingsError(f"{schema}.{table} is missing, or is no PGVectorStore table. {error}") from None
