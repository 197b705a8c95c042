from datetime import UTC, datetime
from uuid import uuid4

import pytest
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage

from tests.retrieval.everyday import ENGLISH, ids, said
from tests.scripted import texts, tool_call
from vsmemory import ChatMemory, InvalidInputError, LimitError, limits

MODES = ["keyword", "semantic", "hybrid"]


def test_it_is_a_chat_memory(memory):
    assert isinstance(memory, ChatMemory)


def test_only_the_users_and_the_assistants_text_is_stored(memory):
    added = memory.add(
        "c1",
        [
            SystemMessage("Be brief"),
            HumanMessage("Will it rain?"),
            tool_call("forecast"),
            ToolMessage("80%", tool_call_id="call-1"),
            AIMessage("Probably"),
            HumanMessage(" \n"),
        ],
    )
    assert [(message.id, message.type, message.text) for message in memory.get("c1")] == [
        (added[0], "human", "Will it rain?"),
        (added[1], "ai", "Probably"),
    ]
    assert len(added) == 2


def test_a_result_is_a_document_with_the_messages_facts(memory):
    message = said("I keep bees", id="m1", name="Ann", tags=["hobby"], metadata={"hives": 3})
    memory.add("c1", message | {"timestamp": "2025-03-04T10:30:00+01:00"}, user_id="ann")
    [result] = memory.search("bees", user_id="ann")
    assert (result.document.id, result.document.page_content, result.level) == ("m1", "I keep bees", "message")
    assert result.document.metadata == {
        "conversationId": "c1",
        "userId": "ann",
        "type": "user",
        "timestamp": "2025-03-04T09:30:00+00:00",
        "name": "Ann",
        "tags": ["hobby"],
        "hives": 3,
    }


def test_what_get_returns_can_be_added_elsewhere_without_loss(memory):
    memory.add("c1", [said("Hello", name="Ann", tags=["a"], metadata={"n": [1]}), ("assistant", "Hi")])
    memory.add("c2", memory.get("c1"))
    assert memory.get("c2") == memory.get("c1")


def test_get_with_a_query_returns_the_relevant_messages_oldest_first(memory):
    cello = ["My cello teacher has moved to another town", "cello"]
    memory.add("c1", [cello[0], *ENGLISH[:3], cello[1]])
    assert texts(memory.get("c1", "cello")) == cello
    assert memory.get("c1", "") == []


def test_the_same_id_twice_is_one_message(memory):
    assert [memory.add("c1", said("Hello", id="m1")) for _ in range(2)] == [["m1"], ["m1"]]
    assert texts(memory.get("c1")) == ["Hello"]


def test_the_same_words_twice_are_two_messages(memory):
    assert memory.add("c1", "Yes") != memory.add("c1", "Yes")
    assert texts(memory.get("c1")) == ["Yes", "Yes"]


def test_an_edit_keeps_its_time_and_place(memory):
    memory.add("c1", [said("one", id="m1"), said("two", id="m2")])
    time = memory.get("c1")[0].additional_kwargs["timestamp"]
    memory.add("c1", said("first", id="m1", timestamp="2099-01-01"))
    assert texts(memory.get("c1")) == ["first", "two"]
    assert memory.get("c1")[0].additional_kwargs["timestamp"] == time


@pytest.mark.parametrize("mode", MODES)
def test_after_an_edit_search_finds_only_the_new_text(memory, mode):
    old, new = "I'm allergic to peanuts", "The boiler was serviced in the autumn"
    memory.add("c1", said(old, id="m1"))
    assert ids(memory.search(old, conversation_id="c1", mode=mode)) == ["m1"]
    memory.add("c1", said(new, id="m1"))
    assert memory.search(old, conversation_id="c1", mode=mode) == []
    assert texts(memory.search(new, conversation_id="c1", mode=mode)) == [new]


def test_messages_are_ordered_by_time_and_then_by_arrival(memory):
    tied = [said(f"tied {n}", id=str(99 - n), timestamp="2025-01-02") for n in range(20)]
    memory.add("c1", tied[:10])
    memory.add("c1", [*tied[10:], said("earlier", timestamp="2025-01-01")])
    assert texts(memory.get("c1")) == ["earlier", *(message["content"] for message in tied)]


def test_template_and_sql_characters_come_back_unchanged(memory):
    text = """{"a": 1} {history} } %s $1 '; \\"""
    memory.add("c1", said(text, tags=[text], metadata={text: text}))
    assert texts(memory.get("c1")) == [text]
    assert texts(memory.search(text, conversation_id="c1", tags=[text], metadata={text: text})) == [text]


@pytest.mark.parametrize("bad", ["\0", "\ud800"], ids=["nul", "surrogate"])
def test_an_unstorable_character_is_replaced_and_the_rest_is_kept(memory, bad):
    memory.add("c1", said(f"green{bad} tea", tags=[bad], metadata={f"k{bad}": [{"deep": f"v{bad}"}]}))
    [result] = memory.search(f"green{bad} tea", conversation_id="c1", tags=[bad])
    assert result.document.page_content == "green\ufffd tea"
    assert result.document.metadata["k\ufffd"] == [{"deep": "v\ufffd"}]


def test_a_fact_at_the_end_of_5000_words_is_found_as_a_passage(memory):
    filler, fact = "The committee met again to go over the minutes. " * 560, "My passport is in the blue drawer."
    memory.add("c1", [said(filler + fact, id="long"), *ENGLISH])
    best = memory.search("Where is my passport?", conversation_id="c1")[0]
    assert (best.document.id, best.level, best.document.page_content) == ("long", "passage", filler + fact)
    assert fact in best.passage
    assert len(best.passage) < 1000
    assert "passport" in best.snippet


