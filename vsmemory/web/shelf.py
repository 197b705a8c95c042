"""What the page reads from, and does to, the chosen user or conversation."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple
from uuid import uuid4

from langchain_core.messages import BaseMessage

from vsmemory import ChatRequest, Conversation, VectorStoreRetrieverMemory, VectorStoreRetrieverMemoryAdvisor
from vsmemory.errors import InvalidInputError
from vsmemory.web.cards import FAVOURITE, Card, tags_of
from vsmemory.web.place import PAGE_SIZE, Page, Place

_NEIGHBOURS = 3
_SUGGESTIONS = 6
_PATIENCE = 30  # seconds; a person would rather wait than be shown the prompt of a fallback


class Linked(NamedTuple):
    """The other end of a message's link: a message, or else a conversation, or else the user."""

    relation: str
    outgoing: bool
    conversation_id: str | None
    card: Card | None


class Shelf:
    def __init__(self, memory: VectorStoreRetrieverMemory, place: Place) -> None:
        self._memory = memory
        self._place = place
        self._scope = memory.retrieval(user_id=place.user, conversation_id=place.conversation)
        self._owner = memory.retrieval(user_id=place.user) if place.user else self._scope

    @cached_property
    def conversations(self) -> dict[str, Conversation]:
        found = self._memory.conversations(self._place.user) if self._place.user else []
        return {conversation.conversation_id: conversation for conversation in found}

    def search(self, offset: int, size: int = PAGE_SIZE + 1) -> Page[Card]:
        place = self._place
        results = self._memory.search(
            place.q,
            user_id=place.user,
            conversation_id=place.conversation,
            mode=place.mode,
            top_k=size,
            offset=offset,
            explain=True,
        )
        return Page.of(map(Card.of_result, results))

    def suggest(self) -> list[str]:
        return self._scope.suggest(self._place.q, _SUGGESTIONS)

    def latest(self, conversation_id: str) -> Page[Card]:
        offset = self._place.offset
        return Page.of(reversed(self._around(conversation_id, None, before=offset + PAGE_SIZE + 1)), offset)

    def favourites(self) -> Page[Card]:
        documents = self._memory.tagged(FAVOURITE, user_id=self._place.user, conversation_id=self._place.conversation)
        cards = (
            Card.of_document(self._owner.node_id(one.metadata["conversationId"], one.id), one) for one in documents
        )
        return Page.of(cards, self._place.offset)

    def thread(self, node_id: str) -> list[Card]:
        """Return a message among its neighbours, or nothing if it is gone."""
        return self._around(*self._locate(node_id), before=_NEIGHBOURS, after=_NEIGHBOURS)

    def links(self, node_id: str) -> Iterator[Linked]:
        for link in self._owner.links(node_id):
            outgoing = link.source == node_id
            conversation_id, message_id = self._owner.locate(link.target if outgoing else link.source)
            cards = self._around(conversation_id, message_id) if conversation_id and message_id else []
            yield Linked(link.relation, outgoing, conversation_id, next(iter(cards), None))

    def prompt(self) -> ChatRequest:
        """Recall as for a real turn, in the chosen conversation or else in a new one, and store nothing."""
        place = self._place
        request = ChatRequest(place.q, place.conversation or uuid4(), place.user, save=False)
        return VectorStoreRetrieverMemoryAdvisor(self._memory, deadline=_PATIENCE).before(request)

    def set_favourite(self, node_id: str, wanted: bool) -> None:
        (conversation_id, message_id), user_id = self._locate(node_id), self._place.user
        for message in self._memory.around(conversation_id, message_id, user_id=user_id, before=0, after=0):
            others = [tag for tag in tags_of(message) if tag != FAVOURITE]
            self._memory.set_tags(conversation_id, message_id, others + [FAVOURITE] * wanted, user_id=user_id)

    def delete(self, node_id: str) -> None:
        self._memory.delete(*self._locate(node_id), user_id=self._place.user)

    def _locate(self, node_id: str) -> tuple[str, str]:
        conversation_id, message_id = self._owner.locate(node_id)
        # Without a user, another conversation is another owner.
        if not (conversation_id and message_id and (self._place.user or conversation_id == self._place.conversation)):
            raise InvalidInputError("That is no message of this user or conversation. Pick one from the list.")
        return conversation_id, message_id

    def _around(self, conversation_id: str, message_id: str | None, before: int = 0, after: int = 0) -> list[Card]:
        found = self._memory.around(conversation_id, message_id, user_id=self._place.user, before=before, after=after)
        return [self._card(conversation_id, message) for message in found]

    def _card(self, conversation_id: str, message: BaseMessage) -> Card:
        return Card.of_message(self._owner.node_id(conversation_id, message.id), conversation_id, message)
