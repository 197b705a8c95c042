import pytest
from hypothesis import given
from hypothesis import strategies as st

from vsmemory.web.wording import CATALOGUES, Wording, choose_language


@pytest.mark.parametrize(
    ("accepted", "language"),
    [
        ("zh-CN,zh;q=0.9,en;q=0.8", "zh"),
        ("en-US,en;q=0.9,zh;q=0.8", "en"),
        ("fr, ZH-Hant-TW;q=0.5", "zh"),
        ("en;q=0.2, zh;q=0.7", "zh"),
        ("zh, en", "zh"),
        ("zh;q=0", "en"),
        ("", "en"),
    ],
)
def test_the_best_liked_language_is_chosen(accepted, language):
    assert choose_language(accepted) == language


@given(st.text("zhen-;q=01., *"))
def test_any_header_gives_a_language_that_we_have(accepted):
    assert choose_language(accepted) in CATALOGUES


def test_both_languages_have_the_same_phrases():
    english, chinese = CATALOGUES.values()
    assert english.keys() == chinese.keys()
    for kind in ("roles", "relations", "signals"):
        assert english[kind].keys() == chinese[kind].keys()


def test_english_counts_have_a_singular():
    assert [Wording("en")("message_count", count=count) for count in (1, 1200)] == ["1 message", "1,200 messages"]


def test_an_unknown_signal_shows_under_its_own_name():
    assert [Wording("zh").name("signals", name) for name in ("semantic", "new_signal")] == ["语义", "new_signal"]
