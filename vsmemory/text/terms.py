"""The terms that keyword search compares.

A word is folded and stemmed. Scripts that run words together are indexed by characters and by pairs of
them, so a stored text matches however a dictionary would have cut it; only queries are cut into words.
"""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

import Stemmer

_HAN = "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
_UNSPACED = _HAN + "\u0e01-\u0e4e\u3041-\u30fa\u30fc\uac00-\ud7a3\uff66-\uff9f"  # Thai, kana, Hangul
_MARKS = "\u0300-\u036f\u0900-\u0963\u0966-\u0dff"  # accents and Indic vowel signs, which \w leaves out
_LETTERS = rf"(?:[^\W_{_UNSPACED}]|[{_MARKS}])+"
_RUN = re.compile(rf"[{_UNSPACED}]+|{_LETTERS}(?:['’]{_LETTERS})*|[\u2600-\u27bf\U0001f300-\U0001faff]")
_UNSPACED_START = re.compile(f"[{_UNSPACED}]")
_HAN_ONLY = re.compile(f"[{_HAN}]+")
_ACCENT = re.compile("[\u0300-\u036f]")
_LONGEST_TERM = 64
_FOLDED_AT_ONCE = 1000

_stemmer = Stemmer.Stemmer("english", 0)


def fold(text: str) -> str:
    """Remove differences of case, width and accents."""
    if text.isascii():
        return text.lower()
    if len(text) > _FOLDED_AT_ONCE:  # normalising a long run of combining marks takes quadratic time
        return "".join(fold(text[at : at + _FOLDED_AT_ONCE]) for at in range(0, len(text), _FOLDED_AT_ONCE))
    bare = _ACCENT.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", bare).replace("’", "'")


def is_unspaced(word: str) -> bool:
    return _UNSPACED_START.match(word) is not None


def runs(text: str) -> list[str]:
    """Return the folded words and unspaced stretches of a text, without its punctuation."""
    return _RUN.findall(fold(text))


def words(text: str) -> list[str]:
    """Return a text's folded words, with Chinese cut by a dictionary."""
    return [word for run in runs(text) for word in (_cut(run) if _HAN_ONLY.fullmatch(run) else [run])]


def word_terms(word: str) -> list[str]:
    """Return the terms that a text must hold to contain a folded word."""
    return (_pairs(word) or [word]) if is_unspaced(word) else [_stem(word)]


def phrase_terms(phrase: str) -> list[str]:
    """Return the terms that a text must hold to contain a phrase."""
    return [term for run in runs(phrase) for term in word_terms(run)]


def contains(text: str, phrase: str) -> bool:
    """Tell whether a text has a phrase word for word, whatever the case and punctuation."""
    wanted = runs(phrase)
    before, after = ("" if is_unspaced(run) else " " for run in (wanted[0], wanted[-1]))
    return f"{before}{' '.join(wanted)}{after}" in f" {' '.join(runs(text))} "


def index_terms(text: str) -> list[str]:
    """Return every term under which a stored text is found."""
    terms: list[str] = []
    for run in runs(text):
        terms += [*run, *_pairs(run)] if is_unspaced(run) else [_stem(run)]
    return terms


def locate_terms(text: str) -> Iterator[tuple[str, int, int]]:
    """Yield each term of a text with the start and stop of what it stands for."""
    for match in _RUN.finditer(text):
        if is_unspaced(match[0]):
            for start in range(*match.span()):
                for stop in range(start + 1, min(start + 2, match.end()) + 1):
                    yield fold(text[start:stop]), start, stop
        else:
            yield _stem(fold(match[0])), *match.span()


def _pairs(run: str) -> list[str]:
    return [run[at : at + 2] for at in range(len(run) - 1)]


def _cut(run: str) -> list[str]:
    import rjieba  # its dictionary takes 30 MB, which English never needs

    return list(rjieba.cut(run))


@lru_cache(maxsize=50_000)
def _stem(word: str) -> str:
    return str(_stemmer.stemWord(word[:_LONGEST_TERM]))
