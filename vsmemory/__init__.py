"""Long-term memory for LLM chat."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from vsmemory.advisors.base import Advisor, AdvisorChain
    from vsmemory.advisors.config import AdvisorType, build_chain
    from vsmemory.advisors.rag import RagAnswerAdvisor
    from vsmemory.advisors.request import ChatRequest, Report
    from vsmemory.advisors.summary import ConversationSummaryMemoryAdvisor
    from vsmemory.advisors.vector import VectorStoreRetrieverMemoryAdvisor
    from vsmemory.embedding.local import LocalEmbeddings
    from vsmemory.errors import (
        EmbeddingError,
        InvalidInputError,
        LimitError,
        ModelMismatchError,
        RetrievalError,
        SettingsError,
        StorageError,
        UnavailableError,
        VSMemoryError,
    )
    from vsmemory.memory.operations import Status
    from vsmemory.memory.protocol import ChatMemory
    from vsmemory.memory.summary import ConversationSummaryMemory
    from vsmemory.memory.vector import VectorStoreRetrieverMemory
    from vsmemory.nodes import Link, RelationType
    from vsmemory.retrieval.results import SearchResult
    from vsmemory.retrieval.service import RetrievalService
    from vsmemory.scope import Scope
    from vsmemory.settings import Settings
    from vsmemory.storage.messages import Conversation

__all__ = [
    "Advisor",
    "AdvisorChain",
    "AdvisorType",
    "ChatMemory",
    "ChatRequest",
    "Conversation",
    "ConversationSummaryMemory",
    "ConversationSummaryMemoryAdvisor",
    "EmbeddingError",
    "InvalidInputError",
    "LimitError",
    "Link",
    "LocalEmbeddings",
    "ModelMismatchError",
    "RagAnswerAdvisor",
    "RelationType",
    "Report",
    "RetrievalError",
    "RetrievalService",
    "Scope",
    "SearchResult",
    "Settings",
    "SettingsError",
    "Status",
    "StorageError",
    "UnavailableError",
    "VSMemoryError",
    "VectorStoreRetrieverMemory",
    "VectorStoreRetrieverMemoryAdvisor",
    "build_chain",
]

# Names load on first use, so that `vsmemory --help` imports no driver and no model.
_MODULES = {
    "advisors.base": ["Advisor", "AdvisorChain"],
    "advisors.config": ["AdvisorType", "build_chain"],
    "advisors.rag": ["RagAnswerAdvisor"],
    "advisors.request": ["ChatRequest", "Report"],
    "advisors.summary": ["ConversationSummaryMemoryAdvisor"],
    "advisors.vector": ["VectorStoreRetrieverMemoryAdvisor"],
    "embedding.local": ["LocalEmbeddings"],
    "errors": [
        "EmbeddingError",
        "InvalidInputError",
        "LimitError",
        "ModelMismatchError",
        "RetrievalError",
        "SettingsError",
        "StorageError",
        "UnavailableError",
        "VSMemoryError",
    ],
    "memory.operations": ["Status"],
    "memory.protocol": ["ChatMemory"],
    "memory.summary": ["ConversationSummaryMemory"],
    "memory.vector": ["VectorStoreRetrieverMemory"],
    "nodes": ["Link", "RelationType"],
    "retrieval.results": ["SearchResult"],
    "retrieval.service": ["RetrievalService"],
    "scope": ["Scope"],
    "settings": ["Settings"],
    "storage.messages": ["Conversation"],
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"vsmemory.{module}"), name)
    raise AttributeError(f"module 'vsmemory' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
