"""The memory that recalls by relevance."""

from collections.abc import Iterable, Sequence
from copy import copy
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING, Any, Self, Unpack

from langchain_core.messages import BaseMessage

from vsmemory.errors import InvalidInputError
from vsmemory.memory.handle import Handle
from vsmemory.memory.operations import Operations
from vsmemory.messages import Messages, Write, parse_messages, parse_tags
from vsmemory.retrieval.options import SearchArguments, SearchOptions
from vsmemory.scope import Id, Scope, parse_id
from vsmemory.settings import Settings
from vsmemory.telemetry import span
from vsmemory.text.cleaning import clean
from vsmemory.twins import twin

if TYPE_CHECKING:
    from langchain_core.documents import BaseDocumentCompressor, Document
    from langchain_core.embeddings import Embeddings
    from langchain_core.retrievers import BaseRetriever
    from langchain_core.tools import BaseTool
    from langchain_core.vectorstores import VectorStore

    from vsmemory.retrieval.results import SearchResult
    from vsmemory.retrieval.service import RetrievalService
    from vsmemory.storage.messages import Conversation


class VectorStoreRetrieverMemory(Operations):
    """Stores chat messages in PostgreSQL and finds the relevant ones. Making one starts nothing."""

    def __init__(
        self,
        database_url: str | None = None,
        embeddings: "Embeddings | None" = None,
        *,
        reranker: "BaseDocumentCompressor | None" = None,
        **settings: Any,
    ) -> None:
        if embeddings is not None and not hasattr(embeddings, "embed_query"):
            raise InvalidInputError(
                "embeddings must be a LangChain Embeddings. For a model's name, set embedding_model."
            )
        self.settings = Settings(**settings, **({} if database_url is None else {"database_url": database_url}))
        self.namespace = parse_id("namespace", self.settings.namespace)
        self.runtime = Handle(self.settings, embeddings, reranker)

    @classmethod
    def from_vector_store(cls, store: "VectorStore", **settings: Any) -> Self:
        """Use the database and model of a `PGVector` or `PGVectorStore`. Its own rows are left alone."""
        from vsmemory.integrations.postgres import database_url_of

        return cls(database_url_of(store), store.embeddings, **settings)

    def in_namespace(self, name: Id) -> Self:
        """Return a view for one tenant or bot, which shares this memory's connections and model."""
        view = copy(self)
        view.namespace = parse_id("namespace", name)
        return view

    def add(self, conversation_id: Id, messages: Messages, *, user_id: Id | None = None) -> list[str]:
        """Store the user's and the assistant's text, durably, and return the ids. A known id is an edit."""
        scope, now = Scope.of_conversation(self.namespace, conversation_id, user_id), datetime.now(UTC)
        parsed = parse_messages(scope, messages, now, self.settings.time_zone)
        if parsed:
            with span("save") as current:
                current.set_attribute("vsmemory.messages", len(parsed))
                self.runtime().writer.save(Write(scope, parsed, now))
        return [message.id for message in parsed]

    def get(self, conversation_id: Id, query: str | None = None, *, user_id: Id | None = None) -> list[BaseMessage]:
        """Return a conversation's messages that are relevant to a query, or else all, oldest first."""
        scope = Scope.of_conversation(self.namespace, conversation_id, user_id)
        found = None if query is None else self.search(query, conversation_id=conversation_id, user_id=user_id)
        ids = None if found is None else [str(result.document.id) for result in found]
        return [message.to_langchain() for message in self.runtime().messages.read(scope, ids)]

    def around(
        self,
        conversation_id: Id,
        message_id: Id | None = None,
        *,
        user_id: Id | None = None,
        before: int = 5,
        after: int = 5,
    ) -> list[BaseMessage]:
        """Return a message among its neighbours, or with no `message_id` a conversation's last `before` messages."""
        if min(before, after) < 0:
            raise InvalidInputError("before and after can't be negative.")
        scope = Scope.of_conversation(self.namespace, conversation_id, user_id)
        centre = None if message_id is None else parse_id("message_id", message_id)
        return [message.to_langchain() for message in self.runtime().messages.around(scope, centre, before, after)]

    def search(
        self,
        query: str,
        *,
        conversation_id: Id | None = None,
        user_id: Id | None = None,
        **arguments: Unpack[SearchArguments],
    ) -> list["SearchResult"]:
        """Return the best matches in a conversation, or in all of a user's, best first."""
        scope, options = (
            Scope.of(self.namespace, conversation_id, user_id),
            SearchOptions.of(self.settings, arguments),
        )
        with span("recall") as current:
            results = self.runtime().searcher.search(scope, query, options)
            current.set_attribute("vsmemory.results", len(results))
        return results

    def retrieval(self, *, conversation_id: Id | None = None, user_id: Id | None = None) -> "RetrievalService":
        from vsmemory.retrieval.service import RetrievalService

        return RetrievalService(Scope.of(self.namespace, conversation_id, user_id), self.runtime)

    def as_retriever(
        self,
        *,
        conversation_id: Id | None = None,
        user_id: Id | None = None,
        **arguments: Unpack[SearchArguments],
    ) -> "BaseRetriever":
        """Return a LangChain retriever for one scope."""
        from vsmemory.integrations.retriever import MemoryRetriever

        Scope.of(self.namespace, conversation_id, user_id)
        search = partial(self.search, conversation_id=conversation_id, user_id=user_id, **arguments)
        return MemoryRetriever(search=search, k=SearchOptions.of(self.settings, arguments).top_k)

    def as_tool(self, *, conversation_id: Id | None = None, user_id: Id | None = None) -> "BaseTool":
        """Return a LangChain tool that searches one scope, and no other."""
        from vsmemory.integrations.tool import MemorySearchTool

        return MemorySearchTool(service=self.retrieval(conversation_id=conversation_id, user_id=user_id))

    def conversations(self, user_id: Id) -> list["Conversation"]:
        """Return a user's conversations, the most recently active first."""
        return self.runtime().messages.conversations(Scope.of(self.namespace, None, parse_id("user_id", user_id)))

    def tagged(self, tag: str, *, conversation_id: Id | None = None, user_id: Id | None = None) -> list["Document"]:
        """Return the messages that have a tag, newest first."""
        scope = Scope.of(self.namespace, conversation_id, user_id)
        return [message.to_document(scope.user_id) for message in self.runtime().messages.tagged(scope, clean(tag))]

    def set_tags(self, conversation_id: Id, message_id: Id, tags: Sequence[str], *, user_id: Id | None = None) -> bool:
        """Replace a message's tags, and return whether there is such a message."""
        scope, id = Scope.of_conversation(self.namespace, conversation_id, user_id), parse_id("message_id", message_id)
        return self.runtime().messages.set_tags(scope, id, parse_tags(tags), datetime.now(UTC))

    def delete(self, conversation_id: Id, message_ids: Id | Iterable[Id], *, user_id: Id | None = None) -> int:
        """Delete messages by id, and return how many there were."""
        is_many = isinstance(message_ids, Iterable) and not isinstance(message_ids, str)
        ids = [parse_id("A message's id", id) for id in (message_ids if is_many else [message_ids])]  # type: ignore[union-attr]
        return self._remove(Scope.of_conversation(self.namespace, conversation_id, user_id), ids)

    def clear(self, conversation_id: Id, *, user_id: Id | None = None) -> int:
        """Delete a conversation, and return how many messages it had."""
        return self._remove(Scope.of_conversation(self.namespace, conversation_id, user_id), None)

    def forget(self, user_id: Id) -> int:
        """Delete all that a user has in this namespace, and return how many messages that was."""
        return self._remove(Scope.of(self.namespace, None, parse_id("user_id", user_id)), None)

    aadd = twin(add)
    aget = twin(get)
    aaround = twin(around)
    asearch = twin(search)
    aconversations = twin(conversations)
    atagged = twin(tagged)
    aset_tags = twin(set_tags)
    adelete = twin(delete)
    aclear = twin(clear)
    aforget = twin(forget)

    def _remove(self, scope: Scope, ids: list[str] | None) -> int:
        runtime = self.runtime()
        count = runtime.writer.remove(scope, ids)
        if ids is None:
            runtime.cache.evict(scope.owner)
        return count
