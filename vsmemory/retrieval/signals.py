"""What a conversation's structure says about each message. Weights are in `weights.json`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from vsmemory.embedding.local import Floats
from vsmemory.retrieval.evidence import Evidence
from vsmemory.retrieval.index import Mask, OwnerIndex
from vsmemory.retrieval.log import Integers, ranges
from vsmemory.retrieval.structure import answers, by_person
from vsmemory.text.stop_words import STOP_WORDS
from vsmemory.text.terms import word_terms
from vsmemory.text.traits import Trait

Signals = dict[str, NDArray[Any]]

# `alpha` scales these two groups, as it does the keyword and semantic scores.
BY_KEYWORDS = frozenset({"coverage", "keywords_nearby", "shares_rare_words"})
BY_MEANING = frozenset(
    {"stands_out", "answers_match", "sitting_matches", "tokens", "tokens_nearby", "tokens_in_sitting"}
)

_NEARBY = 2  # messages on either side
_DAY = 86_400
_LEADS = 3
_STOP_TERMS = {term for word in STOP_WORDS for term in word_terms(word)}
_RARE = 20  # occurrences


def message_signals(evidence: Evidence) -> Signals:
    """Return the signals that the index alone gives, for every message."""
    index, query = evidence.index, evidence.query
    stands_out = _stands_out(evidence)
    above = np.maximum(stands_out, 0)
    speaker = (
        np.bincount(evidence.named, minlength=len(index.names)).astype(bool)[index.speakers]
        if evidence.named
        else index.by_user & query.first_person
    )
    signals = {
        "stands_out": stands_out,
        "coverage": evidence.coverage,
        "keywords_nearby": _keywords_nearby(evidence),
        "answers_match": np.roll(above, 1) * index.remember(answers),
        "sitting_matches": np.maximum.reduceat(above, index.sitting_starts)[index.sittings],
        "speaker": speaker,
        "date": _near_date(evidence),
        "tells_when": index.has(Trait.TELLS_TIME) & query.asks_when,
        **index.remember(_standing_signals),
    }
    lead = stands_out + 3 * evidence.coverage + 2.5 * speaker + 5 * signals["date"]
    return signals | {"shares_rare_words": _shares_rare_words(evidence, lead)}


def token_signals(evidence: Evidence, messages: Integers, bits: list[bytes | None]) -> Signals:
    """Match each of the query's tokens with the closest token of each shortlisted passage (late interaction)."""
    index, stored = evidence.index, [passage for passage in bits if passage]
    if not (stored and evidence.meaning and evidence.meaning.match_tokens):
        return {}
    closest = evidence.meaning.match_tokens(stored)
    gains = np.zeros((len(bits), closest.shape[1]), np.float32)  # over the median passage
    gains[[bool(passage) for passage in bits]] = 10 * (closest - np.sort(closest, axis=0)[len(closest) // 2])

    steps = messages - messages[:, None]
    same_sitting = index.sittings[messages] == index.sittings[messages][:, None]

    def best_among(others: NDArray[np.bool_]) -> Floats:
        rows, columns = np.nonzero(others)
        return np.asarray(np.maximum.reduceat(gains[columns], rows.searchsorted(np.arange(len(gains)))).mean(axis=1))

    return {
        "tokens": gains.mean(axis=1),
        "tokens_nearby": best_among(same_sitting & (np.abs(steps) <= _NEARBY)),
        "tokens_in_sitting": best_among(same_sitting),
    }


def _standing_signals(index: OwnerIndex) -> Signals:
    """Return the signals that don't depend on the query."""
    length = np.log1p(np.add.reduceat(index.passage_lengths, index.first_passages))
    return {
        "by_person": by_person(index),
        "about_self": index.has(Trait.FIRST_PERSON) & by_person(index),
        "asks": index.has(Trait.ASKS),
        "substance": np.minimum(length, 3.3),
        "length": length,
        "depth_in_sitting": np.log1p(np.arange(index.count) - index.sitting_starts[index.sittings], dtype=np.float32),
    }


def _stands_out(evidence: Evidence) -> Floats:
    """Return a z-score of how much closer a message is to the query than to the owner's other messages."""
    index = evidence.index
    closer = evidence.cosines - index.typicality
    known = closer[index.embedded]
    if evidence.meaning is None or len(known) < 2:
        return np.zeros(index.count, np.float32)
    trust = len(known) / (len(known) + 5)  # a few messages make a poor yardstick
    scores = (closer - known.mean()) * (trust / (known.std() + 1e-6)) * index.embedded
    return index.best_of_passages(np.asarray(scores, np.float32))


def _keywords_nearby(evidence: Evidence) -> Floats:
    """Return the share of the query's IDF that a message has together with its neighbours."""
    index, matches = evidence.index, evidence.matches
    messages = index.message_of[matches.passages]
    starts = np.append(index.sitting_starts, index.count)
    sitting = index.sittings[messages]
    first, stop = (
        np.maximum(messages - _NEARBY, starts[sitting]),
        np.minimum(messages + _NEARBY + 1, starts[sitting + 1]),
    )
    # Matches come sorted by term and position: each window starts where the same term's last one stopped.
    same_term = matches.columns[1:] == matches.columns[:-1]
    first[1:] = np.maximum(first[1:], stop[:-1] * same_term)
    covered, source = ranges(first, stop)
    return np.bincount(covered, matches.shares[matches.columns][source], index.count).astype(np.float32)


def _near_date(evidence: Evidence) -> Floats:
    """Return 1 within a period that the query names, fading after it: people tell of things days later."""
    times, nearness = evidence.index.times, np.zeros(evidence.index.count, np.float32)
    for period in evidence.query.periods:
        days_after = np.maximum(times - period.end.timestamp(), 0) / _DAY
        fading = np.where(days_after > 0, 0.8 * np.exp(-days_after / 7), 1)
        nearness = np.maximum(nearness, fading * (times >= period.start.timestamp()), dtype=np.float32)
    return nearness


def _rare_terms(index: OwnerIndex) -> Mask:
    rare: Mask = index.frequencies < _RARE
    rare[[number for term in _STOP_TERMS if (number := index.term_number(term)) is not None]] = False
    return rare


def _shares_rare_words(evidence: Evidence, lead: Floats) -> Floats:
    """Return how strongly rare words tie a message to the best matches: the second hop of a question."""
    index = evidence.index
    leaders = np.argpartition(-lead, min(_LEADS, index.count - 1))[:_LEADS]
    trust = np.exp(lead[leaders] - lead[leaders].max())
    rare = index.remember(_rare_terms).copy()
    rare[[index.vocabulary[term] for term in evidence.matches.terms]] = False

    held = [list(set(terms[rare[terms]].tolist())) for terms in map(index.terms_of, evidence.best_passages(leaders))]
    terms = np.array([term for own in held for term in own], np.int64)
    leader_of = np.repeat(np.arange(len(leaders)), [len(own) for own in held])
    passages, source = index.occurrences(terms)
    tied, column = np.unique(np.append(leaders, index.message_of[passages]), return_inverse=True)
    ties = np.zeros((len(leaders), len(tied)))
    np.add.at(ties, (leader_of[source], column[len(leaders) :]), 1 / index.frequencies[terms][source])
    # A leader is tied to itself by every word. It counts as much as its closest partner instead.
    itself = np.arange(len(leaders)), column[: len(leaders)]
    ties[itself] = 0
    ties[itself] = ties.max(axis=1)

    strength = np.zeros(index.count, np.float32)
    strength[tied] = trust / trust.sum() @ np.log1p(ties)
    return strength
