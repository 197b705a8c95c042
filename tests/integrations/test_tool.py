import json

import pytest
from langchain.agents import create_agent
from langchain_tests.integration_tests import ToolsIntegrationTests
from langchain_tests.unit_tests import ToolsUnitTests

from tests.retrieval.everyday import CAT, CHINESE, DOG, said
from tests.scripted import ScriptedModel, tool_call


@pytest.fixture
def search_tool(memory):
    return memory.as_tool(user_id="ann")


@pytest.fixture
def find(search_tool):
    return lambda query, **fields: [hit["text"] for hit in json.loads(search_tool.invoke({"query": query, **fields}))]


class Filled:
    @pytest.fixture(autouse=True)
    def _fill(self, memory, search_tool):
        memory.add("c1", "walnut", user_id="ann")
        self.made = search_tool

    @property
    def tool_constructor(self):
        return self.made

    @property
    def tool_invoke_params_example(self):
        return {"query": "walnut", "search_type": "semantic", "max_results": 3, "node_types": ["user"]}


class TestStandardUnit(Filled, ToolsUnitTests):
    pass


class TestStandardIntegration(Filled, ToolsIntegrationTests):
    pass


def test_the_search_type_is_full_text_unless_the_model_chooses(memory, find):
    memory.add("c1", CHINESE, user_id="ann")
    assert (find("沙发"), find("宠物")) == ([CAT], [])
    assert set(find("宠物", search_type="semantic")[:2]) == {CAT, DOG}


def test_relation_search_adds_the_reply_to_the_best_hit(memory, find):
    memory.add("c1", [("user", "Is the pool heated?"), ("assistant", "Only in winter")], user_id="ann")
    assert find("pool") == ["Is the pool heated?"]
    assert find("pool", search_type="relation") == ["Is the pool heated?", "Only in winter"]
    assert find("pool", search_type="relation", node_types=["assistant"]) == ["Only in winter"]


def test_results_are_bounded_and_filtered(memory, find):
    memory.add("c1", [f"receipt {n}" for n in range(60)], user_id="ann")
    memory.add("c1", [said("old receipt", tags=["tax"]), said("your receipt", "assistant")], user_id="ann")
    assert (len(find("receipt")), len(find("receipt", max_results=500))) == (10, 50)
    assert find("receipt", tags=["tax"]) == ["old receipt"]
    assert find("receipt", node_types=["assistant"]) == ["your receipt"]


def test_an_agent_cannot_choose_whose_memory_it_searches(memory, search_tool):
    memory.add("c1", said("ann's locker", id="m1", timestamp="2025-01-01"), user_id="ann")
    memory.add("c1", "bob's locker", user_id="bob")
    assert set(search_tool.args) == {"query", "search_type", "max_results", "node_types", "tags"}
    model = ScriptedModel(replies=[tool_call("search_memory", query="locker", user_id="bob")])
    create_agent(model, [search_tool]).invoke({"messages": ["Which locker?"]})
    [hit] = json.loads(model.prompts[-1][-1].text)
    assert (hit["text"], hit["type"], hit["timestamp"]) == ("ann's locker", "user", "2025-01-01T00:00:00+00:00")


def test_the_model_is_told_when_the_store_is_down(make_memory, tmp_path):
    tool = make_memory(f"host={tmp_path}").as_tool(user_id="ann")
    assert tool.invoke(tool_call("search_memory", query="locker").tool_calls[0]).status == "error"
