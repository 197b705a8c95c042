"""A wrapped model is a Runnable like any other, and no way of calling it bypasses the memory."""

import asyncio
import json
from contextlib import aclosing

import pytest
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import RunnableLambda
from pydantic import BaseModel

from tests.scripted import config, texts, tool_call

QUESTION = "What am I allergic to?"


class Allergy(BaseModel):
    food: str


def test_a_turn_is_recalled_for_then_stored_and_reported(chat, model, memory, allergy):
    model.replies = ["Peanuts."]
    reply = chat.invoke(QUESTION, config())
    messages, report = memory.get("c1", user_id="ann"), reply.response_metadata["vsmemory"]
    assert reply.text == "Peanuts."
    assert allergy in model.prompt_text
    assert [(message.type, message.text) for message in messages] == [("human", QUESTION), ("ai", "Peanuts.")]
    assert [item["content"] for item in report["recalled"]] == [allergy]
    assert report["saved"] == [message.id for message in messages]
    assert report["degraded"] is False


def test_one_object_serves_invoke_and_successive_event_loops(chat, stored):
    chat.invoke("one", config())
    asyncio.run(chat.ainvoke("two", config()))
    asyncio.run(chat.ainvoke("three", config()))
    assert stored() == ["one", "OK", "two", "OK", "three", "OK"]


@pytest.mark.parametrize("batch", [lambda chat, *a: chat.batch(*a), lambda chat, *a: asyncio.run(chat.abatch(*a))])
def test_a_batch_keeps_each_users_turn_apart(chat, model, stored, allergy, batch):
    users = ["ann", "bob", "cyd", "dan"]
    replies = batch(chat, [f"{QUESTION} ({user})" for user in users], [config(user_id=user) for user in users])
    assert [len(reply.response_metadata["vsmemory"]["recalled"]) for reply in replies] == [1, 0, 0, 0]
    assert [stored(user_id=user) for user in users] == [[f"{QUESTION} ({user})", "OK"] for user in users]


def test_a_stream_is_stored_once_and_whole(chat, model, stored):
    model.replies = [["Hel", "lo"]]
    chunks = list(chat.stream("Hi", config()))
    assert [text for text in texts(chunks) if text] == ["Hel", "lo"]
    assert stored() == ["Hi", "Hello"]
    assert len(chunks[-1].response_metadata["vsmemory"]["saved"]) == 2
    assert len(sum(chunks[1:], chunks[0]).response_metadata["vsmemory"]["saved"]) == 2


async def test_an_async_stream_is_stored_once_and_whole(chat, model, stored):
    model.replies = [["Hel", "lo"]]
    chunks = [chunk async for chunk in chat.astream("Hi", config())]
    assert [text for text in texts(chunks) if text] == ["Hel", "lo"]
    assert stored() == ["Hi", "Hello"]
    assert len(chunks[-1].response_metadata["vsmemory"]["saved"]) == 2


def test_chunks_arrive_before_a_later_error_and_nothing_is_stored(chat, model, stored):
    model.replies = [["Hel", ConnectionError("cut")]]
    stream = chat.stream("Hi", config())
    assert next(stream).text == "Hel"
    with pytest.raises(ConnectionError):
        next(stream)
    assert stored() == []


def assert_cut_off(memory):
    asked, answered = memory.get("c1", user_id="ann")
    assert (asked.text, answered.text) == ("Hi", "Hel")
    assert answered.additional_kwargs["metadata"] == {"incomplete": True}


def test_an_abandoned_stream_is_closed_and_stored_as_incomplete(chat, model, memory):
    model.replies = [["Hel", "lo"]]
    stream = chat.stream("Hi", config())
    next(stream)
    stream.close()
    assert model.streams_closed_early == 1
    assert_cut_off(memory)


async def test_an_abandoned_async_stream_is_stored_as_incomplete(chat, model, memory):
    model.replies = [["Hel", "lo"]]
    async with aclosing(chat.astream("Hi", config())) as stream:
        await anext(stream)
    assert_cut_off(memory)


async def test_cancelling_a_task_closes_the_models_stream_and_stores_the_start(advisor, memory):
    waiting, closed = asyncio.Event(), asyncio.Event()

    async def stalling(_):
        try:
            yield "Hel"
            waiting.set()
            await asyncio.sleep(600)
        finally:
            closed.set()

    async def read():
        return [chunk async for chunk in advisor.wrap(RunnableLambda(stalling)).astream("Hi", config())]

    task = asyncio.create_task(read())
    await waiting.wait()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert closed.is_set()
    assert_cut_off(memory)


def test_a_models_error_arrives_unchanged_and_a_retry_leaves_one_pair(chat, model, stored):
    error = TimeoutError("the provider is busy")
    model.replies = [error, error, "Hello"]
    with pytest.raises(TimeoutError) as raised:
        chat.invoke("Hi", config())
    assert raised.value is error
    assert stored() == []
    chat.with_retry(wait_exponential_jitter=False).invoke("Hi", config())
    assert stored() == ["Hi", "Hello"]


