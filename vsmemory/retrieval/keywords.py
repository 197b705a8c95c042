"""Match a query's terms in an index, and score them with BM25."""

from dataclasses import dataclass

import numpy as np

from vsmemory.embedding.local import Floats
from vsmemory.retrieval.index import Mask, OwnerIndex
from vsmemory.retrieval.log import Integers
from vsmemory.retrieval.query import Query
from vsmemory.text.stop_words import STOP_WORDS
from vsmemory.text.terms import is_unspaced, phrase_terms, word_terms, words

_K1, _B = 1.2, 0.5
_CHARACTER_WEIGHT = 0.5  # of a character of a Chinese word, beside the word itself
_PRIOR_PASSAGES = 50  # imagined, and with none of the terms: in a tiny scope, one match doesn't make a word common
_MOST_TERMS = 64


@dataclass(frozen=True)
class Matches:
    """One entry for each query term in each passage that has it."""

    terms: frozenset[str]  # as indexed, with synonyms and corrections
    passages: Integers
    columns: Integers  # which of the query's terms
    shares: Floats  # each query term's part of their total IDF
    bm25: Floats  # by passage, divided by the query's total IDF: a junk match stays low even if it is the best
    coverage: Floats  # by passage, the share of the query's IDF that it has


def weigh_terms(query: Query, ignored: frozenset[str], *, loose: bool) -> dict[str, float]:
    """Return the query's terms. A `loose` search also counts the characters of Chinese words."""
    chosen = query.words or ([] if loose else words(query.text))
    weights = {term: 1.0 for word in chosen for term in word_terms(word)}
    if loose:
        for character in "".join(filter(is_unspaced, chosen)):
            if character not in STOP_WORDS:
                weights.setdefault(character, _CHARACTER_WEIGHT)
    return {term: weight for term, weight in weights.items() if term not in ignored} or weights


def match(index: OwnerIndex, weights: dict[str, float], alternatives: dict[str, list[str]]) -> Matches:
    spellings = [
        (spelling, column, number)
        for column, term in enumerate(weights)
        for spelling in (term, *alternatives.get(term, ()))
        if (number := index.term_number(spelling)) is not None
    ]
    columns, numbers = (np.array([entry[part] for entry in spellings], np.int64) for part in (1, 2))
    if len(numbers) > _MOST_TERMS:
        rarest = np.argsort(index.frequencies[numbers], kind="stable")[:_MOST_TERMS]
        columns, numbers = columns[rarest], numbers[rarest]

    total = len(index.keys)
    passages, source = index.occurrences(numbers)
    pairs, counts = np.unique(columns[source] * total + passages, return_counts=True)
    columns, passages = np.divmod(pairs, total)
    having = np.bincount(columns, minlength=len(weights))
    idf = np.log1p((total + _PRIOR_PASSAGES - having + 0.5) / (having + 0.5)) * list(weights.values())
    shares = (idf / idf.sum()).astype(np.float32)

    lengths = index.passage_lengths[passages] / max(index.passage_lengths.mean(), 1)
    saturation = counts * (_K1 + 1) / (counts + _K1 * (1 - _B + _B * lengths))
    return Matches(
        frozenset(entry[0] for entry in spellings),
        passages,
        columns,
        shares,
        np.bincount(passages, shares[columns] * saturation, total).astype(np.float32),
        np.bincount(passages, shares[columns], total).astype(np.float32),
    )


def having_all(index: OwnerIndex, phrase: str) -> Mask:
    """Tell which passages have every term of a phrase."""
    found = np.ones(len(index.keys), bool)
    for term in set(phrase_terms(phrase)):
        has_term = np.zeros_like(found)
        if (number := index.term_number(term)) is not None:
            has_term[index.occurrences(np.array([number]))[0]] = True
        found &= has_term
    return found
