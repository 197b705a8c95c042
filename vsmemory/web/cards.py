"""A message as the page shows it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import chain, pairwise
from typing import Self

from langchain_core.documents import Document
from langchain_core.messages import BaseMessage

from vsmemory.messages import role_of
from vsmemory.retrieval.results import SearchResult

FAVOURITE = "favourite"  # a tag, so that it is exported and deleted with its message


@dataclass(frozen=True)
class Card:
    node_id: str
    conversation_id: str
    role: str
    name: str | None
    time: datetime
    tags: Sequence[str]
    text: str
    result: SearchResult | None = None

    @classmethod
    def of_document(cls, node_id: str, document: Document) -> Self:
        about = document.metadata
        time, tags = datetime.fromisoformat(about["timestamp"]), about.get("tags", ())
        return cls(
            node_id, about["conversationId"], about["type"], about.get("name"), time, tags, document.page_content
        )

    @classmethod
    def of_result(cls, result: SearchResult) -> Self:
        return replace(cls.of_document(result.node_id, result.document), text=result.snippet, result=result)

    @classmethod
    def of_message(cls, node_id: str, conversation_id: str, message: BaseMessage) -> Self:
        time = datetime.fromisoformat(message.additional_kwargs["timestamp"])
        return cls(node_id, conversation_id, str(role_of(message)), message.name, time, tags_of(message), message.text)

    @property
    def is_favourite(self) -> bool:
        return FAVOURITE in self.tags

    @property
    def pieces(self) -> list[tuple[str, bool]]:
        """The text cut at the highlights' edges, with whether each piece is one."""
        edges = [0, *chain.from_iterable(self.result.highlights if self.result else ()), len(self.text)]
        return [(self.text[start:stop], at % 2 == 1) for at, (start, stop) in enumerate(pairwise(edges))]

    @property
    def reasons(self) -> list[tuple[str, float]]:
        """What each signal adds to the score, the greatest first."""
        signals = (self.result and self.result.signals) or {}
        return sorted(signals.items(), key=lambda signal: -signal[1])


def tags_of(message: BaseMessage) -> list[str]:
    return list(message.additional_kwargs.get("tags", ()))
