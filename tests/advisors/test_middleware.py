"""Advisors inside LangChain's `create_agent`."""

import asyncio
import json
from dataclasses import dataclass

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import (
    HumanInTheLoopMiddleware,
    PIIMiddleware,
    SummarizationMiddleware,
    after_model,
    before_agent,
)
from langchain.agents.structured_output import ProviderStrategy, ToolStrategy
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from pydantic import BaseModel

from tests.scripted import ScriptedModel, texts, tool_call
from vsmemory import AdvisorChain, ConversationSummaryMemory, ConversationSummaryMemoryAdvisor, InvalidInputError

QUESTION = "What am I allergic to?"
ANN = {"configurable": {"thread_id": "c1", "user_id": "ann"}}
THREAD_ONLY = {"configurable": {"thread_id": "c1"}}


@tool
def menu() -> str:
    """List today's dishes."""
    return "satay"


class Allergy(BaseModel):
    food: str


@dataclass
class Context:
    user_id: str


def says(text):
    return {"messages": [("user", text)]}


@pytest.fixture
def make_agent(advisor, model):
    def make(*others, tools=(menu,), advisor=advisor, **arguments):
        return create_agent(model, tools, middleware=[advisor.as_middleware(), *others], **arguments)

    return make


@pytest.fixture(params=["invoke", "ainvoke"])
def run(request):
    if request.param == "invoke":
        return lambda agent, *arguments, **keys: agent.invoke(*arguments, **keys)
    return lambda agent, *arguments, **keys: asyncio.run(agent.ainvoke(*arguments, **keys))


def test_a_tool_loop_sees_the_same_memories_and_stores_one_pair(make_agent, run, model, stored, allergy):
    model.replies = [*(tool_call("menu", id=f"call-{n}") for n in range(3)), "Peanuts."]
    state = run(make_agent(system_prompt="Be brief."), says(QUESTION), ANN)
    system, asked = model.prompts[0]
    assert system.text == "Be brief."
    assert allergy in asked.text
    assert [prompt[:2] for prompt in model.prompts] == [[system, asked]] * 4
    assert stored() == [QUESTION, "Peanuts."]
    assert list(state) == ["messages"]
    assert state["messages"][0].text == QUESTION
    assert len(state["messages"][-1].response_metadata["vsmemory"]["saved"]) == 2


def test_tokens_stream_and_the_turn_is_stored(make_agent, model, stored):
    model.replies = [["Hel", "lo"]]
    pieces = [chunk.text for chunk, _ in make_agent().stream(says("Hi"), ANN, stream_mode="messages")]
    assert [piece for piece in pieces if piece] == ["Hel", "lo"]
    assert stored() == ["Hi", "Hello"]


async def test_a_summarys_tokens_stay_out_of_the_users_stream(make_agent, memory, model):
    summaries = ConversationSummaryMemory(memory, ScriptedModel(replies=["They greeted."]), max_messages=2)
    agent = make_agent(advisor=ConversationSummaryMemoryAdvisor(summaries, deadline=60))
    for text in ("Hi", "Hi again"):
        pieces = [chunk.text async for chunk, _ in agent.astream(says(text), ANN, stream_mode="messages")]
        assert "".join(pieces) == "OK"
    await summaries.aflush()
    assert "They greeted." in summaries.get("c1", user_id="ann")[0].text


def test_a_stream_abandoned_at_the_reply_has_stored_its_turn(make_agent, stored):
    stream = make_agent().stream(says("Hi"), ANN, stream_mode="updates")
    next(update for update in stream if "model" in update)
    stream.close()
    assert stored() == ["Hi", "OK"]


def test_without_a_checkpointer_the_memory_supplies_the_history(make_agent, model):
    agent = make_agent()
    for text in ("one", "two"):
        agent.invoke(says(text), ANN)
    assert texts(model.prompts[-1]) == ["one", "OK", "two"]


def test_with_a_checkpointer_nothing_comes_twice_and_the_thread_keeps_its_owner(make_agent, model, stored):
    agent = make_agent(checkpointer=InMemorySaver())
    agent.invoke(says("I'm allergic to peanuts"), ANN)
    agent.invoke(says(QUESTION), THREAD_ONLY)
    assert texts(model.prompts[-1]) == ["I'm allergic to peanuts", "OK", QUESTION]
    assert stored() == ["I'm allergic to peanuts", "OK", QUESTION, "OK"]
    assert stored(user_id=None) == []


def test_recalled_text_is_not_copied_into_checkpoints(make_agent, model, allergy):
    agent = make_agent(checkpointer=InMemorySaver())
    agent.invoke(says(QUESTION), ANN)
    assert allergy in model.prompt_text
    assert "peanuts" not in str([state.values for state in agent.get_state_history(ANN)])


def test_a_switch_holds_for_one_call_of_a_thread(make_agent, stored):
    agent = make_agent(checkpointer=InMemorySaver())
    agent.invoke(says("Off the record"), {"configurable": ANN["configurable"] | {"save": False}})
    agent.invoke(says("On the record"), ANN)
    assert stored() == ["On the record", "OK"]


def test_a_turn_survives_an_interrupt_and_a_restart(make_agent, run, model, stored, allergy):
    model.replies = [tool_call("menu"), "Peanuts."]
    approval, saver = HumanInTheLoopMiddleware({"menu": True}), InMemorySaver()
    first, second = (make_agent(approval, checkpointer=saver, context_schema=Context) for _ in range(2))
    assert "__interrupt__" in run(first, says(QUESTION), THREAD_ONLY, context=Context("ann"))
    assert stored() == []
    run(second, Command(resume={"decisions": [{"type": "approve"}]}), THREAD_ONLY)
    assert allergy in model.prompt_text
    assert stored() == [QUESTION, "Peanuts."]


