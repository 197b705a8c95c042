"""Commands that import and export."""

import io
import re
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Option

from vsmemory.cli.options import Conversation, Json, Store, User, with_store
from vsmemory.cli.terminal import count, progress_bar, say, say_json, tell

if TYPE_CHECKING:
    from vsmemory.transfer import ImportReport

_DATABASE = re.compile(r"://|\b(host|dbname|password)=")


@with_store
def import_(
    store: Store,
    source: Annotated[
        str | None, Argument(metavar="FILE", help="A file, zip or folder; with --table, a database's URL.")
    ] = None,
    user: User = None,
    conversation: Conversation = None,
    table: Annotated[str | None, Option(help="Read this table; with no URL, from the store's database.")] = None,
    collection: Annotated[str | None, Option(help="Only this collection of a PGVector table.")] = None,
    wait: Annotated[bool, Option(help="Wait until everything is searchable by meaning.")] = True,
    as_json: Json = False,
) -> None:
    """Import chats from ChatGPT, Claude, OpenAI-style or ShareGPT files, an export, or a database table."""
    from vsmemory import transfer

    if table is not None:
        run = partial(transfer.import_table, database_url=source, table=table, collection=collection)
    elif source is None or collection is not None or (_DATABASE.search(source) and not Path(source).exists()):
        raise BadParameter("give a file, or a database's URL and --table")
    else:
        run = partial(transfer.import_file, path=source)
    with store.open(create=table is None or source is not None) as memory:
        with progress_bar("Importing") as progress:
            report = run(memory, user_id=user, conversation_id=conversation, wait=False, progress=progress)
        say_json(vars(report)) if as_json else _say_report(report)
        if wait:
            with progress_bar("Indexing") as progress:
                memory.flush(progress=progress)
        elif report.added:
            tell("They are searchable by keywords now, and by meaning after `vsmemory reindex`.")


@with_store
def export(
    store: Store,
    user: User = None,
    conversation: Conversation = None,
    output: Annotated[Path, Option("--output", "-o", help="The file to write; - is standard output.")] = Path("-"),
) -> None:
    """Export a conversation, a user or the whole namespace as JSON Lines."""
    from vsmemory import transfer

    to_file = output != Path("-")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    with store.open() as memory, progress_bar("Exporting", shown=to_file or not sys.stdout.isatty()) as progress:
        file = output if to_file else sys.stdout
        written = transfer.export(memory, file, user_id=user, conversation_id=conversation, progress=progress)
    tell(f"Exported {count(written)}.")


def _say_report(report: "ImportReport") -> None:
    say(f"Added {count(report.added)}; {report.unchanged:,} unchanged, {report.skipped.total():,} skipped.")
    for reason, number in report.skipped.most_common():
        say(f"{number:>8,}  {reason}")
    for fault in report.broken:
        tell(f"Skipped {fault}")
