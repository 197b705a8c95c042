"""A memory that has searched before must answer as a newly opened one does."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.retrieval.everyday import CHINESE, ENGLISH, ids, said
from tests.scripted import texts

NOW = "2025-06-01"


@pytest.fixture
def reader(make_memory):
    return make_memory(background_indexing=False)


def view(memory, query):
    service = memory.retrieval(user_id="ann")
    found = {}
    for mode in ("hybrid", "keyword", "semantic"):
        for result in service.search(query, 50, mode=mode, similarity_threshold=0, now=NOW):
            found[mode, result.node_id, result.passage, *result.highlighted_terms] = result.score + result.similarity
    return found | dict.fromkeys([*service.hierarchy_search(service.node_id()), *service.suggest("pe")], 0)


def assert_is_fresh(reader, make_memory, query):
    with make_memory(background_indexing=False) as fresh:
        assert view(reader, query) == pytest.approx(view(fresh, query), abs=1e-3)


@pytest.mark.parametrize("seed", range(2))
def test_every_kind_of_change_by_another_memory_shows_at_once(memory, reader, make_memory, seed):
    choose = random.Random(seed).choice
    contents = [*ENGLISH, *CHINESE[:3], ENGLISH[0] + "\n\n" + "-" * 760 + "\n\n" + ENGLISH[3]]
    for step in range(15):
        for _ in range(3):
            conversation, id = choose(["c1", "c2"]), choose("1234")
            if choose([True, True, False]):
                message = said(choose(contents), choose(["user", "assistant"]), id=id, name=choose([None, "Nora"]))
                memory.add(conversation, message, user_id="ann")
            else:
                memory.delete(conversation, id, user_id="ann")
        if step == 5:
            memory.clear("c1", user_id="ann")
        if step == 10:
            memory.forget("ann")
        assert_is_fresh(reader, make_memory, "Is Nora allergic to peanuts or the cello?")


def test_a_deleted_speaker_no_longer_shapes_the_ranking(memory, reader, make_memory):
    memory.add("c1", [said("Hello", id="m1", name="Porto"), "We took a train to Porto", "A late train"], user_id="ann")
    view(reader, "Porto train")
    memory.delete("c1", "m1", user_id="ann")
    assert_is_fresh(reader, make_memory, "Porto train")


def test_deleted_messages_no_longer_make_a_word_common(memory, reader, make_memory):
    memory.add("c1", ["My sister is Nora", "Nora teaches chemistry", *ENGLISH[2:]], user_id="ann")
    noise = memory.add("c2", [f"Nora {n}" for n in range(70)], user_id="ann")
    view(reader, "sister")
    memory.delete("c2", noise, user_id="ann")
    assert_is_fresh(reader, make_memory, "sister")


def test_a_scope_that_was_empty_shows_its_first_message(memory, reader):
    assert reader.search("peanuts", user_id="ann") == []
    memory.add("c1", ENGLISH[0], user_id="ann")
    assert texts(reader.search("What food must I avoid because of my allergy?", user_id="ann")) == ENGLISH[:1]


def test_a_long_message_that_shrinks_loses_its_later_passages(memory, reader):
    memory.add("c1", said("Nothing much happened. " * 100 + "walnut", id="m1"))
    assert ids(reader.search("walnut", conversation_id="c1", mode="keyword")) == ["m1"]
    memory.add("c1", said("pepper", id="m1"))
    assert reader.search("walnut", conversation_id="c1", mode="keyword") == []
    assert [result.level for result in reader.search("pepper", conversation_id="c1")] == ["message"]


def test_new_tags_on_the_same_text_count_at_once(memory, reader):
    memory.add("c1", said("walnut", id="m1", tags=["old"]))
    assert ids(reader.search("walnut", conversation_id="c1", tags=["old"])) == ["m1"]
    memory.add("c1", said("walnut", id="m1", tags=["new"]))
    assert reader.search("walnut", conversation_id="c1", tags=["old"]) == []
    assert ids(reader.search("walnut", conversation_id="c1", tags=["new"])) == ["m1"]


def test_hundreds_of_edits_leave_only_the_last_text(reader):
    for edit in range(120):
        reader.add("c1", said(f"draft v{edit}", id="m1"))
        assert reader.search(f"v{edit - 1}" if edit else "none", conversation_id="c1", mode="keyword") == []
        assert texts(reader.search("draft", conversation_id="c1", mode="keyword")) == [f"draft v{edit}"]


def test_threads_that_share_an_owner_each_read_their_own_writes(memory):
    def chat(conversation):
        service = memory.retrieval(conversation_id=conversation, user_id="ann")
        for turn in range(8):
            text = f"locker {turn} in room {conversation}"
            memory.add(conversation, said(text, id=turn), user_id="ann")
            memory.delete(conversation, turn - 1, user_id="ann")
            assert texts(service.search("locker")) == [text]
            assert service.hierarchy_search(service.node_id())[1:] == [service.node_id(conversation, turn)]

    with ThreadPoolExecutor(6) as threads:
        list(threads.map(chat, range(6)))
