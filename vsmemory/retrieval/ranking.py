"""Order messages: all of them by what the index knows, then the best few by their text and tokens too."""

import json
from collections.abc import Callable, Iterator
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from vsmemory.embedding.local import Floats
from vsmemory.retrieval.evidence import Evidence
from vsmemory.retrieval.index import Mask
from vsmemory.retrieval.keywords import having_all
from vsmemory.retrieval.log import Integers
from vsmemory.retrieval.signals import BY_KEYWORDS, BY_MEANING, Signals, token_signals
from vsmemory.retrieval.structure import last_repeats, lift_successors
from vsmemory.storage.search import Hit
from vsmemory.text.terms import contains
from vsmemory.text.traits import says_the_same

# "index" weighs the signals of every message; "shortlist" weighs them again beside the token signals.
WEIGHTS: dict[str, dict[str, float]] = json.loads((files("vsmemory.retrieval") / "weights.json").read_bytes())
FITTED_ALPHA = 0.3
SHORTLIST = 40

_HEAD = 1000
_VERBATIM = 5.0  # added to the keyword score, which is otherwise at most about 1
_NEAR_IDENTICAL = 0.95  # cosine


class Ranked(NamedTuple):
    message: int
    passage: int
    hit: Hit
    score: float
    parts: dict[str, float] | None  # when asked to explain; they add up to the score


class Ranking:
    def __init__(self, evidence: Evidence, signals: Signals, fetch: Callable[[list[int]], dict[int, Hit]]) -> None:
        self._evidence = evidence
        self._index = evidence.index
        self._fetch = fetch
        self._signals: Signals = {"keyword": evidence.keyword, "semantic": evidence.semantic} | signals
        weights = self._weights("index")
        self.index_scores: Floats = np.zeros(self._index.count, np.float32)
        for name, values in self._signals.items():
            self.index_scores += values * np.float32(weights[name])

    def best_first(self, allowed: Mask) -> Iterator[Ranked]:
        """Yield messages, reading from the store only as far as the caller goes."""
        evidence, options = self._evidence, self._evidence.options
        phrases = evidence.query.quoted if options.mode == "keyword" else []
        size = SHORTLIST if evidence.in_context else options.offset + options.top_k
        scores = lift_successors(self._index, np.where(allowed, self.index_scores, -np.inf))
        may_be_verbatim = self._may_be_verbatim() & allowed
        # Sorting a large scope takes longer than scoring it, so at first only its head is sorted.
        order = self._sorted(scores, _best(scores, allowed, size + _HEAD) | _best(scores, may_be_verbatim, _HEAD))
        shortlisted = may_be_verbatim[order]
        shortlisted[np.flatnonzero(shortlisted)[SHORTLIST:]] = False
        shortlisted[:size] = True

        batch, rest = self._rank(order[shortlisted], may_be_verbatim), None
        kept: list[Ranked] = []
        while True:
            for ranked in batch:
                if all(contains(ranked.hit.content, p) for p in phrases) and not self._repeats(ranked, kept):
                    kept.append(ranked)
                    yield ranked
            if rest is None:
                rest = self._sorted(scores, allowed)
                rest = rest[~np.isin(rest, order[shortlisted])]
            if not len(rest):
                return
            size = min(2 * size, _HEAD)
            batch, rest = self._rank(rest[:size], ceiling=batch[-1].score if batch else np.inf), rest[size:]

    def _sorted(self, scores: Floats, among: Mask) -> Integers:
        """Return messages by their scores, the newer first where those are equal."""
        index, messages = self._index, np.flatnonzero(among)
        order = messages[np.lexsort((-index.seqs[messages], -scores[messages]))]
        if self._evidence.in_context:  # identical messages take one place
            order = order[np.sort(np.unique(index.fingerprints[order], return_index=True)[1])]
            if not self._evidence.query.periods:  # what was said again holds again, so its last time shows
                latest = index.remember(last_repeats)[order]
                order = np.where(np.isfinite(scores[latest]), latest, order)
        return np.asarray(order)

    def _may_be_verbatim(self) -> Mask:
        query = self._evidence.query
        if not (query.verbatim and self._evidence.alpha):
            return np.zeros(self._index.count, bool)
        return self._index.best_of_passages(having_all(self._index, query.text))

    def _rank(self, messages: Integers, may_be_verbatim: Mask | None = None, ceiling: float = np.inf) -> list[Ranked]:
        """Score the shortlist, which `may_be_verbatim` comes with, or a later batch, which stays under `ceiling`."""
        evidence, index = self._evidence, self._index
        passages = evidence.best_passages(messages)
        found = self._fetch(index.keys[passages].tolist())
        exists = np.array(
            [key in found for key in index.keys[passages].tolist()], bool
        )  # one may just have been deleted
        messages, passages = messages[exists], passages[exists]
        hits = [found[key] for key in index.keys[passages].tolist()]
        if not hits:
            return []

        signals, stage = {name: values[messages] for name, values in self._signals.items()}, "index"
        if may_be_verbatim is not None:
            verbatim = [
                may and contains(hit.content, evidence.query.text)
                for may, hit in zip(may_be_verbatim[messages], hits, strict=True)
            ]
            signals["verbatim"] = np.array(verbatim)
            if evidence.in_context and (tokens := token_signals(evidence, messages, [hit.tokens for hit in hits])):
                signals, stage = signals | tokens, "shortlist"
        weights = self._weights(stage)
        parts = {name: values * weights[name] for name, values in signals.items()}
        scores = sum(parts.values(), np.zeros(len(hits)))
        if index.links:
            spread = np.full(index.count, -np.inf)
            spread[messages] = scores
            parts["supersedes"] = lift_successors(index, spread)[messages] - scores
            scores += parts["supersedes"]
        if (excess := scores.max() - ceiling) > 0:
            parts["past_shortlist"] = np.full(len(hits), -excess)
            scores = np.minimum(scores - excess, ceiling)

        def explained(at: int) -> dict[str, float] | None:
            return (
                {name: float(part[at]) for name, part in parts.items() if part[at]}
                if evidence.options.explain
                else None
            )

        return [
            Ranked(int(messages[at]), int(passages[at]), hits[at], float(scores[at]), explained(at))
            for at in np.argsort(-scores, kind="stable").tolist()
        ]

    def _weights(self, stage: str) -> dict[str, float]:
        alpha = self._evidence.alpha
        scale = dict.fromkeys(BY_KEYWORDS, alpha / FITTED_ALPHA) | dict.fromkeys(
            BY_MEANING, (1 - alpha) / (1 - FITTED_ALPHA)
        )
        fitted = {name: weight * scale.get(name, 1) for name, weight in WEIGHTS[stage].items()}
        return fitted | {"keyword": alpha, "semantic": 1 - alpha, "verbatim": alpha * _VERBATIM}

    def _repeats(self, ranked: Ranked, kept: list[Ranked]) -> bool:
        """Tell whether a message adds nothing to a better one."""
        index = self._index
        if not (self._evidence.in_context and index.embedded[ranked.passage]):
            return False
        vector, text = index.vector_of(ranked.passage), ranked.hit.content
        return any(
            index.embedded[other.passage]
            and vector @ index.vector_of(other.passage) >= _NEAR_IDENTICAL
            and says_the_same(text, other.hit.content)
            for other in kept[-SHORTLIST:]
        )


def _best(scores: Floats, among: Mask, count: int) -> Mask:
    chosen = scores[among]
    return among & (scores >= np.partition(chosen, -count)[-count]) if len(chosen) > count else among
