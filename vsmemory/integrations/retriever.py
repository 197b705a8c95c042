"""A search as a LangChain retriever."""

from collections.abc import Callable
from typing import Any

from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever

from vsmemory.retrieval.results import SearchResult
from vsmemory.twins import in_thread


class MemoryRetriever(BaseRetriever):
    """Made by `memory.as_retriever(...)`, which binds the scope. A call can change only `k`."""

    search: Callable[..., list[SearchResult]]
    k: int = 5

    def _get_relevant_documents(self, query: str, *, k: int | None = None, **_: Any) -> list[Document]:
        return [result.document for result in self.search(query, top_k=k or self.k)]

    async def _aget_relevant_documents(self, query: str, *, k: int | None = None, **_: Any) -> list[Document]:
        return await in_thread(lambda: self._get_relevant_documents(query, k=k))
