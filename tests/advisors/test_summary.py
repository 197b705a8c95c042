"""The summary advisor."""

import threading

import pytest
from langchain_core.runnables import RunnableLambda

from tests.scripted import ScriptedModel, config, texts
from vsmemory import ConversationSummaryMemory, ConversationSummaryMemoryAdvisor


@pytest.fixture
def summaries(memory):
    return ConversationSummaryMemory(memory, ScriptedModel(replies=["They counted."]), max_messages=6)


@pytest.fixture
def say(summaries, model):
    chat = ConversationSummaryMemoryAdvisor(summaries, deadline=60, strict=True).wrap(model)

    def say(*said, **fields):
        for text in said:
            chat.invoke(text, config(**{"turn_id": text} | fields))
            summaries.flush()

    return say


def test_the_model_gets_the_summary_and_the_messages_since(say, model, stored):
    say("one", "two", "three", "four")
    assert texts(model.prompts[-1]) == ["one", "OK", "two", "OK", "three", "OK", "four"]
    say("five")
    *history, last = texts(model.prompts[-1])
    assert history == ["four", "OK"]
    assert last.endswith("They counted.\n</summary>\n\nfive")
    assert stored()[::2] == ["one", "two", "three", "four", "five"]


def test_recall_can_be_switched_off(say, model):
    say("one", "two", "three", "four")
    say("five", recall=False)
    assert model.prompt_text == "five"


def test_a_turn_that_is_redone_is_not_seen_through_the_summary(say, model):
    say("one", "two", "three", "four")
    say("deux", turn_id="two")
    assert texts(model.prompts[-1]) == ["one", "OK", "deux"]


def test_no_turn_waits_for_a_summary(memory, model):
    released = threading.Event()
    summaries = ConversationSummaryMemory(memory, RunnableLambda(lambda _: f"{released.wait(60)}"), max_messages=2)
    chat = ConversationSummaryMemoryAdvisor(summaries, deadline=60, strict=True).wrap(model)
    for text in ("one", "two", "three"):
        chat.invoke(text, config())
    assert texts(model.prompts[-1]) == ["one", "OK", "two", "OK", "three"]
    released.set()
    summaries.flush()
    assert "True" in summaries.get("c1", user_id="ann")[0].text