def test_a_query_of_5000_words_finds_what_its_end_asks_for(memory):
    memory.add("c1", ENGLISH)
    query = "Here is the text that we went over. " * 630 + "Anyway, am I allergic to peanuts?"
    assert "I'm allergic to peanuts" in texts(memory.search(query, conversation_id="c1"))


def test_a_stretch_of_separator_characters_does_not_stop_search(memory):
    memory.add("c1", said("walnut" + "\x1f" * 2000 + " tree", id="m1"))
    memory.flush()
    assert ids(memory.search("walnut", conversation_id="c1")) == ["m1"]


@pytest.mark.parametrize("moment", [datetime.min, datetime.max])
def test_a_timestamp_at_the_end_of_the_calendar_does_not_stop_search(make_memory, moment):
    memory = make_memory(time_zone="America/Lima")
    try:
        memory.add("c1", said("walnut", timestamp=moment.replace(tzinfo=UTC)))
    except InvalidInputError:
        memory.add("c1", "walnut")
    assert texts(memory.search("walnut", conversation_id="c1")) == ["walnut"]


def test_around_returns_a_message_among_its_neighbours_or_the_last_few(memory):
    memory.add("c1", [said(str(n), id=n) for n in range(10)])
    assert texts(memory.around("c1", 4, before=2, after=1)) == ["2", "3", "4", "5"]
    assert texts(memory.around("c1", before=2)) == ["8", "9"]
    assert memory.around("c1", "unknown") == []


def test_conversations_are_listed_most_recently_active_first(memory):
    memory.add("old", [said("a", timestamp="2025-01-01"), said("b", timestamp="2025-01-03")], user_id="ann")
    memory.add("new", said("c", timestamp="2025-02-01"), user_id="ann")
    memory.add("bob's", "d", user_id="bob")
    new, old = memory.conversations("ann")
    assert (new.conversation_id, old.conversation_id, old.message_count) == ("new", "old", 2)
    assert (old.started_at.day, old.updated_at.day) == (1, 3)


def test_delete_counts_only_the_messages_that_existed(memory):
    key = uuid4()
    memory.add("c1", [said(text, id=id) for text, id in zip("abcd", ["12", "1", "2", str(key)], strict=True)])
    assert memory.delete("c1", "12") == 1
    assert memory.delete("c1", [key, 2, "12", "unknown"]) == 2
    assert memory.delete("c1", []) == 0
    assert texts(memory.get("c1")) == ["b"]


def test_clear_takes_one_conversation_which_can_then_start_again(memory):
    memory.add("c1", ["a", "b"], user_id="ann")
    memory.add("c2", "c", user_id="ann")
    assert [memory.clear("c1", user_id="ann") for _ in range(2)] == [2, 0]
    assert [found.conversation_id for found in memory.conversations("ann")] == ["c2"]
    memory.add("c1", "again", user_id="ann")
    assert texts(memory.get("c1", user_id="ann")) == ["again"]


async def test_async_twins_do_what_the_methods_do(memory):
    tea, _ = await memory.aadd("c1", ["I like green tea", "My bike is red"], user_id="ann")
    assert ids(await memory.asearch("green tea", user_id="ann", top_k=1)) == [tea]
    assert await memory.adelete("c1", tea, user_id="ann") == 1
    assert texts(await memory.aget("c1", user_id="ann")) == ["My bike is red"]
    assert await memory.aclear("c1", user_id="ann") == 1
    assert await memory.aforget("ann") == 0


def test_a_closed_memory_says_so(make_memory):
    with make_memory() as memory:
        memory.add("c1", "Hello")
    with pytest.raises(InvalidInputError, match="closed"):
        memory.get("c1")


@pytest.mark.parametrize(
    ("oversized", "limit"),
    [
        (lambda: said("secret".ljust(limits.MESSAGE_CHARACTERS + 1)), "1,000,000"),
        (lambda: said("secret", id="x" * 257), "256"),
        (lambda: said("secret", name="x" * 257), "256"),
        (lambda: said("secret", metadata={"secret": "x" * 65_536}), "65,536"),
        (lambda: said("secret", tags=["x" * 65_537]), "65,536"),
    ],
    ids=["text", "id", "name", "metadata", "tags"],
)
def test_an_add_past_a_limit_names_the_limit_and_stores_nothing(memory, oversized, limit):
    with pytest.raises(LimitError, match=f"limit is {limit}") as refusal:
        memory.add("c1", ["fine", oversized()])
    assert "secret" not in str(refusal.value)
    assert memory.get("c1") == []


def test_a_query_past_the_limit_is_refused(memory):
    with pytest.raises(LimitError, match="100,000"):
        memory.search("x" * (limits.QUERY_CHARACTERS + 1), conversation_id="c1")


def test_inputs_at_the_limits_work_together(make_memory):
    memory, id = make_memory(background_indexing=False), "".join(chr(0x20000 + 97 * n) for n in range(256))
    text = ("Nothing much happened. " * 44_000)[: limits.MESSAGE_CHARACTERS - 7] + " walnut"
    view = memory.in_namespace(id)
    view.add(id, said(text, id=id), user_id=id)
    query = "walnut".rjust(limits.QUERY_CHARACTERS, ".")
    assert texts(view.search(query, conversation_id=id, user_id=id, mode="keyword")) == [text]
