"""Import a file or another library's table."""

from os import PathLike
from pathlib import Path

from vsmemory.errors import InvalidInputError
from vsmemory.indexing.indexer import Progress
from vsmemory.memory.vector import VectorStoreRetrieverMemory
from vsmemory.scope import Id
from vsmemory.settings import Settings
from vsmemory.storage.faults import parse_url
from vsmemory.storage.foreign import open_table
from vsmemory.transfer.formats import read_file
from vsmemory.transfer.loading import Loader
from vsmemory.transfer.report import BROKEN, ImportReport
from vsmemory.transfer.tables import read_table


def import_file(
    memory: VectorStoreRetrieverMemory,
    path: str | PathLike[str],
    *,
    user_id: Id | None = None,
    conversation_id: Id | None = None,
    wait: bool = True,
    progress: Progress | None = None,
) -> ImportReport:
    """Store the messages of a ChatGPT, Claude, OpenAI-style, ShareGPT or vsmemory file. Run it again to resume.

    `progress` gets bytes read and in all; then, with `wait`, passages embedded and in all.
    """
    report = Loader(memory, user_id, conversation_id).load(read_file(Path(path), conversation_id, progress))
    return _finish(memory, report, wait, progress)


def import_table(
    memory: VectorStoreRetrieverMemory,
    database_url: str | None,
    table: str,
    *,
    collection: str | None = None,
    user_id: Id | None = None,
    conversation_id: Id | None = None,
    wait: bool = True,
    progress: Progress | None = None,
) -> ImportReport:
    """Copy the messages of a Spring AI or langchain-postgres table. With no URL, it is in the memory's database.

    `progress` gets rows read and in all; then, with `wait`, passages embedded and in all.
    """
    loader = Loader(memory, user_id, conversation_id)
    url = Settings(database_url=database_url).database_url if database_url else None
    address = parse_url(url.get_secret_value()) if url else memory.runtime().database.address()
    with open_table(address, table, collection, memory.settings.database_timeout) as found:
        if collection is not None and not found.count:
            raise InvalidInputError(f"{table} has no rows in the collection {collection}. Check its name.")
        report = loader.load(read_table(table, found, conversation_id, progress))
    return _finish(memory, report, wait, progress)


def _finish(
    memory: VectorStoreRetrieverMemory, report: ImportReport, wait: bool, progress: Progress | None
) -> ImportReport:
    if report.broken and not (report.added or report.unchanged):
        others = report.skipped[BROKEN] - 1
        raise InvalidInputError(
            f"Nothing was imported. {report.broken[0]}" + (f" Other broken records: {others:,}." if others else "")
        )
    if wait:
        memory.flush(progress=progress)
    return report
