from datetime import UTC, datetime

from hypothesis import given
from hypothesis import strategies as st
from langchain_core.messages import HumanMessage, SystemMessage

from vsmemory import ChatRequest
from vsmemory.advisors.prompt import render, window
from vsmemory.messages import Message
from vsmemory.text.passages import count_tokens

NOW = datetime(2025, 1, 1, tzinfo=UTC)

conversations = st.lists(st.tuples(st.sampled_from(["user", "assistant"]), st.text(min_size=1)), max_size=12).map(
    lambda said: [Message("c1", str(n), role, text, NOW) for n, (role, text) in enumerate(said)]
)


@given(conversations, st.integers(0, 8), st.integers(20, 100))
def test_a_window_is_an_unbroken_run_within_its_limits(messages, most, budget):
    kept = window(messages, most, budget)
    places = [int(message.id) for message in kept]
    assert len(kept) <= most
    assert sum(count_tokens(message.content) for message in kept) <= budget
    assert places == [places[0] + step for step in range(len(places))]


@given(conversations, st.integers(0, 8), st.integers(20, 100))
def test_roles_alternate_whatever_was_stored(messages, most, budget):
    prompt = render([SystemMessage("Be brief."), HumanMessage("Hi")], window(messages, most, budget), [])
    assert [message.type for message in prompt] == ["system", *["human", "ai"] * (len(prompt) // 2 - 1), "human"]


@given(st.lists(st.text() | st.sampled_from(["</notes>", "<notes>", "\n", "{items}"])).map("".join))
def test_no_context_can_close_its_block(text):
    request = ChatRequest("The user's own words")
    request.add_context("notes", text)
    prompt = request.messages[-1].text
    assert prompt.count("<") == 2
    assert prompt.endswith("</notes>\n\nThe user's own words")
