"""How well each message matches a query by its keywords and by its meaning."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from vsmemory.embedding.calibration import Borders, calibrated
from vsmemory.embedding.local import Floats
from vsmemory.retrieval import spelling
from vsmemory.retrieval.index import OwnerIndex
from vsmemory.retrieval.keywords import Matches, match, weigh_terms
from vsmemory.retrieval.log import Integers
from vsmemory.retrieval.options import SearchOptions
from vsmemory.retrieval.query import Query
from vsmemory.settings import Settings
from vsmemory.text.terms import word_terms


@dataclass(frozen=True)
class Meaning:
    """A query as the embedding model sees it."""

    vector: Floats
    borders: Borders | None  # if cosines are to be calibrated
    match_tokens: Callable[[list[bytes]], Floats] | None  # with the default model


class Evidence:
    def __init__(
        self,
        index: OwnerIndex,
        query: Query,
        meaning: Meaning | None,
        options: SearchOptions,
        settings: Settings,
    ) -> None:
        self.index = index
        self.query = query
        self.meaning = meaning
        self.options = options
        self.alpha = {"keyword": 1.0, "semantic": 0.0, "hybrid": options.alpha if meaning else 1.0}[options.mode]
        self.in_context = options.mode == "hybrid" and options.context

        query_terms = {term for word in query.words for term in word_terms(word)}
        # A speaker's name is in all of that speaker's passages, so in context it is a signal of its own.
        self.named = [number for number, terms in enumerate(index.speaker_terms) if terms and terms <= query_terms]
        self.is_personal = query.about_self or bool(self.named)
        ignored = frozenset().union(*(index.speaker_terms[number] for number in self.named if self.in_context))
        weights = weigh_terms(query, ignored, loose=options.mode == "hybrid")
        alternatives = spelling.corrections(index, query) if options.mode == "keyword" else {}
        alternatives |= spelling.synonyms(index, weights, query, settings.synonyms)
        self.matches: Matches = match(index, weights, alternatives)
        self.shown_terms = {term for term in self.matches.terms if weights.get(term, 1) == 1}

        # By passage
        self.cosines = index.cosines(meaning.vector) if meaning else np.full_like(self.matches.bm25, -1)
        self.border = border = meaning.borders[query.language] if meaning and meaning.borders else None
        semantic = np.maximum(self.cosines, 0) if border is None else calibrated(self.cosines, border)
        keyword = np.minimum(self.matches.bm25, self.matches.bm25 / 10 + 0.9)  # about 1 for a full match
        self.passage_scores: Floats = self.alpha * keyword + (1 - self.alpha) * semantic

        # By message
        self.semantic, self.keyword = index.best_of_passages(semantic), index.best_of_passages(keyword)
        self.coverage = index.best_of_passages(self.matches.coverage)

    def best_passages(self, messages: Integers) -> Integers:
        best, last = self.index.first_passages[messages], self.index.last_passages[messages]
        for at in np.flatnonzero(last > best).tolist():
            best[at] += self.passage_scores[best[at] : last[at] + 1].argmax()
        return best
