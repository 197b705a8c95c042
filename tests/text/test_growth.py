"""The work on a text grows in step with its length, however odd the text."""

import time
from datetime import UTC, datetime
from timeit import repeat

import pytest

from vsmemory.text.cleaning import clean
from vsmemory.text.dates import find_periods
from vsmemory.text.passages import split
from vsmemory.text.terms import index_terms, locate_terms, words
from vsmemory.text.traits import fingerprint, is_question, traits_of

UNITS = {
    "one letter": "a",
    "one Chinese character": "猫",
    "digits": "1",
    "punctuation": "!?.",
    "full stops": ". ",
    "spaces": " ",
    "lines": "a\n",
    "apostrophes": "a'",
    "combining marks": "\u0316\u0301",
    "joined emoji": "👨\u200d",
    "flags": "🇨",
}
FUNCTIONS = {
    **{function.__name__: function for function in (clean, split, index_terms, words, fingerprint, traits_of)},
    "is_question": is_question,
    "locate_terms": lambda text: list(locate_terms(text)),
    "find_periods": lambda text: find_periods(f"yesterday 昨天 May 2025 {text}", datetime(2025, 6, 1, tzinfo=UTC)),
}
SHORT, FACTOR = 2500, 12


def cpu_seconds(function, text):
    return min(repeat(lambda: function(text), timer=time.thread_time, number=1, repeat=2))


@pytest.mark.parametrize("unit", UNITS.values(), ids=UNITS)
def test_twelve_times_the_text_is_far_from_144_times_the_work(unit):
    long = (unit * SHORT * FACTOR)[: SHORT * FACTOR]
    quadratic = [
        name
        for name, function in FUNCTIONS.items()
        if cpu_seconds(function, long) > 4 * FACTOR * max(cpu_seconds(function, long[:SHORT]), 0.0005)
    ]
    assert quadratic == []


@pytest.mark.parametrize("unit", ["a", "word "])
def test_splitting_keeps_in_step_up_to_long_messages(unit):
    long = unit * (600_000 // len(unit))
    assert cpu_seconds(split, long) < 4 * FACTOR * max(cpu_seconds(split, long[: len(long) // FACTOR]), 0.0005)
