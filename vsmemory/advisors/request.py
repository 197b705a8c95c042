"""One chat call, as advisors see it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, Self
from uuid import uuid4

from langchain_core.documents import Document
from langchain_core.messages import BaseMessage, convert_to_openai_messages

from vsmemory.advisors.prompt import last_user_message, render
from vsmemory.errors import InvalidInputError
from vsmemory.messages import Message, Messages, convert, parse_metadata, role_of, text_of
from vsmemory.scope import Id, hashed, parse_id
from vsmemory.text.quoting import Block, Item, quoting

if TYPE_CHECKING:
    from vsmemory.retrieval.results import SearchResult

FIELDS = ("conversation_id", "user_id", "turn_id", "user_text", "recall", "save", "metadata")


@dataclass
class Report:
    """What the advisors did in one turn."""

    recalled: list["SearchResult"] = field(default_factory=list)  # best first
    documents: list[Document] = field(default_factory=list)  # from a knowledge base
    saved: list[str] = field(default_factory=list)  # ids now in the database
    queued: list[str] = field(default_factory=list)  # ids in the outbox
    lost: bool = False  # something of the turn could be kept nowhere
    cause: str | None = None  # of the first fallback

    @property
    def degraded(self) -> bool:
        return self.cause is not None

    def to_dict(self) -> dict[str, Any]:
        recalled = [
            {
                **result.document.metadata,
                "id": result.document.id,
                "content": result.passage,
                "score": result.score,
                "similarity": result.similarity,
            }
            for result in self.recalled
        ]
        documents = [document.id for document in self.documents]
        return vars(self) | {"recalled": recalled, "documents": documents, "degraded": self.degraded}


class ChatRequest:
    """The caller's messages stay apart from what advisors add, so nothing injected is searched for or stored."""

    def __init__(
        self,
        messages: Messages,
        conversation_id: Id | None = None,
        user_id: Id | None = None,
        *,
        turn_id: Id | None = None,
        user_text: str | None = None,
        recall: bool = True,
        save: bool = True,
        metadata: Mapping[str, Any] | None = None,
    ) -> None:
        if not isinstance(user_text, str | None):
            raise InvalidInputError("user_text must be text.")
        self.original = convert(messages)
        self.conversation_id = conversation_id
        self.user_id = user_id
        self.recall = recall
        self.save = save
        self.metadata = parse_metadata(metadata)

        at = last_user_message(self.original)
        self.user_message = None if at is None else self.original[at]
        self.user_text = user_text if user_text is not None else text_of(self.user_message) if self.user_message else ""
        self.wants_history = not any(role_of(message) == "assistant" for message in self.original[:at])
        self.given_turn_id = None if turn_id is None else parse_id("turn_id", turn_id)
        self._begin()

    @classmethod
    def from_config(cls, messages: Messages, configurable: Mapping[str, Any]) -> Self:
        """Take the fields from a Runnable's `configurable`."""
        ids = (configurable.get(key) for key in ("conversation_id", "thread_id", "session_id"))
        given = {key: configurable[key] for key in FIELDS[1:] if configurable.get(key) is not None}
        request = cls(messages, next((id for id in ids if id is not None), None), **given)
        if "|tools:" in f"|{configurable.get('checkpoint_ns', '')}":
            # Inside an agent's tool the ids are inherited, but it is the agent that speaks, not the user.
            request.save = request.wants_history = False
        return request

    @property
    def messages(self) -> list[BaseMessage]:
        """The prompt: the caller's messages with the advisors' history and context, nothing twice."""
        return render(self.original, self.history or [], self.blocks.values())

    def to_openai(self) -> list[Any]:
        """Return the prompt as plain dicts."""
        return convert_to_openai_messages(self.messages)

    def add_context(self, name: str, text: str) -> None:
        """Put a text before the user's message, escaped, in a block with this name."""
        self.blocks[name] = Block(quoting(name, "From the application."), [Item("", text)])

    def message_id(self, role: str) -> str:
        return str(hashed(self.turn_id, role))

    def reopen(self) -> None:
        """Start a new turn if this request has already been through one."""
        if self.finished:
            self._begin()

    def _begin(self) -> None:
        self.turn_id = self.given_turn_id or str(uuid4())
        self.begun_at = datetime.now(UTC)
        self.history: list[Message] | None = None  # None until an advisor supplies it
        self.blocks: dict[str, Block] = {}
        self.report = Report()
        self.incomplete = False  # the caller abandoned the reply's stream
        self.finished = False
        self.stored_in: set[object] = set()
