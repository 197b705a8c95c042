"""What kind of utterance a text is, in English or Chinese."""

import hashlib
import re
from enum import IntFlag

from vsmemory.text.stop_words import FILLER, STOP_WORDS
from vsmemory.text.terms import fold, runs, words


class Trait(IntFlag):
    """Stored with each passage, so the values are fixed."""

    ASKS = 1  # ends in a question
    FIRST_PERSON = 2
    TELLS_TIME = 4


_PATTERNS = {
    Trait.ASKS: r"(?:\?|[吗呢])[^\w\u3400-\u9fff]{0,8}$",
    Trait.FIRST_PERSON: r"\b(?:i|my|me|mine|we|our)\b|我|咱",
    Trait.TELLS_TIME: (
        r"\b(?:yesterday|today|tonight|tomorrow|ago|recently|since|last|next|weekend|weeks?|months?|years?"
        r"|(?:mon|tues|wednes|thurs|fri|satur|sun)day|january|february|march|april|june|july|august"
        r"|september|october|november|december|(?:19|20)\d\d)\b"
        r"|[昨今明前后去][天晚年]|[上下这本]个?(?:周|星期|月)|(?:周|星期)[一二三四五六日末]|[\d一二两三四五六七八九十][年月日号点]"
    ),
}
_TRAITS = {trait: re.compile(pattern, re.ASCII) for trait, pattern in _PATTERNS.items()}
_QUESTION = re.compile(
    r"\?|^(?:wh(?:at|en|ere|ich|o|y)|how|(?:do|does|did|is|are|am|was|can|have|should) (?:i|you|we|my))\b"
    r"|[吗呢]$|什么|怎么|哪|谁|多少"
)
_ASKS_TO_BE_TAUGHT = re.compile(
    r"\b(?:how (?:to|can|do i|does)|explain|teach me|to learn|understand|curious)\b"
    r"|(?:怎么|怎样|如何)(?!样)|讲讲|解释|教我|想学|[搞弄看]不?懂|好奇|举.?例"
)
_SIGN = re.compile(r"[+#%$€£¥<>=*/]|(?<=\w)-(?!\w)|-(?=\d)")  # A+ is not A-, nor -5 the same as 5
_REQUEST = re.compile(r"\b(?:remind|tell|for) me\b|^(?:suggest|recommend|list|name)\b|(?:帮|给|提醒|告诉)我")
_ONCE_MORE = {"again", "still", "还"}  # news in a statement, but not in a question
_ASKS_WHEN = re.compile(
    r"\b(?:when|how long|(?:what|which) (?:day|date|month|year|time))\b|什么时候|何时|哪一?[天年]|几[月号点]|多久"
)
_REFERS_BACK = re.compile(
    r"\b(?:ones?|it|that|them|those|these|they|he|she|him|her)\b|[哪那这]一?[个款些种台]|[它他她]"
)


def traits_of(text: str) -> Trait:
    folded = fold(text).strip()
    return Trait(sum(trait for trait, pattern in _TRAITS.items() if pattern.search(folded)))


def is_question(query: str) -> bool:
    """Tell a question, with or without its mark, from keywords or a statement."""
    return _QUESTION.search(fold(query).strip()) is not None


def is_about_self(query: str) -> bool:
    """Tell "what can't I eat?" from "how do I tie a bowline?", where anyone could be the "I", and from chat."""
    asks = is_question(query) or _REQUEST.search(fold(query)) is not None
    return asks and Trait.FIRST_PERSON in traits_of(query) and not _ASKS_TO_BE_TAUGHT.search(fold(query))


def asks_when(query: str) -> bool:
    return _ASKS_WHEN.search(fold(query)) is not None


def refers_back(query: str) -> bool:
    """Tell whether a short query points at something said before, as "which one?" does."""
    if len(query) > 200:
        return False
    rest, pointers = _REFERS_BACK.subn(" ", fold(query))
    return pointers > 0 and len(set(words(rest)) - STOP_WORDS) <= 2


def _marks(text: str) -> list[str]:
    """Return the punctuation that changes what a text says."""
    return _SIGN.findall(text) + ["?"] * bool(_TRAITS[Trait.ASKS].search(fold(text[-20:]).strip()))


def says_the_same(one: str, other: str) -> bool:
    """Tell whether two texts differ only in filler words."""
    filler = FILLER | _ONCE_MORE if "?" in _marks(one) else FILLER
    first, second = ([word for word in words(text) if word not in filler] + _marks(text) for text in (one, other))
    return first == second


def fingerprint(text: str) -> int:
    """Return a number shared by texts that differ only in case, spacing and punctuation."""
    digest = hashlib.blake2b(" ".join((runs(text) or [text]) + _marks(text)).encode(errors="replace"), digest_size=8)
    return int.from_bytes(digest.digest(), signed=True)
