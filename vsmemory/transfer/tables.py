"""Read the rows of Spring AI's and langchain-postgres's tables."""

import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from vsmemory.errors import InvalidInputError
from vsmemory.indexing.indexer import Progress
from vsmemory.storage.foreign import Table
from vsmemory.transfer.chats import CONVERSATION_KEYS, ROLE_KEYS, TIME_KEYS, USER_KEYS, digest, read_message
from vsmemory.transfer.entries import Broken, Entry, Fields, Origin, Said, Skipped

_HISTORY_COLUMNS = ("id", "session_id", "message")
_DOCUMENT_COLUMNS = [  # the id, the text and the metadata
    ("id", "content", "metadata"),  # Spring AI
    ("id", "document", "cmetadata"),  # PGVector
    ("uuid", "document", "cmetadata"),  # PGVector, as langchain-community made it
    ("langchain_id", "content", "langchain_metadata"),  # PGVectorStore
]


def read_table(name: str, table: Table, conversation_id: Any, progress: Progress | None) -> Iterator[tuple[str, Entry]]:
    """Yield a table's entries with their positions. Documents outside any conversation go in `conversation_id`."""
    key, read = _recognise(name, set(table.columns), conversation_id)
    for done, row in enumerate(table.rows, start=1):
        try:
            entry = read(row)
        except InvalidInputError as error:
            entry = Broken(str(error))
        yield f"{name}, row with {key} {row[key]}", entry
        if progress:
            progress(done, table.count)


def _recognise(name: str, columns: set[str], conversation_id: Any) -> tuple[str, Callable[[Fields], Entry]]:
    if columns.issuperset(_HISTORY_COLUMNS):
        return "id", _read_history
    for layout in _DOCUMENT_COLUMNS:
        if columns.issuperset(layout):
            return layout[0], partial(_read_document, layout, conversation_id)
    raise InvalidInputError(
        f"{name} hasn't the columns of Spring AI's vector_store, PGVector's langchain_pg_embedding, a "
        "PGVectorStore or a PostgresChatMessageHistory."
    )


def _read_history(row: Fields) -> Entry:
    entry = read_message(Origin(None, row["session_id"]), _object(row, "message"))
    if not isinstance(entry, Said):
        return entry
    # Providers repeat their ids, and every table has a row 1.
    id = digest(str(row["id"]), entry.role, entry.content)
    return replace(entry, id=id, timestamp=entry.timestamp or row.get("created_at"))


def _read_document(layout: tuple[str, str, str], conversation_id: Any, row: Fields) -> Entry:
    id, text, metadata_column = layout
    own_columns = {key: value for key, value in row.items() if key not in (*layout, "collection_id")}
    metadata = {key: value for key, value in (_object(row, metadata_column) | own_columns).items() if value is not None}

    def take(*keys: str, default: Any = None) -> Any:
        key = next((key for key in keys if key in metadata), "")
        return metadata.pop(key, default)

    conversation = take(*CONVERSATION_KEYS, default=conversation_id)
    if conversation is None:
        return Skipped("document without a conversation id")
    origin = Origin(take(*USER_KEYS), conversation)
    fields = {"role": take(*ROLE_KEYS, default="user"), "timestamp": take(*TIME_KEYS), "tags": take("tags")}
    return read_message(origin, fields | {"id": row[id], "content": row[text], "metadata": metadata})


def _object(row: Fields, column: str) -> dict[str, Any]:
    try:
        value = json.loads(row[column]) if isinstance(row[column], str) else row[column] or {}
    except ValueError:
        value = None
    if not isinstance(value, dict):
        raise InvalidInputError(f"{column} must be a JSON object.")
    return value