@pytest.mark.parametrize("streamed", [False, True])
def test_tool_rounds_see_the_same_context_and_store_one_pair(chat, model, memory, stored, allergy, streamed):
    memory.add("c1", [("user", "Good morning"), ("assistant", "Morning!")], user_id="ann")
    model.replies = [*(tool_call("menu", id=f"call-{n}") for n in range(3)), "Peanuts."]
    bound, messages = chat.bind_tools([Allergy]), [HumanMessage(QUESTION)]

    def call():
        first, *rest = bound.stream(messages, config()) if streamed else [bound.invoke(messages, config())]
        return sum(rest, first)

    while (reply := call()).tool_calls:
        messages += [reply, ToolMessage("satay", tool_call_id=reply.tool_calls[0]["id"])]
    assert allergy in model.prompts[0][-1].text
    assert [prompt[:3] for prompt in model.prompts] == [model.prompts[0]] * 4
    assert model.prompts[-1][3:] == messages[1:]
    assert stored() == ["Good morning", "Morning!", QUESTION, "Peanuts."]


@pytest.mark.parametrize(
    ("shape", "expected"), [(Allergy, Allergy(food="nuts")), (Allergy.model_json_schema(), {"food": "nuts"})]
)
@pytest.mark.parametrize("streamed", [False, True])
def test_structured_output_arrives_unchanged_and_is_stored(chat, model, stored, shape, expected, streamed):
    model.replies = [tool_call("Allergy", food="nuts")]
    typed = chat.with_structured_output(shape)
    assert (list(typed.stream(QUESTION, config()))[-1] if streamed else typed.invoke(QUESTION, config())) == expected
    asked, answered = stored()
    assert (asked, json.loads(answered)) == (QUESTION, {"food": "nuts"})


def test_structured_output_with_its_raw_message_stores_the_parsed_part(chat, model, stored):
    model.replies = [tool_call("Allergy", food="nuts")]
    output = chat.with_structured_output(Allergy, include_raw=True).invoke(QUESTION, config())
    assert output["parsed"] == Allergy(food="nuts")
    asked, answered = stored()
    assert (asked, json.loads(answered)) == (QUESTION, {"food": "nuts"})


def test_it_works_between_a_prompt_and_a_parser(chat, model, stored):
    model.replies = ["Hello", ["Good", "bye"]]
    chain = ChatPromptTemplate([("system", "Be brief."), ("user", "{text}")]) | chat | StrOutputParser()
    assert chain.invoke({"text": "Hi"}, config()) == "Hello"
    assert [piece for piece in chain.stream({"text": "Bye"}, config()) if piece] == ["Good", "bye"]
    assert stored() == ["Hi", "Hello", "Bye", "Goodbye"]


def test_abandoning_a_pipelines_stream_stores_the_turn_once(chat, model, stored):
    model.replies = [["Hel", "lo"]]
    stream = (ChatPromptTemplate([("user", "{text}")]) | chat | StrOutputParser()).stream({"text": "Hi"}, config())
    next(stream)
    stream.close()
    assert stored() in (["Hi", "Hel"], ["Hi", "Hello"])  # LangChain may drain a step's input for its trace


def test_bound_ids_survive_further_binding_and_a_call_overrides_them(chat, stored):
    bound = chat.with_config(config()).bind_tools([Allergy]).bind(temperature=0).with_config(tags=["mine"])
    bound.invoke("one")
    bound.invoke("two", {"configurable": {"conversation_id": "c2"}})
    assert (stored(), stored("c2")) == (["one", "OK"], ["two", "OK"])


@pytest.mark.parametrize("bound", [{}, {"tags": ["mine"]}, {"configurable": {"metadata": {"app": "shop"}}}])
def test_ids_are_inherited_from_the_surrounding_runnable(chat, stored, bound):
    inner = chat.with_config(bound) if bound else chat
    RunnableLambda(lambda text: inner.invoke(text)).invoke("Hi", config())
    assert stored() == ["Hi", "OK"]


def test_callbacks_see_one_model_call_with_the_advised_prompt(chat, allergy):
    class Recorder(BaseCallbackHandler):
        def on_chat_model_start(self, serialized, messages, **_):
            prompts.append(messages[0][-1].text)

    prompts = []
    chat.invoke(QUESTION, config() | {"callbacks": [Recorder()]})
    [prompt] = prompts
    assert allergy in prompt


async def test_events_carry_the_models_tokens(chat, model, stored):
    model.replies = [["Hel", "lo"]]
    events = [event async for event in (chat | StrOutputParser()).astream_events("Hi", config())]
    assert "".join(e["data"]["chunk"].text for e in events if e["event"] == "on_chat_model_stream") == "Hello"
    assert stored() == ["Hi", "Hello"]


def test_a_cached_reply_is_not_given_a_users_report(advisor):
    cached = AIMessage("OK")
    advisor.wrap(RunnableLambda(lambda _: cached)).invoke("Hi", config())
    assert cached == AIMessage("OK")
