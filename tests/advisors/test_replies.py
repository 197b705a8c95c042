"""`after` takes a reply in whatever form a client gives it."""

import json

import pytest
from langchain_core.messages import AIMessage
from openai.types.chat import ChatCompletion, ChatCompletionMessage
from openai.types.responses import Response

from vsmemory import ChatRequest

SAID = {"role": "assistant", "content": "Hello"}
CALL = {"id": "1", "type": "function", "function": {"name": "menu", "arguments": "{}"}}
COMPLETION = {"object": "chat.completion", "choices": [{"message": SAID}]}
OUTPUT = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Hello"}]}

FINAL = {
    "text": "Hello",
    "langchain": AIMessage("Hello"),
    "dict": SAID,
    "blocks": SAID | {"content": [{"type": "thinking", "thinking": "Hmm"}, {"type": "text", "text": "Hello"}]},
    "refusal": ChatCompletionMessage(role="assistant", refusal="Hello"),
    "message": ChatCompletionMessage(**SAID),
    "completion": ChatCompletion.construct(**COMPLETION),
    "completion as a dict": COMPLETION,
    "response": Response.construct(object="response", instructions="Be brief.", output=[OUTPUT]),
}
GOING_ON = {
    "dict": SAID | {"tool_calls": [CALL]},
    "message": ChatCompletionMessage(role="assistant", tool_calls=[CALL]),
    "blocks": SAID | {"content": [{"type": "tool_use", "id": "1", "name": "menu", "input": {}}]},
    "malformed call": AIMessage("", invalid_tool_calls=[{"name": "menu", "args": "{", "id": "1", "error": None}]),
}


@pytest.mark.parametrize("form", FINAL)
def test_a_final_reply_is_returned_and_its_text_stored(advisor, stored, form):
    assert advisor.after(ChatRequest("Hi", "c1", "ann"), FINAL[form]) is FINAL[form]
    assert stored() == ["Hi", "Hello"]


@pytest.mark.parametrize("form", GOING_ON)
def test_a_reply_that_calls_tools_stores_nothing(advisor, stored, form):
    advisor.after(ChatRequest("Hi", "c1", "ann"), GOING_ON[form])
    assert stored() == []


def test_structured_output_may_hold_any_character(advisor, stored):
    advisor.after(ChatRequest("Hi", "c1", "ann"), {"food": "花生\ud800"})
    assert json.loads(stored()[1])["food"].startswith("花生")
