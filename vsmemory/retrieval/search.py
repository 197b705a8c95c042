"""The one search path."""

from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from vsmemory import limits
from vsmemory.errors import InvalidInputError, RetrievalError
from vsmemory.indexing.indexer import Indexer
from vsmemory.indexing.model import ActiveModel
from vsmemory.retrieval.cache import IndexCache, Reading
from vsmemory.retrieval.evidence import Evidence, Meaning
from vsmemory.retrieval.index import Mask, OwnerIndex
from vsmemory.retrieval.keywords import having_all
from vsmemory.retrieval.log import ROLES
from vsmemory.retrieval.options import SearchOptions
from vsmemory.retrieval.query import gist_of, parse_query
from vsmemory.retrieval.ranking import Ranking
from vsmemory.retrieval.results import SearchResult, to_result
from vsmemory.retrieval.signals import message_signals
from vsmemory.retrieval.similarity import similarity_of
from vsmemory.retrieval.suggestions import suggest
from vsmemory.scope import Scope
from vsmemory.settings import Settings
from vsmemory.storage.search import Labels, SearchStore
from vsmemory.text.cleaning import clean

if TYPE_CHECKING:
    from langchain_core.documents import BaseDocumentCompressor

Narrowing = Callable[[OwnerIndex], Mask]  # which messages a caller will consider

FEW_PENDING = 128  # passages; a larger backlog is left to the background, and served by keywords
_RERANKED = 20


def check_query(query: str) -> str:
    if not isinstance(query, str):
        raise InvalidInputError("A query must be text.")
    limits.check_length("A query", query, limits.QUERY_CHARACTERS)
    return clean(query)


class Searcher:
    def __init__(
        self,
        store: SearchStore,
        cache: IndexCache,
        model: ActiveModel,
        indexer: Indexer,
        settings: Settings,
        reranker: "BaseDocumentCompressor | None",
    ) -> None:
        self._store = store
        self._cache = cache
        self._model = model
        self._indexer = indexer
        self._settings = settings
        self._reranker = reranker

    def search(
        self, scope: Scope, text: str, options: SearchOptions, narrow: Narrowing | None = None
    ) -> list[SearchResult]:
        text = check_query(text)
        reading, meaning = self.read(scope, options), None
        if not text.strip():
            _allowed(reading, options, narrow)  # raises for an unknown node
            return []
        if options.mode != "keyword":
            meaning = self.understand(text, reading)
            if self.awaits_vectors(reading, options, narrow):
                reading = self.catch_up(reading, options)
        return self.rank(reading, text, meaning, options, narrow)

    def suggest(self, scope: Scope, prefix: str, options: SearchOptions) -> list[str]:
        return suggest(self.read(scope, options), self._store, prefix, options.top_k)

    def related_cosine(self, index: OwnerIndex) -> float:
        return min(border["cosine"] for border in self._model.get(index.model).borders.values())

    def read(self, scope: Scope, options: SearchOptions, recent: int = 0) -> Reading:
        labels = Labels(options.tags, options.metadata or {}) if options.tags or options.metadata else None
        return self._cache.read(scope, recent, labels)

    def understand(self, text: str, reading: Reading) -> Meaning:
        """Embed a query, with a model that the store's vectors can be compared to."""
        model = self._model.get(reading.index.model)
        embedder = self._model.embedder
        encoding = embedder.query(gist_of(text))
        return Meaning(encoding.vector, model.borders if self._settings.calibrate else None, embedder.matcher(encoding))

    def awaits_vectors(self, reading: Reading, options: SearchOptions, narrow: Narrowing | None) -> bool:
        """Tell whether a few passages are pending, and the search could return one of them."""
        pending = reading.index.pending
        if not 0 < len(pending) <= FEW_PENDING:
            return False
        return bool(_allowed(reading, options, narrow)[reading.index.message_of[pending]].any())

    def catch_up(self, reading: Reading, options: SearchOptions) -> Reading:
        self._indexer.catch_up(reading.scope.owner, FEW_PENDING)
        return self.read(reading.scope, options)

    def rank(
        self,
        reading: Reading,
        text: str,
        meaning: Meaning | None,
        options: SearchOptions,
        narrow: Narrowing | None,
    ) -> list[SearchResult]:
        """Return the best messages. Without a `meaning`, even a hybrid search goes by keywords."""
        index, scope, zone = reading.index, reading.scope, self._settings.time_zone
        allowed = _allowed(reading, options, narrow)
        if not allowed.any():
            return []
        last_spoken = datetime.fromtimestamp(index.times.max(), zone)
        query = parse_query(text, (options.now or datetime.now(UTC)).astimezone(zone), last_spoken)
        evidence = Evidence(index, query, meaning, options, self._settings)
        signals = message_signals(evidence) if evidence.in_context else {}
        ranking = Ranking(evidence, signals, lambda keys: self._store.fetch(scope, keys))
        similarity = similarity_of(evidence, signals, ranking.index_scores)
        if options.mode == "keyword":
            allowed &= evidence.keyword > 0
            for phrase in query.quoted:
                allowed &= index.best_of_passages(having_all(index, phrase))
        else:
            allowed &= similarity >= options.similarity_threshold

        start, stop = min(options.offset, index.count), min(options.offset + options.top_k, index.count)
        best = islice(ranking.best_first(allowed), *((0, max(stop, _RERANKED)) if self._reranker else (start, stop)))
        results = [
            to_result(ranked, float(similarity[ranked.message]), evidence.shown_terms, scope.user_id) for ranked in best
        ]
        return self._rerank(query.gist, results)[start:stop] if self._reranker else results

    def _rerank(self, query: str, results: list[SearchResult]) -> list[SearchResult]:
        """Follow the reranker's order. Its interface gives no scores, so each place keeps the one that it had."""
        assert self._reranker is not None
        passages = [
            result.document.model_copy(
                update={
                    "page_content": result.passage,
                    "metadata": result.document.metadata | {"place": place},
                }
            )
            for place, result in enumerate(results)
        ]
        try:
            chosen = self._reranker.compress_documents(passages, query) if passages else []
            return [
                replace(results[one.metadata["place"]], score=slot.score)
                for one, slot in zip(chosen, results, strict=False)
            ]
        except Exception as error:
            raise RetrievalError(f"The reranker failed with {type(error).__name__}.") from error


def _allowed(reading: Reading, options: SearchOptions, narrow: Narrowing | None) -> Mask:
    index = reading.index
    allowed: Mask = np.array([role in options.types for role in ROLES])[index.roles]
    if reading.scope.conversation_id is not None:
        allowed &= index.in_conversation(reading.scope.conversation_id)
    if options.since:
        allowed &= index.times >= options.since.timestamp()
    if options.until:
        allowed &= index.times < options.until.timestamp()
    if reading.labelled is not None:
        allowed &= np.isin(index.seqs, reading.labelled)
    return allowed & narrow(index) if narrow else allowed
