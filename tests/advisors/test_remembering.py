"""What is stored of a turn, and for whom."""

import logging
from copy import deepcopy
from uuid import UUID

import pytest
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage

from tests.scripted import config, texts
from vsmemory import ChatRequest, InvalidInputError

QUESTION = "What am I allergic to?"
IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}


def test_a_caller_who_resends_the_history_gets_each_turn_stored_once(chat, model, stored):
    history = [SystemMessage("Be brief."), HumanMessage("Example question"), AIMessage("Example answer")]
    said = ["I'm allergic to peanuts", "Good morning", QUESTION]
    for text in said:
        history.append(HumanMessage(text))
        history.append(chat.invoke(history, config()))
    assert model.prompts[-1] == history[:-1]
    assert stored() == [part for text in said for part in (text, "OK")]


def test_the_callers_messages_are_never_changed(chat, model, allergy):
    messages = [SystemMessage("Be brief."), HumanMessage([{"type": "text", "text": QUESTION}, IMAGE])]
    untouched = deepcopy(messages)
    chat.invoke(messages, config(metadata={"app": "shop"}))
    assert allergy in model.prompt_text
    assert messages == untouched


def test_the_same_words_and_ids_in_two_turns_are_two_turns(chat, model, stored):
    model.replies = [AIMessage("Hello", id="cached")] * 2
    for _ in range(2):
        chat.invoke(HumanMessage("Hi", id="1"), config())
    assert stored() == ["Hi", "Hello", "Hi", "Hello"]


def test_a_regenerated_turn_replaces_the_rejected_one_unseen(chat, model, memory, stored):
    model.replies = ["Morning!", "Call the cat Rover", "Call the cat Miso"]
    chat.invoke("Good morning", config(turn_id=1))
    chat.invoke("What shall I call the cat?", config(turn_id=2))
    chat.invoke("What shall I call my new cat?", config(turn_id=2))
    assert texts(model.prompts[-1]) == ["Good morning", "Morning!", "What shall I call my new cat?"]
    assert stored() == ["Good morning", "Morning!", "What shall I call my new cat?", "Call the cat Miso"]
    assert memory.search("Rover", user_id="ann", mode="keyword") == []


def test_regenerating_a_cut_off_reply_makes_it_complete(chat, model, memory):
    model.replies = [["Hel", "lo"], "Hello"]
    stream = chat.stream("Hi", config(turn_id=1))
    next(stream)
    stream.close()
    chat.invoke("Hi", config(turn_id=1))
    _, reply = memory.get("c1", user_id="ann")
    assert (reply.text, reply.additional_kwargs.get("metadata")) == ("Hello", None)


def test_turns_with_equal_timestamps_keep_their_order(chat, stored):
    for text in "cab":
        chat.invoke({"role": "user", "content": text, "timestamp": "2025-01-01T00:00:00Z"}, config())
    assert stored() == ["c", "OK", "a", "OK", "b", "OK"]


def test_recall_and_saving_can_each_be_switched_off_for_a_call(chat, model, stored, allergy):
    chat.invoke(QUESTION, config(save=False))
    assert allergy in model.prompt_text
    assert stored() == []
    chat.invoke(QUESTION, config(recall=False))
    assert model.prompt_text == QUESTION
    assert stored() == [QUESTION, "OK"]


def test_a_name_tags_and_metadata_are_stored(chat, memory):
    message = {"role": "user", "content": "Hi", "name": "Ann", "tags": ["web"], "metadata": {"page": 3}}
    chat.invoke(message, config(metadata={"app": "shop"}))
    asked, answered = memory.get("c1", user_id="ann")
    assert (asked.name, asked.additional_kwargs["tags"]) == ("Ann", ["web"])
    assert asked.additional_kwargs["metadata"] == {"page": 3, "app": "shop"}
    assert answered.additional_kwargs["metadata"] == {"app": "shop"}


def test_the_model_gets_an_image_and_memory_only_the_text(chat, model, stored, allergy):
    model.replies = [AIMessage([{"type": "reasoning", "reasoning": "Hmm"}, {"type": "text", "text": "Peanuts."}])]
    content = [{"type": "text", "text": QUESTION}, IMAGE]
    chat.invoke(HumanMessage(content), config())
    assert model.prompts[-1][-1].content[1:] == content
    assert stored() == [QUESTION, "Peanuts."]


