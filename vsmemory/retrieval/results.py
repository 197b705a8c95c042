"""What a search returns."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from langchain_core.documents import Document

from vsmemory.nodes import Node
from vsmemory.retrieval.ranking import Ranked
from vsmemory.text.terms import locate_terms

Span = tuple[int, int]

_SNIPPET_CHARACTERS = 240
_LEAD_IN = 40


@dataclass(frozen=True)
class SearchResult:
    document: Document
    node_id: str
    score: float  # orders the results
    similarity: float  # what the threshold applies to
    level: Literal["summary", "message", "passage"]  # the detail that matched
    passage: str  # the part that matched best: all of a short message
    signals: dict[str, float] | None  # with explain=True: what each adds to the score
    _start: int = field(repr=False)  # of the passage in the message
    _terms: Collection[str] = field(repr=False)

    @property
    def snippet(self) -> str:
        return self._excerpt[0]

    @property
    def highlights(self) -> list[Span]:
        """Where the matched terms stand in the snippet."""
        return self._excerpt[1]

    @property
    def highlighted_terms(self) -> list[str]:
        """The matched terms, as they stand in the text."""
        return list(dict.fromkeys(self.passage[start:stop] for start, stop in self._spans))

    @cached_property
    def _spans(self) -> list[Span]:  # on demand, since a prompt needs none of this
        return _find(self.passage, self._terms)

    @cached_property
    def _excerpt(self) -> tuple[str, list[Span]]:
        start, stop = _window(len(self.passage), self._spans)
        opening, closing = "…" * (self._start + start > 0), "…" * (self._start + stop < len(self.document.page_content))
        shift = len(opening) - start
        shown = [(first + shift, last + shift) for first, last in self._spans if start <= first and last <= stop]
        return opening + self.passage[start:stop] + closing, shown


def to_result(ranked: Ranked, similarity: float, terms: Collection[str], user_id: str | None) -> SearchResult:
    hit = ranked.hit
    return SearchResult(
        document=hit.to_message().to_document(user_id),
        node_id=Node.of(hit.conversation_id, hit.id).id,
        score=ranked.score,
        similarity=similarity,
        level="summary" if hit.role == "summary" else "message" if hit.passage == hit.content else "passage",
        passage=hit.passage,
        signals=ranked.parts,
        _start=hit.start,
        _terms=terms,
    )


def _find(text: str, terms: Collection[str]) -> list[Span]:
    """Return where the terms stand, joining the overlapping pieces of a Chinese word."""
    spans: list[Span] = []
    for term, start, stop in locate_terms(text) if terms else ():
        if term in terms:
            if spans and start < spans[-1][1]:
                start, earlier_stop = spans.pop()
                stop = max(stop, earlier_stop)
            spans.append((start, stop))
    return spans


def _window(length: int, spans: list[Span]) -> Span:
    """Return the stretch that holds the most matches."""

    def matches_from(first: int) -> int:
        return sum(first <= start and stop <= first + _SNIPPET_CHARACTERS - _LEAD_IN for start, stop in spans)

    best = max((start for start, _ in spans), key=matches_from, default=0)
    start = max(min(best - _LEAD_IN, length - _SNIPPET_CHARACTERS), 0)
    return start, min(start + _SNIPPET_CHARACTERS, length)
