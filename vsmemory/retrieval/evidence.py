"""How well each message matches a query by its keywords and by its meaning."""

from dataclasses import dataclass
from datetime import timedelta

import numpy as np

from vsmemory.embedding.calibration import RELATED, calibrated
from vsmemory.embedding.local import Encoding, Floats
from vsmemory.nodes import Node, RelationType
from vsmemory.retrieval import spelling
from vsmemory.retrieval.index import Array, Integers, Mask, OwnerIndex
from vsmemory.retrieval.keywords import Matches, having_all, match, weigh_terms
from vsmemory.retrieval.options import SearchOptions
from vsmemory.retrieval.query import Query
from vsmemory.settings import Settings
from vsmemory.text.terms import word_terms
from vsmemory.text.traits import Trait

_RELATED_COVERAGE = 0.5  # keywords alone make a message related once it has this share of the query's IDF
_CODE_SIMILARITY = 0.9
_LONGEST_SUCCESSION = 100
_LONGEST_TELLING_PERIOD = timedelta(32)


@dataclass(frozen=True)
class Meaning:
    """A query's encoding, and the model's borders if cosines are to be calibrated."""

    encoding: Encoding
    borders: dict[str, float] | None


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
        ignored = frozenset().union(*(index.speaker_terms[number] for number in self.named if self.in_context))
        weights = weigh_terms(query, ignored, loose=options.mode == "hybrid")
        alternatives = spelling.corrections(index, query) if options.mode == "keyword" else {}
        alternatives |= spelling.synonyms(index, weights, query, settings.synonyms)
        self.matches: Matches = match(index, weights, alternatives)
        self.shown_terms = {term for term in self.matches.terms if weights.get(term, 1) == 1}
        self.query_tokens = meaning.encoding.tokens if meaning else None

        # By passage
        self.cosines = index.cosines(meaning.encoding.vector) if meaning else np.full_like(self.matches.bm25, -1)
        border = meaning.borders[query.language] if meaning and meaning.borders else None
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

    def similarity(self) -> Floats:
        """Return what the threshold applies to."""
        if self.options.mode == "semantic":
            return np.minimum(self.semantic, 1)
        similarity: Floats = np.interp(self.coverage, [0, _RELATED_COVERAGE, 1], [0, RELATED, 1])
        for code in self.query.codes:
            has_code = self.index.best_of_passages(having_all(self.index, code))
            similarity = np.maximum(similarity, has_code * _CODE_SIMILARITY)
        similarity = np.maximum(similarity, self.semantic)
        if self.in_context:
            similarity = np.maximum(self._with_answers(similarity), self._in_period() * (RELATED + 0.01))
            similarity = lift_successors(self.index, similarity)
        return np.minimum(similarity, 1)

    def _with_answers(self, similarity: Floats) -> Floats:
        """Let an answer inherit its question's similarity: "Porto" means little without "Where do you live?"."""
        return np.maximum(similarity, np.roll(similarity, 1) * self.index.remember(answers))

    def _in_period(self) -> Mask:
        """Tell which messages are from a day, week or month that the query asks about."""
        found = np.zeros(self.index.count, bool)
        for period in self.query.periods:
            # "What's the weather today?" isn't about today's messages; "what did I say today?" is.
            is_asked_about = self.query.first_person or period.end <= self.query.now
            if is_asked_about and period.end - period.start <= _LONGEST_TELLING_PERIOD:
                found |= (self.index.times >= period.start.timestamp()) & (self.index.times < period.end.timestamp())
        return found


def by_person(index: OwnerIndex) -> Mask:
    """A named "assistant" is the other person in a chat between two; an unnamed one is a model."""
    return np.asarray(index.by_user | np.array([name is not None for name in index.names])[index.speakers])


def answers(index: OwnerIndex) -> Mask:
    """Tell which messages are a person's reply to a question from the other side."""
    found: Mask = np.roll(index.has(Trait.ASKS), 1) & (np.roll(index.roles, 1) != index.roles) & by_person(index)
    found[index.sitting_starts] = False
    return found


def lift_successors(index: OwnerIndex, values: Array) -> Array:
    """Raise each message that supersedes another just above it. One whose value is minus infinity stays there."""
    successors, superseded = index.remember(_supersessions)
    if len(successors):
        values, present = values.copy(), np.isfinite(values[successors])
        for _ in range(min(len(successors), _LONGEST_SUCCESSION)):
            np.maximum.at(values, successors[present], values[superseded[present]] + 1e-4)
    return values


def _supersessions(index: OwnerIndex) -> Integers:
    links = (link for link in index.links if link.relation == RelationType.SUPERSEDES)
    pairs = [[index.find(Node.parse(end)) for end in (link.source, link.target)] for link in links]
    return np.array([pair for pair in pairs if None not in pair], np.int64).reshape(-1, 2).T
