import pytest
from langchain_tests.integration_tests import RetrieversIntegrationTests

from tests.retrieval.everyday import said
from vsmemory import InvalidInputError
from vsmemory.integrations.retriever import MemoryRetriever


class TestStandard(RetrieversIntegrationTests):
    retriever_constructor = MemoryRetriever
    retriever_query_example = "garden receipt"

    @pytest.fixture(autouse=True)
    def _fill(self, memory):
        memory.add("c1", [f"garden receipt {n}" for n in range(5)])
        self.search = memory.as_retriever(conversation_id="c1").search

    @property
    def retriever_constructor_params(self):
        return {"search": self.search}


def test_a_retriever_keeps_the_scope_and_arguments_that_it_was_made_with(memory):
    memory.add("c1", [said(f"receipt {n}", tags=["tax"] * (n % 2)) for n in range(8)], user_id="ann")
    memory.add("c1", said("receipt", tags=["tax"]), user_id="bob")
    retriever = memory.as_retriever(user_id="ann", tags=["tax"], top_k=3)
    assert len(retriever.invoke("receipt")) == 3
    found = retriever.invoke("receipt", {"configurable": {"user_id": "bob"}}, k=9, user_id="bob", tags=[])
    assert [(document.metadata["userId"], document.metadata["tags"]) for document in found] == [("ann", ["tax"])] * 4


def test_a_wrong_argument_is_refused_when_the_retriever_is_made(memory):
    with pytest.raises(InvalidInputError, match="mode"):
        memory.as_retriever(user_id="ann", mode="fuzzy")
