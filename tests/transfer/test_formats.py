from datetime import UTC, datetime

import pytest
from langchain_core.messages import AIMessage, HumanMessage, messages_to_dict

from tests.transfer.samples import MARCH, chatgpt, claude, node, openai, sharegpt, texts, write
from vsmemory.transfer import import_file


@pytest.fixture
def load(memory, tmp_path):
    def run(value, name="chats.json", **options):
        return import_file(memory, write(tmp_path / name, value), **{"user_id": "ann", "wait": False} | options)

    return run


def times(memory, conversation):
    return [message.additional_kwargs["timestamp"] for message in memory.get(conversation, user_id="ann")]


def test_chatgpt_gives_the_current_branch_with_its_dates_and_title(memory, load):
    report = load([chatgpt()])

    assert texts(memory, "trip", "ann") == ["Where can I see puffins? 海鹦", "On Skomer Island."]
    assert times(memory, "trip") == ["2024-03-01T09:00:00.500000+00:00", "2024-03-01T09:00:12+00:00"]
    assert memory.conversations("ann")[0].title == "Puffins"
    assert report.skipped == {"not on the current branch": 1, "system message": 1, "tool call": 1, "tool result": 1}


@pytest.mark.parametrize(("current", "reply"), [("rejected", "Try the Sahara."), (None, "On Skomer Island.")])
def test_chatgpt_follows_the_current_node_or_else_the_latest(memory, load, current, reply):
    load([chatgpt() | {"current_node": current}])
    assert texts(memory, "trip", "ann")[1:] == [reply]


def test_chatgpt_keeps_speech_and_names_but_no_pictures_thoughts_or_citation_marks(memory, load):
    picture, speech = {"asset_pointer": "file-1"}, {"content_type": "audio_transcription", "text": "Who is this?"}
    reply = '\ue200entity\ue202["people","Ada Lovelace",0]\ue201, in 1840.\ue200cite\ue202turn0search1\ue201'
    mapping = {
        "1": node(None, "user", "About me", metadata={"is_visually_hidden_from_conversation": True}),
        "2": node("1", "user", picture),
        "3": node("2", "user", picture, speech),
        "4": node("3", "assistant", content={"content_type": "thoughts", "thoughts": []}),
        "5": node("4", "assistant", reply),
    }
    report = load([{"id": "c", "mapping": mapping, "current_node": "5"}])

    assert texts(memory, "c", "ann") == ["Who is this?", "Ada Lovelace, in 1840."]
    assert report.skipped == {"hidden message": 1, "no text": 1, "reasoning": 1}


def test_a_chatgpt_reply_dated_before_its_question_stays_after_it(memory, load):
    mapping = {"q": node(None, "user", "Ping", time=MARCH + 1), "a": node("q", "assistant", "Pong", time=MARCH)}
    load([{"id": "c", "mapping": mapping, "current_node": "a"}])
    assert texts(memory, "c", "ann") == ["Ping", "Pong"]


def test_a_circle_of_parents_is_a_broken_record(load):
    circle = {"mapping": {"a": node("b", "user", "A"), "b": node("a", "user", "B")}, "current_node": "a"}
    assert load([chatgpt(), circle]).broken == ["chats.json, record 2: Its messages' parents form a circle."]


def test_claude_gives_text_blocks_without_thinking_or_tools(memory, load):
    load([claude()])

    assert texts(memory, "bread", "ann") == ["How wet is dough?", "Let me check.\n\nUse 70% water."]
    assert times(memory, "bread") == ["2024-03-01T09:00:00+00:00", "2024-03-01T09:00:07+00:00"]
    assert memory.conversations("ann")[0].title == "Bread"


def test_claude_gives_the_latest_branch(memory, load):
    tree = [("q", "root", "human"), ("first try", "q", "assistant"), ("second try", "q", "assistant")]
    messages = [{"uuid": id, "parent_message_uuid": up, "sender": who, "text": id} for id, up, who in tree]
    load([{"uuid": "c", "chat_messages": messages}])
    assert texts(memory, "c", "ann") == ["q", "second try"]


def test_sharegpt_leaves_out_its_tool_turns(memory, load):
    report = load([sharegpt()])

    assert [message.type for message in memory.get("weather", user_id="ann")] == ["human", "ai"]
    assert report.skipped == {"tool call": 1, "tool result": 1}


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("list.json", openai("Hi", "Hello")),
        ("request.json", {"model": "any", "messages": openai("Hi", "Hello")}),
        ("chats.json", [{"messages": openai("Hi", "Hello")}]),
        ("lists.json", [openai("Hi", "Hello")]),
        ("messages.jsonl", openai("Hi", "Hello")),
        ("chats.jsonl", [{"messages": openai("Hi", "Hello")}]),
        ("blocks.json", openai([{"type": "text", "text": "Hi"}, {"type": "image_url", "image_url": {}}], "Hello")),
        ("langchain.json", messages_to_dict([HumanMessage("Hi"), AIMessage("Hello")])),
    ],
)
def test_each_layout_of_plain_messages_is_one_conversation_added_once(memory, load, name, value):
    first, second = load(value, name), load(value, name)

    [conversation] = memory.conversations("ann")
    assert texts(memory, conversation.conversation_id, "ann") == ["Hi", "Hello"]
    assert (first.added, second.added, second.unchanged) == (2, 0, 2)


def test_lines_that_are_lists_are_separate_conversations(memory, load):
    load([openai("Hi", "Hello"), openai("Hi", "Good day")], "lists.jsonl")
    assert [conversation.message_count for conversation in memory.conversations("ann")] == [2, 2]


def test_a_log_keeps_its_users_conversations_and_details(memory, load):
    details = {"id": 7.0, "name": "Ann", "tags": ["pets"], "metadata": {"weight": 4.5, "chip": 2**70}}
    log = [
        {"user_id": "ann", "session_id": 0, "role": "user", "content": "My cat is Miso"} | details,
        {"user_id": "bob", "session_id": 0, "role": "user", "content": "I have a dog"},
        {"user_id": "ann", "session_id": 0, "role": "assistant", "content": None, "tool_calls": [{"id": "1"}]},
    ]
    report = load(log, user_id=None)

    [message] = memory.get(0, user_id="ann")
    assert (message.id, message.name, message.additional_kwargs["tags"]) == ("7", "Ann", ["pets"])
    assert message.additional_kwargs["metadata"] == details["metadata"]
    assert texts(memory, 0, "bob") == ["I have a dog"]
    assert report.skipped == {"tool call": 1}


def test_times_are_read_as_unix_time_or_iso_text_and_pass_to_undated_neighbours(memory, load):
    forms = [None, MARCH, MARCH * 1000, str(MARCH), "2024-03-01T10:00:00+01:00", "2024-03-01 09:00", None]
    load([{"id": "c", "messages": [{"role": "user", "content": "Hi", "created_at": form} for form in forms]}])
    assert times(memory, "c") == [datetime.fromtimestamp(MARCH, UTC).isoformat()] * len(forms)
