"""The lines of vsmemory's own export, written and read. See docs/import-export.md."""

from collections.abc import Iterator
from typing import Any

from vsmemory.errors import InvalidInputError
from vsmemory.messages import Message
from vsmemory.nodes import Link, Node
from vsmemory.scope import Scope
from vsmemory.storage.messages import Summary
from vsmemory.transfer.chats import read_message
from vsmemory.transfer.entries import Entry, Fields, Linked, Origin, Summarised, expect

VERSION = 1
HEADER = {"format": "vsmemory", "version": VERSION}
END = {"type": "end"}


def conversation_line(scope: Scope, title: str | None) -> Fields:
    return _line("conversation", scope, title=title)


def message_line(scope: Scope, message: Message) -> Fields:
    document = message.to_document(scope.user_id)
    return _line("message", scope, **vars(message) | {"timestamp": document.metadata["timestamp"]})


def summary_line(scope: Scope, summary: Summary) -> Fields:
    return _line("summary", scope, content=summary.text, through=summary.through)


def link_line(scope: Scope, link: Link) -> Fields:
    return _line("link", scope, source=_end(link.source), relation=link.relation, target=_end(link.target))


def is_header(record: Any) -> bool:
    return isinstance(record, dict) and record.get("format") == HEADER["format"]


class Export:
    """Reads the lines that follow a header."""

    def __init__(self, header: Fields) -> None:
        version = header.get("version")
        if type(version) is not int or version < 1:
            raise InvalidInputError("This export's first line has no valid version. Export it again.")
        if version > VERSION:
            raise InvalidInputError(
                f"This export has version {version}, from a newer release of vsmemory; this one reads up to "
                f"{VERSION}. Upgrade vsmemory."
            )
        self.ended = False
        self._titled = Origin()

    def read(self, line: Fields) -> Iterator[Entry]:
        origin = Origin(line.get("user_id"), line.get("conversation_id"))
        match line.get("type"):
            case "conversation":
                self._titled = origin._replace(title=line.get("title"))
            case "message":
                yield read_message(self._titled if self._titled[:2] == origin[:2] else origin, line)
            case "summary":
                yield Summarised(origin, expect(line, "content", str), expect(line, "through", str))
            case "link":
                source, target = (_node_id(expect(line, end, dict)) for end in ("source", "target"))
                yield Linked(origin, Link(source, expect(line, "relation", str), target))
            case "end":
                self.ended = True
            case _:
                raise InvalidInputError('"type" must be conversation, message, summary, link or end.')


def _line(kind: str, scope: Scope, /, **fields: Any) -> Fields:
    return {"type": kind, "user_id": scope.user_id, "conversation_id": scope.conversation_id} | fields


def _end(node_id: str) -> Fields:
    node = Node.parse(node_id)
    return {"conversation_id": node.conversation_id, "message_id": node.message_id or None}


def _node_id(end: Fields) -> str:
    message = None if end.get("message_id") is None else expect(end, "message_id", str)
    return Node.of(expect(end, "conversation_id", str), message).id
