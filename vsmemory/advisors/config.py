"""Build a chain of advisors from a dict or a TOML file."""

import tomllib
from collections.abc import Mapping
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ConfigDict, ValidationError

from vsmemory.advisors.base import Advisor, AdvisorChain
from vsmemory.advisors.rag import RagAnswerAdvisor
from vsmemory.advisors.settings import MemoryAdvisorSettings, RagAdvisorSettings, SummaryAdvisorSettings
from vsmemory.advisors.summary import ConversationSummaryMemoryAdvisor
from vsmemory.advisors.vector import VectorStoreRetrieverMemoryAdvisor
from vsmemory.errors import SettingsError, list_faults
from vsmemory.memory.summary import ConversationSummaryMemory, SummarySettings
from vsmemory.memory.vector import VectorStoreRetrieverMemory

if TYPE_CHECKING:
    from langchain_core.runnables import Runnable

    from vsmemory.advisors.rag import Knowledge


class AdvisorType(StrEnum):
    CONVERSATION_SUMMARY_MEMORY = "CONVERSATION_SUMMARY_MEMORY"
    VECTOR_STORE_RETRIEVER_MEMORY = "VECTOR_STORE_RETRIEVER_MEMORY"
    RAG_ANSWER = "RAG_ANSWER"

    @classmethod
    def _missing_(cls, value: object) -> "AdvisorType | None":
        return cls.__members__.get(str(value).upper())


class _Entry(BaseModel):
    """The other keys are that advisor's settings, which it checks itself."""

    model_config = ConfigDict(extra="allow")

    type: AdvisorType


class _Chain(BaseModel):
    model_config = ConfigDict(extra="forbid")

    memory: dict[str, Any] = {}
    advisors: list[_Entry]


def build_chain(
    config: Mapping[str, Any] | Path | str,
    *,
    memory: VectorStoreRetrieverMemory | None = None,
    llm: "Runnable[Any, Any] | None" = None,
    knowledge: "Knowledge | None" = None,
) -> AdvisorChain:
    """Build the advisors of a dict, or of the TOML file at a path. `llm` writes the summaries."""
    try:
        chain = _Chain.model_validate(config if isinstance(config, Mapping) else _read(Path(config)))
    except ValidationError as error:
        raise SettingsError(f"Wrong chain settings. {list_faults(error)}") from None
    if memory and chain.memory:
        raise SettingsError("Give either a memory or settings under `memory`, not both.")
    shared = memory or VectorStoreRetrieverMemory(**chain.memory)

    def build(kind: AdvisorType, settings: dict[str, Any]) -> Advisor:
        if kind is AdvisorType.VECTOR_STORE_RETRIEVER_MEMORY:
            return VectorStoreRetrieverMemoryAdvisor(shared, **dict(MemoryAdvisorSettings.of(settings)))
        if kind is AdvisorType.RAG_ANSWER:
            return RagAnswerAdvisor(knowledge, memory=shared, **dict(RagAdvisorSettings.of(settings)))
        if llm is None:
            raise SettingsError(f"{kind} needs a chat model: pass llm= to build_chain.")
        folding = {key: settings.pop(key) for key in SummarySettings.model_fields if key in settings}
        return ConversationSummaryMemoryAdvisor(
            ConversationSummaryMemory(shared, llm, **folding), **dict(SummaryAdvisorSettings.of(settings))
        )

    return AdvisorChain(build(entry.type, dict(entry.model_extra or {})) for entry in chain.advisors)


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise SettingsError(f"{path} can't be read as TOML: {error}") from None
