import pytest
from hypothesis import given
from hypothesis import strategies as st

from vsmemory.text.terms import contains, fold, index_terms, locate_terms, phrase_terms, runs, word_terms, words

any_text = st.text() | st.text("abÉß '’-1１我对花生过敏ラーメン김치ｶﾞ\u0301😀")


@pytest.mark.parametrize(
    ("one", "other"),
    [("ＲＥＤＩＳ", "redis"), ("Crème", "cre\u0300me"), ("Straße", "STRASSE"), ("it’s", "it's"), ("ｶﾞｽ", "ガス")],
)
def test_case_width_and_accents_make_no_difference(one, other):
    assert fold(one) == fold(other)


def test_words_are_stemmed_and_chinese_is_indexed_by_characters_and_pairs():
    assert index_terms("Running tests, 吃花生!") == ["run", "test", "吃", "花", "生", "吃花", "花生"]


def test_a_chinese_query_is_cut_into_words():
    assert words("我对花生过敏 Redis") == ["我", "对", "花生", "过敏", "redis"]


@pytest.mark.parametrize(
    ("text", "phrase", "expected"),
    [
        ("A Red, panda!", "red panda", True),
        ("bred pandas", "red panda", False),
        ("panda red", "red panda", False),
        ("我家的橘猫很胖", "橘猫", True),
        ("橘色的猫", "橘猫", False),
        ("昨天部署Redis了", "部署 redis", True),
    ],
)
def test_a_phrase_is_contained_only_word_for_word(text, phrase, expected):
    assert contains(text, phrase) is expected


@given(any_text)
def test_terms_survive_being_stored_with_spaces_between_them(text):
    assert " ".join(index_terms(text)).split() == index_terms(text)


@given(any_text)
def test_a_text_is_found_by_each_of_its_words_and_as_a_phrase(text):
    asked = {term for word in words(text) for term in word_terms(word)} | set(phrase_terms(text))
    assert asked <= set(index_terms(text))
    assert not runs(text) or contains(text, text)


@given(st.text("abÉＲß '-1我对花生ラ김😀"))
def test_every_indexed_term_can_be_located(text):
    located = list(locate_terms(text))
    assert sorted(term for term, _, _ in located) == sorted(index_terms(text))
    assert all(term in index_terms(text[start:stop]) for term, start, stop in located)
