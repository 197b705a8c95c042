"""Give the model documents from a knowledge base."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import cache
from typing import TYPE_CHECKING, Any

from langchain_core.documents import Document

from vsmemory import limits
from vsmemory.advisors.base import Reply
from vsmemory.advisors.fallback import START_UP_SECONDS, FallingBackAdvisor, OnTurn, attempt, wait_until
from vsmemory.advisors.request import ChatRequest
from vsmemory.advisors.settings import RagAdvisorSettings
from vsmemory.background import Breaker
from vsmemory.errors import SettingsError, UnavailableError
from vsmemory.memory.vector import VectorStoreRetrieverMemory
from vsmemory.process import PerProcess
from vsmemory.text.cleaning import clean
from vsmemory.text.passages import both_ends
from vsmemory.text.quoting import Block, Item, fit
from vsmemory.threads import spawn

if TYPE_CHECKING:
    from langchain_core.runnables import Runnable
    from langchain_core.vectorstores import VectorStore

    Knowledge = VectorStore | Runnable[str, list[Document]]

_QUERY_TOKENS = 512


class RagAnswerAdvisor(FallingBackAdvisor[RagAdvisorSettings]):
    """Searches a vector store, a retriever, or the `PGVectorStore` table `table_name` in a memory's database."""

    def __init__(
        self,
        knowledge: "Knowledge | None" = None,
        *,
        memory: VectorStoreRetrieverMemory | None = None,
        on_turn: OnTurn | None = None,
        **settings: Any,
    ) -> None:
        super().__init__(RagAdvisorSettings.of(settings), on_turn)
        if (knowledge is None) == (self.settings.table_name is None):
            raise SettingsError("RagAnswerAdvisor needs either a vector store or retriever, or table_name.")
        if self.settings.filter and knowledge is not None and not hasattr(knowledge, "similarity_search"):
            raise SettingsError("filter applies to a vector store. Give a retriever its filter when you make it.")
        self._given = knowledge
        self._memory = memory or (VectorStoreRetrieverMemory() if knowledge is None else None)
        self._source = PerProcess(lambda: _Source(self._open, self._search))

    def before(self, request: ChatRequest) -> ChatRequest:
        request.reopen()
        settings, query = self.settings, clean(both_ends(request.user_text, _QUERY_TOKENS))
        if not query.strip():
            return request
        source = self._source()
        if self._given is None and not source.breaker.cause:
            wait_until(source.began + START_UP_SECONDS, source.opening)
        late = UnavailableError(f"The knowledge base didn't answer within the deadline of {settings.deadline:g} s.")
        with self._falling_back(request, "The chat goes on without documents."):
            documents = attempt(
                lambda: source.search(query), time.monotonic() + settings.deadline, source.breaker, late
            )
            kept = fit([_item(document) for document in documents], settings.template, settings.max_tokens)
            request.blocks["documents"] = Block(settings.template, list(kept.values()), settings.position)
            request.report.documents = [documents[at] for at in kept]
        return request

    def after(self, request: ChatRequest, reply: Reply) -> Reply:
        self._finish(request)
        return reply

    def _open(self) -> "Knowledge":
        if self._given is not None:
            return self._given
        from vsmemory.integrations.postgres import open_table

        assert self._memory is not None
        memory, settings = self._memory, self.settings
        memory.runtime().model.embedder.probe()  # loads the model
        return open_table(
            memory.pg_engine(),
            memory.embeddings,
            settings.schema_name,
            str(settings.table_name),
            settings.metadata_columns,
        )

    def _search(self, knowledge: Any, query: str) -> list[Document]:
        settings = self.settings
        if hasattr(knowledge, "similarity_search"):
            return list(
                knowledge.similarity_search(
                    query, k=settings.top_k, **({"filter": settings.filter} if settings.filter else {})
                )
            )
        return list(knowledge.invoke(query))[: settings.top_k]


class _Source:
    """A knowledge base as one process has it open."""

    def __init__(self, open: Callable[[], "Knowledge"], search: Callable[["Knowledge", str], list[Document]]) -> None:
        self._open, self._search = cache(open), search
        self._lock = threading.Lock()
        self.began = time.monotonic()
        self.opening: Future[Knowledge] = spawn(self._knowledge)
        self.breaker = Breaker("knowledge", lambda: self.search("Are you there?"))

    def search(self, query: str) -> list[Document]:
        return self._search(self._knowledge(), query)

    def _knowledge(self) -> "Knowledge":
        with self._lock:
            return self._open()


def _item(document: Document) -> Item:
    source = document.metadata.get("source") or document.metadata.get("title")
    return Item(f"[{str(source)[: limits.ID_CHARACTERS]}] " if source else "- ", document.page_content)
