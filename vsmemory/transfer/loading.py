"""Check entries and store them, a batch at a time."""

import json
from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from vsmemory import limits
from vsmemory.errors import InvalidInputError, RetrievalError
from vsmemory.memory.vector import VectorStoreRetrieverMemory
from vsmemory.messages import Message, Write, parse_messages
from vsmemory.nodes import Link, Node
from vsmemory.scope import Id, Scope, hashed, parse_id
from vsmemory.storage.messages import Summary
from vsmemory.text.cleaning import clean
from vsmemory.transfer.entries import Broken, Entry, Linked, Origin, Said, Skipped, Summarised
from vsmemory.transfer.report import ImportReport

_BATCH_MESSAGES = 200
_BATCH_CHARACTERS = 500_000


class Loader:
    """A `user_id` or `conversation_id` takes the place of the source's own."""

    def __init__(self, memory: VectorStoreRetrieverMemory, user_id: Id | None, conversation_id: Id | None) -> None:
        self._memory = memory
        self._user = None if user_id is None else parse_id("user_id", user_id)
        self._conversation = None if conversation_id is None else parse_id("conversation_id", conversation_id)
        self._begun = datetime.now(UTC)  # of every write, so that a deletion during the import wins
        self._report = ImportReport()
        self._first_source: Scope | None = None
        self._batch: defaultdict[tuple[Scope, str | None], list[Message]] = defaultdict(list)
        self._messages = self._characters = 0

    def load(self, entries: Iterable[tuple[str, Entry]]) -> ImportReport:
        try:
            for position, entry in entries:
                try:
                    self._take(entry)
                except (InvalidInputError, RetrievalError) as error:
                    place = getattr(entry, "place", None)
                    self._report.note_broken(f"{position}, message {place}" if place else position, str(error))
                if self._messages >= _BATCH_MESSAGES or self._characters >= _BATCH_CHARACTERS:
                    self._save()
        except InvalidInputError as error:
            self._save()
            stored = self._report.added + self._report.unchanged
            raise InvalidInputError(f"{error} Messages stored so far: {stored:,}.") if stored else error from None
        self._save()
        return self._report

    def _take(self, entry: Entry) -> None:
        match entry:
            case Said():
                self._take_message(entry)
            case Summarised():
                self._take_summary(entry)
            case Linked():
                self._take_link(entry)
            case Skipped(reason):
                self._report.skipped[reason] += 1
            case Broken(fault):
                raise InvalidInputError(fault)

    def _take_message(self, said: Said) -> None:
        source, scope = self._scopes(said.origin)
        fields = {
            "role": said.role,
            "content": said.content,
            "id": self._message_id(source, scope, parse_id("A message's id", _whole(said.id))),
            "name": said.name,
            "timestamp": said.timestamp,
            "tags": said.tags,
            "metadata": _with_floats(said.metadata),
        }
        parsed = parse_messages(scope, fields, self._begun, self._memory.settings.time_zone)
        if not parsed:
            self._report.skipped["no text"] += 1
            return
        title = said.origin.title if source.conversation_id == scope.conversation_id else None
        self._batch[scope, clean(str(title)) if title else None] += parsed
        self._messages += 1
        self._characters += len(parsed[0].content)

    def _take_summary(self, summary: Summarised) -> None:
        source, scope = self._scopes(summary.origin)
        if source.conversation_id != scope.conversation_id:
            self._report.skipped["summary of another conversation"] += 1
            return
        limits.check_length("A summary", summary.text, limits.MESSAGE_CHARACTERS)
        through = self._message_id(source, scope, parse_id("through", summary.through))
        self._save()
        runtime = self._memory.runtime()
        if runtime.messages.summary(scope) is None and not runtime.writer.save_summary(  # a stored one may be newer
            scope, Summary(clean(summary.text), through), None
        ):
            raise InvalidInputError("The summary's last message is missing.")

    def _take_link(self, linked: Linked) -> None:
        ends = []
        for node in map(Node.parse, (linked.link.source, linked.link.target)):
            source, scope = self._scopes(linked.origin._replace(conversation_id=node.conversation_id))
            id = node.message_id and self._message_id(source, scope, parse_id("message_id", node.message_id))
            ends.append(Node.of(str(scope.conversation_id), id).id)
        self._save()
        self._memory.runtime().links.add(scope, Link(ends[0], parse_id("relation", linked.link.relation), ends[1]))

    def _scopes(self, origin: Origin) -> tuple[Scope, Scope]:
        """Return where an entry comes from and where it goes."""
        source = Scope.of_conversation(self._memory.namespace, _whole(origin.conversation_id), _whole(origin.user_id))
        self._first_source = self._first_source or source
        user, conversation = self._user or source.user_id, self._conversation or source.conversation_id
        return source, Scope(source.namespace, user, conversation)

    def _message_id(self, source: Scope, scope: Scope, id: str) -> str:
        """Keep an id, unless conversations are merged: each of them may have a message 1."""
        assert self._first_source
        merges_users = self._user is not None and source.user_id != self._first_source.user_id
        if merges_users or source.conversation_id != scope.conversation_id:
            return str(hashed(source.user_id, source.conversation_id, id))
        return id

    def _save(self) -> None:
        for (scope, title), messages in self._batch.items():
            changed, dropped = self._memory.runtime().writer.save(Write(scope, messages, self._begun, title))
            self._report.added += changed
            self._report.unchanged += len(messages) - changed - dropped
            if dropped:
                self._report.skipped["deleted during the import"] += dropped
        self._batch.clear()
        self._messages = self._characters = 0


def _whole(id: Any) -> Any:
    """pandas writes the id 12 as 12.0."""
    return int(id) if isinstance(id, float | Decimal) and abs(float(id)) < 2**53 and id == int(id) else id


def _with_floats(metadata: Any) -> Any:
    """ijson reads fractions as decimals, which would be stored as text."""
    try:
        return json.loads(json.dumps(metadata, default=lambda v: float(v) if isinstance(v, Decimal) else str(v)))
    except RecursionError:
        return metadata  # and is refused for its depth
