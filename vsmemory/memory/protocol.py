"""What every chat memory can do."""

from typing import Protocol, runtime_checkable

from langchain_core.messages import BaseMessage

from vsmemory.messages import Messages
from vsmemory.scope import Id


@runtime_checkable
class ChatMemory(Protocol):
    def add(self, conversation_id: Id, messages: Messages, *, user_id: Id | None = None) -> list[str]:
        """Store the user's and the assistant's text, durably, and return the ids. A known id is an edit."""
        ...

    def get(self, conversation_id: Id, query: str | None = None, *, user_id: Id | None = None) -> list[BaseMessage]:
        """Return the messages that are relevant to a query, or else all, oldest first."""
        ...

    def clear(self, conversation_id: Id, *, user_id: Id | None = None) -> int:
        """Delete a conversation, and return how many messages it had."""
        ...
