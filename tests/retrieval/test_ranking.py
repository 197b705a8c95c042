import pytest
from langchain_core.documents import BaseDocumentCompressor

from tests.retrieval.everyday import CAT, CHINESE, ENGLISH, ids, said
from tests.scripted import texts
from vsmemory import RetrievalError


class Alphabetical(BaseDocumentCompressor):
    keep: int = 20

    def compress_documents(self, documents, query, callbacks=None):
        return sorted(documents, key=lambda document: document.page_content)[: self.keep]


class Failing(BaseDocumentCompressor):
    def compress_documents(self, documents, query, callbacks=None):
        raise ConnectionError(query)


def scores(memory, query, **arguments):
    found = memory.search(query, conversation_id="c1", similarity_threshold=0, top_k=50, **arguments)
    assert len(set(ids(found))) == len(found)
    assert [result.score for result in found] == sorted((result.score for result in found), reverse=True)
    return {result.document.id: result.score for result in found}


@pytest.mark.parametrize(("given", "alpha"), [(None, 0.3), (0, 0), (0.8, 0.8), (1, 1)])
def test_without_context_the_score_is_the_weighted_sum_of_the_two_modes(memory, given, alpha):
    memory.add("c1", [*CHINESE, "邻居家的猫生了三只小猫"])
    keyword, semantic = (scores(memory, "猫", mode=mode) for mode in ("keyword", "semantic"))
    assert (len(keyword), len(semantic)) == (2, 11)
    expected = {id: alpha * keyword.get(id, 0) + (1 - alpha) * score for id, score in semantic.items()}
    assert scores(memory, "猫", alpha=given, context=False) == pytest.approx(expected, abs=1e-5)


def test_alpha_moves_the_ranking_between_meaning_and_words(memory):
    by_meaning, by_words = "My physician prescribed antibiotics", "Doctor Who is on television tonight"
    memory.add("c1", [by_meaning, by_words, *ENGLISH[:6]])
    for alpha, best in [(0, by_meaning), (1, by_words)]:
        found = memory.search("doctor medicine pills", conversation_id="c1", alpha=alpha, similarity_threshold=0)
        assert texts(found)[0] == best


@pytest.mark.parametrize("context", [True, False])
def test_the_exact_match_comes_first(memory, context):
    memory.add("c1", [*CHINESE, "橘色的猫", "我喜欢猫", "猫爱吃橘子"])
    assert texts(memory.search("橘猫", conversation_id="c1", context=context))[0] == CAT


def test_explain_gives_signals_that_add_up_to_the_score(memory):
    memory.add("c1", ENGLISH)
    plain, explained, bare = (
        memory.search("Do I play the cello?", conversation_id="c1", similarity_threshold=0, **arguments)
        for arguments in ({}, {"explain": True}, {"explain": True, "context": False})
    )
    assert [result.signals for result in plain] == [None] * 5
    assert ids(explained) == ids(plain)
    assert [sum(result.signals.values()) for result in explained] == pytest.approx([one.score for one in plain])
    assert set(explained[0].signals) > set(bare[0].signals) == {"keyword", "semantic"}


def test_a_later_correction_is_recalled_dated_and_last(memory):
    memory.add("c1", said("I moved to Porto", timestamp="2025-06-10"))
    memory.add("c1", said("I live in Leeds", timestamp="2025-01-10"))
    memory.add("c1", [said(text, timestamp="2025-03-01") for text in ENGLISH])
    last = memory.get("c1", "where do I live?")[-1]
    assert (last.text, last.additional_kwargs["timestamp"]) == ("I moved to Porto", "2025-06-10T00:00:00+00:00")


@pytest.mark.parametrize("query", ["What did I tell you yesterday?", "我昨天说了什么？"])
@pytest.mark.parametrize(("zone", "day"), [("Asia/Shanghai", "9 March"), ("UTC", "8 March")])
def test_yesterday_is_the_previous_day_in_the_configured_zone(make_memory, query, zone, day):
    memory = make_memory(time_zone=zone)
    times = {"8 March": "2025-03-08T12:00", "9 March": "2025-03-09T12:00", "10 March": "2025-03-10T00:10"}
    for (id, time), text in zip(times.items(), ENGLISH[3:], strict=False):
        memory.add("c1", said(text, id=id, timestamp=f"{time}+08:00"))
    assert ids(memory.search(query, conversation_id="c1", now="2025-03-10T00:30+08:00"))[0] == day


def test_times_without_a_zone_are_in_the_configured_one(make_memory):
    memory = make_memory(time_zone="Asia/Shanghai")
    memory.add("c1", said("walnut", timestamp="2025-03-10T00:10"))
    [result] = memory.search("walnut", conversation_id="c1", since="2025-03-10")
    assert result.document.metadata["timestamp"] == "2025-03-09T16:10:00+00:00"


def test_repeated_questions_take_one_place_and_do_not_crowd_out_the_fact(memory):
    memory.add("c1", "My cat is called Biscuit")
    for opening in ["", "Hey, ", "So, ", "Please, ", "Well, "] * 2:
        memory.add("c1", [("user", f"{opening}do you remember my cat?"), ("assistant", "I don't know")])
    found = texts(memory.search("do you remember my cat?", conversation_id="c1"))
    assert "My cat is called Biscuit" in found
    assert sum("remember my cat" in text for text in found) <= 1


def test_messages_that_differ_in_one_fact_both_keep_their_place(memory):
    codes = ["The code for the front door is 4821", "The code for the front door is 4812"]
    memory.add("c1", codes)
    assert set(texts(memory.search("front door code", conversation_id="c1"))) == set(codes)


def test_a_short_answer_is_found_through_its_question(memory):
    memory.add("c1", [*ENGLISH, ("assistant", "What is your favourite football team?"), ("user", "Benfica")])
    assert "Benfica" in texts(memory.search("my favourite football team", conversation_id="c1"))


def test_a_reranker_orders_more_candidates_than_are_returned(make_memory):
    memory = make_memory(reranker=Alphabetical())
    memory.add("c1", [said(text, metadata={"place": "home"}) for text in ENGLISH])
    page = memory.search("tomatoes", conversation_id="c1", similarity_threshold=0, top_k=2, offset=1)
    assert texts(page) == sorted(ENGLISH)[1:3]
    assert page[0].score >= page[1].score
    assert page[0].document.metadata["place"] == "home"


def test_a_reranker_may_drop_results(make_memory):
    memory = make_memory(reranker=Alphabetical(keep=1))
    memory.add("c1", ENGLISH)
    assert texts(memory.search("tomatoes", conversation_id="c1", similarity_threshold=0)) == [min(ENGLISH)]


def test_a_failing_reranker_is_a_retrieval_error_without_the_query(make_memory):
    memory = make_memory(reranker=Failing())
    memory.add("c1", "walnut")
    with pytest.raises(RetrievalError, match="reranker failed with ConnectionError") as failure:
        memory.search("walnut", conversation_id="c1")
    assert "walnut" not in str(failure.value)
