"""Read a query: its words, phrases, codes and dates."""

import re
from dataclasses import dataclass
from datetime import datetime

from vsmemory.text.dates import Period, find_periods
from vsmemory.text.passages import PASSAGE_TOKENS, both_ends
from vsmemory.text.stop_words import STOP_WORDS
from vsmemory.text.terms import is_unspaced, runs, words
from vsmemory.text.traits import Trait, asks_when, is_about_self, is_question, traits_of

_QUOTED = re.compile(r'"([^"]{1,200})"|“([^”]{1,200})”')
# Letters with digits, as in QP-903 or X57TR, or a number too long to be an amount or a year.
_CODE = re.compile(r"\b(?:[a-z]{1,8}-?\d{3,}[\w-]*|(?=\w*\d[a-z]+\d)\w{5,}|(?!\d+000\b)\d{6,}\w*)\b", re.ASCII | re.I)
_LONGEST_KEYWORD_QUERY = 12


@dataclass(frozen=True)
class Query:
    text: str
    gist: str  # what is embedded: all of a short query, both ends of a long one
    words: list[str]  # folded, and without stop words
    quoted: list[str]
    codes: list[str]
    verbatim: bool  # whether a message that has it word for word ranks ahead
    now: datetime
    periods: list[Period]
    first_person: bool
    about_self: bool
    asks_when: bool
    language: str

    @property
    def is_keywords(self) -> bool:
        return self.verbatim and len(self.words) <= 3


def gist_of(text: str) -> str:
    return both_ends(text, PASSAGE_TOKENS)


def parse_query(text: str, now: datetime, last_spoken: datetime) -> Query:
    gist, every_word = gist_of(text), words(text)
    content = [word for word in every_word if word not in STOP_WORDS]
    chinese = 2 * sum(map(is_unspaced, every_word)) > len(every_word)
    return Query(
        text=text,
        gist=gist,
        words=list(dict.fromkeys(content)),
        quoted=[phrase for match in _QUOTED.finditer(gist) if runs(phrase := match[1] or match[2])],
        codes=_CODE.findall(gist),
        verbatim=0 < len(every_word) <= _LONGEST_KEYWORD_QUERY and not is_question(gist),
        now=now,
        periods=find_periods(gist, now, last_spoken),
        first_person=Trait.FIRST_PERSON in traits_of(gist),
        about_self=is_about_self(gist),
        asks_when=asks_when(gist),
        language="zh" if chinese else "en",
    )
