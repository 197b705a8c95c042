"""Complete a prefix from a scope's own words."""

from collections import Counter

import numpy as np

from vsmemory.retrieval.cache import Reading
from vsmemory.retrieval.index import Mask, OwnerIndex
from vsmemory.retrieval.keywords import having_all
from vsmemory.retrieval.log import Integers
from vsmemory.storage.search import SearchStore
from vsmemory.text.stop_words import STOP_WORDS
from vsmemory.text.terms import fold, is_unspaced, locate_terms, runs, word_terms, words

_LONGEST_WORD = 4  # characters of Chinese
_SAMPLES = 3  # passages read for each suggestion wanted


def suggest(reading: Reading, store: SearchStore, prefix: str, limit: int) -> list[str]:
    # Chinese has no spaces to say where the last word starts, so the longest ending that leads somewhere is it.
    starts = sorted({first for _, first, _ in locate_terms(prefix)})
    typed = runs(prefix)[-1:]
    for first in starts[-min(len(typed[0]), _LONGEST_WORD) :] if typed and is_unspaced(typed[0]) else starts[-1:]:
        if found := _words_starting(reading, store, runs(prefix[first:])[0], limit):
            return [prefix[:first] + word for word in found]
    return []


def _words_starting(reading: Reading, store: SearchStore, start: str, limit: int) -> list[str]:
    """The index holds stems, so it picks a few passages, and the words are taken from those."""
    index, conversation = reading.index, reading.scope.conversation_id
    in_scope = np.ones(index.count, bool) if conversation is None else index.in_conversation(conversation)
    in_scope = in_scope[index.message_of]
    if is_unspaced(start):
        passages = np.flatnonzero(having_all(index, start) & in_scope)[-limit * _SAMPLES :]
    else:
        passages = _samples_of_commonest(index, start, in_scope, limit * _SAMPLES)

    found: Counter[str] = Counter()
    for hit in store.fetch(reading.scope, index.keys[passages].tolist()).values():
        text = hit.passage
        spelled = (
            words(text) if is_unspaced(start) else [text[first:last].lower() for _, first, last in locate_terms(text)]
        )
        found.update(word for word in spelled if fold(word).startswith(start) and word not in STOP_WORDS)
    return [word for word, _ in found.most_common(limit)]


def _samples_of_commonest(index: OwnerIndex, start: str, in_scope: Mask, most: int) -> Integers:
    # A stem can be shorter than what is typed: "allergi" is on its way to "allergic", stored as "allerg".
    stems = {*word_terms(start), *(start[:-cut] for cut in (1, 2, 3, 4) if len(start) - cut >= 3)}
    terms = [number for term, number in list(index.vocabulary.items()) if term.startswith(start) or term in stems]
    passages, source = index.occurrences(np.array(terms, np.int64))
    passages, source = passages[in_scope[passages]], source[in_scope[passages]]
    _, firsts, counts = np.unique(source, return_index=True, return_counts=True)
    commonest = np.argsort(-counts, kind="stable")[: most // 2]
    return np.unique(passages[np.concatenate([firsts[commonest], (firsts + counts - 1)[commonest]])])
