import pytest

from vsmemory.text.traits import Trait, asks_when, fingerprint, is_question, refers_back, says_the_same, traits_of


@pytest.mark.parametrize(
    ("text", "traits"),
    [
        ("The kitchen is tidy", Trait(0)),
        ("Really? That is news.", Trait(0)),
        ("Tea or coffee? 🙂", Trait.ASKS),
        ("你喜欢喝茶吗", Trait.ASKS),
        ("I moved last week", Trait.FIRST_PERSON | Trait.TELLS_TIME),
        ("我昨天说了什么？", Trait.ASKS | Trait.FIRST_PERSON | Trait.TELLS_TIME),
    ],
)
def test_traits_are_read_in_both_languages(text, traits):
    assert traits_of(text) == traits


@pytest.mark.parametrize(
    ("tell", "yes", "no"),
    [
        (is_question, ["where do I live", "tea?", "我住在哪里"], ["whole milk", "橘猫"]),
        (asks_when, ["When did I move?", "我什么时候搬家的"], ["Where did I move?", "我搬到哪里了"]),
        (refers_back, ["which one did I prefer?", "我更喜欢哪一款"], ["Is it far from Leeds to Porto by train?"]),
    ],
)
def test_kinds_of_query_are_told_apart(tell, yes, no):
    assert [text for text in yes + no if tell(text)] == yes


def test_filler_says_nothing_new_but_a_negation_or_a_number_does():
    assert says_the_same("Hey, do you remember my cat?", "do you still remember my cat?")
    assert not says_the_same("I like tea", "I don't like tea")
    assert not says_the_same("Room 12", "Room 21")


def test_a_fingerprint_ignores_only_case_spacing_and_punctuation():
    assert fingerprint("Hello,  World!") == fingerprint("hello world")
    assert len({fingerprint(text) for text in ["hello world", "world hello", "?", "!", "👍", "👎"]}) == 6


@pytest.mark.parametrize(
    ("one", "other"),
    [("I write C++", "I write C#"), ("It was -5 degrees", "It was 5 degrees"), ("My blood is A+", "My blood is A-")],
)
def test_a_sign_that_changes_the_fact_is_no_mere_punctuation(one, other):
    assert fingerprint(one) != fingerprint(other)
    assert not says_the_same(one, other)