@pytest.mark.parametrize("content", [[IMAGE], "", " \n"])
def test_a_message_without_text_is_not_stored(chat, model, stored, allergy, content):
    model.replies = [""]
    chat.invoke(HumanMessage(content), config())
    assert model.prompts[-1][-1].content == content
    assert stored() == []


@pytest.mark.parametrize("text", ['{"a": 1} {history} {items} } %s $1 \\1', "[CLS] [SEP] <|endoftext|> <pad>"])
def test_text_that_looks_like_a_template_or_a_token_is_text(chat, model, stored, text):
    chat.invoke(text, config())
    chat.invoke("Next", config())
    assert stored()[0] == model.prompts[-1][0].text == text


def test_unstorable_characters_are_replaced_and_the_rest_is_kept(chat, model, memory):
    model.replies = ["re\ud800ply"]
    assert chat.invoke("pea\0nuts \udfff", config(metadata={"a": [{"b\0": "c\ud800"}]})).text == "re\ud800ply"
    asked, answered = memory.get("c1", user_id="ann")
    assert (asked.text, answered.text) == ("pea\ufffdnuts \ufffd", "re\ufffdply")
    assert asked.additional_kwargs["metadata"] == {"a": [{"b\ufffd": "c\ufffd"}]}


def test_a_reply_gets_out_when_its_turn_is_refused_and_no_text_is_logged(make_advisor, model, caplog):
    caplog.set_level(logging.DEBUG, "vsmemory")
    message = {"role": "user", "content": "my secret", "timestamp": "a secret time"}
    reply = make_advisor(strict=False).wrap(model).invoke(message, config())
    assert reply.response_metadata["vsmemory"]["lost"]
    assert "timestamp" in caplog.text
    assert "secret" not in caplog.text + str(reply.response_metadata)


@pytest.mark.parametrize(
    "ids",
    [
        {},
        {"user_id": "ann"},
        {"conversation_id": ""},
        {"conversation_id": " ", "thread_id": "t"},
        {"conversation_id": "c1", "user_id": ""},
        {"conversation_id": "", "recall": False, "save": False},
    ],
)
def test_a_missing_or_blank_id_raises_before_the_model_is_called(make_advisor, model, ids):
    with pytest.raises(InvalidInputError, match="_id is required"):
        make_advisor(strict=False).wrap(model).invoke("Hi", {"configurable": ids})
    assert model.prompts == []


@pytest.mark.parametrize("key", ["conversation_id", "thread_id", "session_id"])
def test_integer_and_uuid_ids_work_as_their_text(chat, stored, key):
    chat.invoke("Hi", {"configurable": {key: 0, "user_id": UUID(int=7)}})
    assert stored("0", str(UUID(int=7))) == ["Hi", "OK"]


def test_a_user_id_can_be_required(make_advisor, model):
    with pytest.raises(InvalidInputError, match="user_id"):
        make_advisor(require_user_id=True).wrap(model).invoke("Hi", config(user_id=None))


def test_a_stream_that_began_before_forgetting_stores_nothing(chat, model, memory, stored):
    model.replies = [["Hel", "lo"]]
    stream = chat.stream("Hi", config())
    next(stream)
    memory.forget("ann")
    assert list(stream)[-1].response_metadata["vsmemory"]["saved"] == []
    assert stored() == []


async def test_the_hooks_have_async_twins_and_after_twice_stores_once(advisor, stored, allergy):
    request = await advisor.abefore(ChatRequest(QUESTION, "c1", "ann"))
    assert texts(request.report.recalled) == [allergy]
    for _ in range(2):
        assert await advisor.aafter(request, "Peanuts.") == "Peanuts."
    assert stored() == [QUESTION, "Peanuts."]


def test_a_request_used_again_is_a_new_turn(advisor, stored):
    request = ChatRequest("Hi", "c1", "ann")
    for reply in ("one", "two"):
        advisor.after(advisor.before(request), reply)
    assert stored() == ["Hi", "one", "Hi", "two"]
