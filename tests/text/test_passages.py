from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from vsmemory.text.passages import PASSAGE_TOKENS, both_ends, count_tokens, shorten, split

pieces = st.sampled_from(["word ", "A sentence. ", "\n\n", "猫", "今天下雨。", "😀", "x", " ", "\x1f"])
long_texts = st.lists(st.builds(str.__mul__, pieces, st.integers(1, 900)), min_size=1, max_size=5).map("".join)


def test_a_short_text_is_one_passage():
    assert split(" Hello. ") == [(0, 8)]


def test_passages_end_where_sentences_do():
    for sentence in ("Nothing much happened on that day. ", "那一天并没有发生什么特别的事情。"):
        text = sentence * 400
        assert {text[start:stop].count(sentence.strip()) > 1 for start, stop in split(text)[:-1]} == {True}
        assert {text[stop - 1] for _, stop in split(text)} <= {".", "。", " "}


@given(long_texts.filter(str.strip))
def test_passages_are_in_order_bounded_never_blank_and_lose_only_white_space(text):
    spans = split(text)
    passages = [text[start:stop] for start, stop in spans]
    assert all(one[1] <= other[0] for one, other in pairwise(spans))
    assert all(passage.strip() and len(passage) <= 3 * PASSAGE_TOKENS for passage in passages)
    assert "".join("".join(passages).split()) == "".join(text.split())


@given(st.text() | long_texts, st.integers(2, 300))
def test_a_shortened_text_fits_and_is_the_start_of_the_original(text, tokens):
    short = shorten(text, tokens)
    assert count_tokens(short) <= tokens
    assert short == text if count_tokens(text) <= tokens else text.startswith(short.removesuffix("…"))


@given(long_texts)
def test_both_ends_of_a_long_text_are_kept(middle):
    kept = both_ends(f"开头 {middle} the end?", 20)
    assert count_tokens(kept) <= 20
    assert kept.startswith("开头")
    assert kept.endswith("the end?")