def test_a_failed_run_stores_nothing_until_it_is_resumed(make_agent, model, stored):
    model.replies = [TimeoutError(), "Hello"]
    agent = make_agent(checkpointer=InMemorySaver())
    with pytest.raises(TimeoutError):
        agent.invoke(says("Hi"), ANN)
    assert stored() == []
    agent.invoke(None, ANN)
    assert stored() == ["Hi", "Hello"]


def test_a_run_without_a_new_message_does_not_repeat_the_users_words(make_agent, stored):
    agent = make_agent(checkpointer=InMemorySaver())
    agent.invoke(says("Hi"), ANN)
    agent.invoke({"messages": []}, ANN)
    assert stored().count("Hi") == 1


@pytest.mark.parametrize("kind", ["agent", "wrapped model"])
def test_a_sub_agent_recalls_but_its_task_is_not_the_user_speaking(
    make_agent, advisor, run, model, stored, allergy, kind
):
    inner = ScriptedModel()

    @tool
    def research(task: str) -> str:
        """Delegate a task."""
        if kind == "agent":
            return create_agent(inner, middleware=[advisor.as_middleware()]).invoke(says(task))["messages"][-1].text
        return advisor.wrap(inner).invoke(task).text

    model.replies = [tool_call("research", task=QUESTION), "Done."]
    run(make_agent(tools=[research], checkpointer=InMemorySaver()), says("Plan my dinner"), ANN)
    assert allergy in inner.prompt_text
    assert stored() == ["Plan my dinner", "Done."]


def test_a_middlewares_summary_is_not_the_user_speaking(make_agent, model, stored, allergy):
    model.replies = [*(tool_call("menu", id=f"call-{n}") for n in range(3)), "Peanuts."]
    writer = ScriptedModel(replies=["They read menus."] * 5)
    make_agent(SummarizationMiddleware(writer, trigger=("messages", 4), keep=("messages", 2))).invoke(
        says(QUESTION), ANN
    )
    assert "They read menus." in model.prompt_text
    assert allergy in model.prompt_text
    assert stored() == [QUESTION, "Peanuts."]


def test_what_another_middleware_redacts_is_not_stored(make_agent, model, stored):
    model.replies = ["Write to help@example.com"]
    make_agent(PIIMiddleware("email", apply_to_output=True)).invoke(says("I am ann@example.com"), ANN)
    assert stored() == ["I am [REDACTED_EMAIL]", "Write to [REDACTED_EMAIL]"]


@pytest.mark.parametrize(
    ("strategy", "reply"), [(ToolStrategy, tool_call("Allergy", food="nuts")), (ProviderStrategy, '{"food": "nuts"}')]
)
def test_structured_output_arrives_and_is_stored(make_agent, run, model, stored, strategy, reply):
    model.replies = [reply]
    state = run(make_agent(response_format=strategy(Allergy)), says(QUESTION), ANN)
    assert state["structured_response"] == Allergy(food="nuts")
    asked, answered = stored()
    assert (asked, json.loads(answered)) == (QUESTION, {"food": "nuts"})


def test_a_tool_that_returns_directly_leaves_the_users_words(make_agent, run, model, stored):
    model.replies = [tool_call("menu")]
    run(make_agent(tools=[menu.model_copy(update={"return_direct": True})]), says("Menu, please"), ANN)
    assert stored() == ["Menu, please"]


def test_a_chain_is_middleware_too(make_agent, make_advisor, model):
    model.replies, reports = [tool_call("menu"), "Satay."], []
    make_agent(advisor=AdvisorChain([make_advisor(on_turn=reports.append)])).invoke(says("Menu, please"), ANN)
    assert [len(report.saved) for report in reports if report.saved] == [2]


def test_a_missing_conversation_id_raises(make_agent):
    with pytest.raises(InvalidInputError, match="conversation_id"):
        make_agent().invoke(says("Hi"))


def test_a_wrapped_model_can_be_an_agents_model(chat, model, stored, allergy):
    model.replies = [tool_call("menu"), "Peanuts."]
    create_agent(chat, [menu]).invoke(says(QUESTION), ANN)
    assert allergy in model.prompt_text
    assert stored() == [QUESTION, "Peanuts."]


def test_a_reply_that_another_middleware_rewrites_is_stored_as_the_user_saw_it(make_agent, stored):
    @after_model
    def moderate(state, runtime):
        return {"messages": [state["messages"][-1].model_copy(update={"content": "Withheld"})]}

    make_agent(moderate).invoke(says("Hi"), ANN)
    assert stored() == ["Hi", "Withheld"]


def test_a_guardrail_that_ends_the_run_first_leaves_the_memory_alone(advisor, model, stored):
    @before_agent(can_jump_to=["end"])
    def refuse(state, runtime):
        if "forbidden" in state["messages"][-1].text:
            return {"messages": [("assistant", "No.")], "jump_to": "end"}
        return None

    agent = create_agent(model, middleware=[refuse, advisor.as_middleware()], checkpointer=InMemorySaver())
    for text in ("forbidden", "hello", "forbidden"):
        agent.invoke(says(text), ANN)
    assert stored() == ["hello", "OK"]
