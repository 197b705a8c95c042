"""Write a memory's messages, summaries and links as JSON Lines."""

import json
import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from vsmemory.errors import StorageError
from vsmemory.indexing.indexer import Progress
from vsmemory.memory.vector import VectorStoreRetrieverMemory
from vsmemory.scope import Id, Scope
from vsmemory.transfer import native
from vsmemory.transfer.entries import Fields

# JSON allows these as they are, but a terminal may obey them and a reader may break lines at them.
_CONTROLS = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def export(
    memory: VectorStoreRetrieverMemory,
    file: str | os.PathLike[str] | IO[str],
    *,
    user_id: Id | None = None,
    conversation_id: Id | None = None,
    progress: Progress | None = None,
) -> int:
    """Write a conversation, a user or else the whole namespace to a path or text stream; return how many messages.

    `progress` gets messages written and in all.
    """
    if isinstance(file, str | os.PathLike):
        with _private_file(Path(file)) as stream:
            return export(memory, stream, user_id=user_id, conversation_id=conversation_id, progress=progress)
    runtime = memory.runtime()
    everything = user_id is None and conversation_id is None
    scope = None if everything else Scope.of(memory.namespace, conversation_id, user_id)
    runtime.database.start()
    while runtime.writer.deliver():
        pass
    done, total = 0, _count(memory, scope) if progress else 0
    for line in _lines(memory, [scope] if scope else memory.owners()):
        file.write(_CONTROLS.sub(lambda match: f"\\u{ord(match[0]):04x}", json.dumps(line, ensure_ascii=False)) + "\n")
        done += line.get("type") == "message"
        if progress:
            progress(done, max(done, total))
    return done


def _lines(memory: VectorStoreRetrieverMemory, scopes: Iterable[Scope]) -> Iterator[Fields]:
    store = memory.runtime().messages
    yield native.HEADER
    for scope in scopes:
        for conversation in reversed(store.conversations(scope)):
            if scope.conversation_id in (None, conversation.conversation_id):
                one = Scope(scope.namespace, scope.user_id, conversation.conversation_id)
                yield native.conversation_line(one, conversation.title)
                yield from (native.message_line(one, message) for message in store.stream(one))
                if summary := store.summary(one):
                    yield native.summary_line(one, summary)
        links = memory.retrieval(conversation_id=scope.conversation_id, user_id=scope.user_id).links()
        yield from (native.link_line(scope, link) for link in links)
    yield native.END


def _count(memory: VectorStoreRetrieverMemory, scope: Scope | None) -> int:
    store = memory.runtime().messages
    if scope is None:
        return store.count(memory.namespace)[2]
    conversations = store.conversations(scope)
    return sum(one.message_count for one in conversations if scope.conversation_id in (None, one.conversation_id))


@contextmanager
def _private_file(path: Path) -> Iterator[IO[str]]:
    """Yield a file that only its user can read, and that takes the path's place once it is whole."""
    try:
        if path.exists() and not path.is_file():  # a device or a pipe must not be replaced
            with path.open("w", encoding="utf-8") as device:
                yield device
            return
        target = path.resolve()
        descriptor, draft = tempfile.mkstemp(".part", ".vsmemory-", target.parent)
        try:
            with open(descriptor, "w", encoding="utf-8", newline="\n") as file:
                yield file
                file.flush()
                os.fsync(descriptor)
            os.replace(draft, target)
        finally:
            Path(draft).unlink(missing_ok=True)
    except OSError as error:
        raise StorageError(f"{path} can't be written: {error.strerror}.") from None
