"""Chains of advisors, and a user's own."""

from itertools import permutations

import pytest
from langchain_core.documents import Document
from langchain_core.runnables import RunnableLambda

from tests.scripted import ScriptedModel, config, texts
from vsmemory import (
    Advisor,
    AdvisorChain,
    ChatRequest,
    ConversationSummaryMemory,
    ConversationSummaryMemoryAdvisor,
    RagAnswerAdvisor,
    VectorStoreRetrieverMemoryAdvisor,
)

QUESTION = "What am I allergic to?"


class Marker(Advisor):
    def __init__(self, name, order):
        self.name, self.order = name, order

    def before(self, request):
        request.add_context(self.name, f"From {self.name}")
        return request

    def after(self, request, reply):
        return f"{reply} {self.name}"


def test_a_lower_order_is_further_out():
    chain = AdvisorChain([Marker("c", 3), AdvisorChain([Marker("b", 2), Marker("a", 1)])])
    request = chain.before(ChatRequest("Hi"))
    assert list(request.blocks) == ["a", "b", "c"]
    assert chain.after(request, "reply") == "reply c b a"


@pytest.mark.parametrize(("order", "kept"), [(0, "OK"), (999, "OK plan")])
async def test_an_own_advisor_adds_context_and_edits_the_reply(advisor, model, stored, order, kept):
    chat = AdvisorChain([advisor, Marker("plan", order)]).wrap(model | (lambda reply: reply.text))
    assert await chat.ainvoke("Hi", config()) == "OK plan"
    assert "From plan" in model.prompt_text
    assert stored() == ["Hi", kept]


@pytest.mark.parametrize("orders", list(permutations([1, 2, 3])), ids=str)
def test_all_three_work_together_in_any_order(memory, model, stored, allergy, orders):
    summary, leaflet, queries = "Ann has an allergy and asked what she is allergic to.", "Satay contains nuts.", []
    recent = "I may be allergic to shellfish too"
    summaries = ConversationSummaryMemory(memory, ScriptedModel(replies=[summary]), max_messages=6)
    knowledge = RunnableLambda(lambda query: queries.append(query) or [Document(leaflet), Document(allergy)])
    first, second, third = ({"order": order, "deadline": 60, "strict": True} for order in orders)
    chat = AdvisorChain(
        [
            ConversationSummaryMemoryAdvisor(summaries, **first),
            VectorStoreRetrieverMemoryAdvisor(memory, **second),
            RagAnswerAdvisor(knowledge, **third),
        ]
    ).wrap(model)
    said = ["Good morning", "Pollen gives me an allergic rash", "Nice weather", recent, QUESTION]
    for text in said:
        chat.invoke(text, config())
        summaries.flush()

    expected = [summary, leaflet, allergy, said[1], recent, QUESTION]
    assert {text: model.prompt_text.count(text) for text in expected} == dict.fromkeys(expected, 1)
    assert texts(model.prompts[-1][:-1]) == [recent, "OK"]
    assert model.prompt_text.count("<summary>") == 1
    assert queries == said
    assert stored() == [part for text in said for part in (text, "OK")]


def test_two_namespaces_in_one_chain_each_store_the_turn(advisor, memory, model, stored):
    archive = memory.in_namespace("archive")
    AdvisorChain([advisor, VectorStoreRetrieverMemoryAdvisor(archive, deadline=60)]).wrap(model).invoke("Hi", config())
    assert stored() == texts(archive.get("c1", user_id="ann")) == ["Hi", "OK"]


def test_no_part_of_a_long_summary_is_recalled_beside_it(memory, advisor, model):
    summary = "They talked about the garden and the weather. " * 30 + "Ann is allergic to peanuts."
    summaries = ConversationSummaryMemory(memory, ScriptedModel(replies=[summary]), max_messages=2)
    summaries.add("c1", [("user", "Hi"), ("assistant", "Hello")] * 2, user_id="ann")
    for order in (0, 999):
        chain = AdvisorChain([advisor, ConversationSummaryMemoryAdvisor(summaries, order=order, deadline=60)])
        chain.wrap(model).invoke(QUESTION, config(save=False))
        assert model.prompt_text.count("Ann is allergic to peanuts.") == 1
