"""Other terms that may stand for a query's: synonyms and corrections of typos."""

from collections.abc import Collection, Sequence

from vsmemory.retrieval.index import OwnerIndex
from vsmemory.retrieval.query import Query
from vsmemory.text.terms import contains, phrase_terms, word_terms

_SHORTEST_CORRECTED = 5  # shorter words are a letter away from too many others
_MOST_CORRECTED = 8


def occurs(index: OwnerIndex, term: str) -> int:
    """Count a term's occurrences in the messages that exist now."""
    number = index.term_number(term)
    return 0 if number is None else int(index.frequencies[number])


def synonyms(
    index: OwnerIndex, terms: Collection[str], query: Query, groups: Sequence[Sequence[str]]
) -> dict[str, list[str]]:
    """A synonym of several terms is represented by its rarest."""
    found: dict[str, list[str]] = {}
    for group in groups:
        phrases = {phrase: own for phrase in group if (own := phrase_terms(phrase))}
        for phrase, own in phrases.items():
            if all(term in terms for term in own) or contains(query.gist, phrase):
                others = [
                    min(other, key=lambda term: occurs(index, term)) for other in phrases.values() if other != own
                ]
                for term in own:
                    found.setdefault(term, []).extend(others)
    return found


def corrections(index: OwnerIndex, query: Query) -> dict[str, list[str]]:
    """Map each word that the owner never used to the owner's terms one slip away, or two for a long word."""
    long_words = (
        word for word in query.words if len(word) >= _SHORTEST_CORRECTED and word.isascii() and word.isalpha()
    )
    unknown = [term for word in long_words for term in word_terms(word) if not occurs(index, term)]
    if not unknown:
        return {}
    from rapidfuzz import distance, process

    known, found = list(index.vocabulary), {}
    for term in unknown[:_MOST_CORRECTED]:
        slips = 2 if len(term) >= 8 else 1
        near = process.extract(term, known, scorer=distance.OSA.distance, score_cutoff=slips, limit=None)
        found[term] = [other for other, _, _ in near if other[0] == term[0] and other.isalpha()]
    return found
