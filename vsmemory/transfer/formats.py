"""Recognise each record of a file by its shape."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from vsmemory.errors import InvalidInputError
from vsmemory.indexing.indexer import Progress
from vsmemory.transfer.apps import read_chatgpt, read_claude
from vsmemory.transfer.chats import LIST_KEYS, ROLE_KEYS, Log, digest, read_chat
from vsmemory.transfer.entries import Broken, Entry
from vsmemory.transfer.files import read_records
from vsmemory.transfer.native import Export, is_header


def read_file(path: Path, conversation_id: Any, progress: Progress | None) -> Iterator[tuple[str, Entry]]:
    """Yield a file's entries with their positions. Messages outside any conversation go in `conversation_id`."""
    log = Log(cache(lambda: _name_after_content(path) if conversation_id is None else conversation_id))
    export, position = None, path.name
    for position, record in read_records(path, progress):
        if is_header(record):
            _check_whole(export, position)
            export = Export(record)
            continue
        try:
            entries = list(_read(record, export, log))
        except InvalidInputError as error:
            entries = [Broken(str(error))]
        yield from ((position, entry) for entry in entries)
    _check_whole(export, position)


def _read(record: Any, export: Export | None, log: Log) -> Iterator[Entry]:
    if isinstance(record, Broken):
        yield record
    elif isinstance(record, list):
        yield from read_chat({"messages": record})
    elif not isinstance(record, dict):
        yield Broken("A record must be an object or a list of messages.")
    elif export and not export.ended:
        yield from export.read(record)
    elif "mapping" in record:
        yield from read_chatgpt(record)
    elif "chat_messages" in record:
        yield from read_claude(record)
    elif record.keys() & LIST_KEYS and "role" not in record:
        yield from read_chat(record)
    elif record.keys() & ROLE_KEYS:
        yield log.read(record)
    else:
        yield Broken("It is no conversation or message of ChatGPT, Claude, OpenAI, ShareGPT or vsmemory.")


def _name_after_content(path: Path) -> str:
    name = ""
    for _, record in read_records(path):
        if not isinstance(record, Broken):
            name = digest(name, record)
    return name


def _check_whole(export: Export | None, position: str) -> None:
    if export and not export.ended:
        raise InvalidInputError(f"{position}: The export is cut off here. Import a complete copy to add the rest.")
