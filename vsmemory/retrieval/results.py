"""What a search returns."""

from collections.abc import Collection
from dataclasses import dataclass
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
    snippet: str
    highlighted_terms: list[str]  # as they stand in the text
    highlights: list[Span]  # where they stand in the snippet
    signals: dict[str, float] | None = None  # with explain=True: what each adds to the score


def to_result(ranked: Ranked, similarity: float, terms: Collection[str], user_id: str | None) -> SearchResult:
    hit, message = ranked.hit, ranked.hit.message
    passage = hit.passage
    spans = _find(passage, terms)
    start, stop = _window(len(passage), spans)
    opening, closing = "…" * (hit.start + start > 0), "…" * (hit.start + stop < len(message.content))
    shift = len(opening) - start
    return SearchResult(
        document=message.to_document(user_id),
        node_id=Node.of(message.conversation_id, message.id).id,
        score=ranked.score,
        similarity=similarity,
        level="summary" if message.role == "summary" else "message" if passage == message.content else "passage",
        passage=passage,
        snippet=opening + passage[start:stop] + closing,
        highlighted_terms=list(dict.fromkeys(passage[slice(*span)] for span in spans)),
        highlights=[(first + shift, last + shift) for first, last in spans if start <= first and last <= stop],
        signals=ranked.parts,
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
