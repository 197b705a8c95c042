import pytest
from langchain_core.documents import Document
from langchain_core.runnables import RunnableLambda

from tests.scripted import ScriptedModel, config
from vsmemory import AdvisorType, SettingsError, build_chain

TOML = """
[[advisors]]
type = "RAG_ANSWER"
deadline = 60

[[advisors]]
type = "VECTOR_STORE_RETRIEVER_MEMORY"
deadline = 60
template = "记忆：{items}"

[[advisors]]
type = "conversation_summary_memory"
deadline = 60
max_messages = 8
"""


def test_a_toml_file_builds_all_three_in_their_default_order(tmp_path, memory, model, stored, allergy):
    path = tmp_path / "chain.toml"
    path.write_text(TOML, encoding="utf-8")
    chain = build_chain(path, memory=memory, llm=ScriptedModel(), knowledge=RunnableLambda(lambda _: [Document("FAQ")]))
    chain.wrap(model).invoke("What am I allergic to?", config())
    assert [type(advisor).__name__[:6] for advisor in chain.advisors] == ["Conver", "Vector", "RagAns"]
    assert chain.advisors[0].memory.settings.max_messages == 8
    assert model.prompt_text.startswith(f"记忆：[2025-03-04 09:30] user: {allergy}\n\n<documents>")
    assert stored() == ["What am I allergic to?", "OK"]


def test_a_dict_can_describe_the_memory_too(database_url, schema, tmp_path, model, stored):
    chain = build_chain(
        {
            "memory": {"database_url": database_url, "schema_name": schema, "data_dir": tmp_path},
            "advisors": [{"type": AdvisorType.VECTOR_STORE_RETRIEVER_MEMORY, "deadline": 60}],
        }
    )
    with chain.advisors[0].memory:
        chain.wrap(model).invoke("Hi", config())
    assert stored() == ["Hi", "OK"]


@pytest.mark.parametrize(
    ("wrong", "named"),
    [
        ({"advisers": []}, "advisers"),
        ({"advisors": [{"type": "VECTOR"}]}, "VECTOR_STORE_RETRIEVER_MEMORY"),
        ({"advisors": [{"type": "VECTOR_STORE_RETRIEVER_MEMORY", "topK": 3}]}, "topK"),
        ({"advisors": [{"type": "VECTOR_STORE_RETRIEVER_MEMORY", "memory": {}}]}, "memory"),
        ({"advisors": [{"type": "CONVERSATION_SUMMARY_MEMORY"}]}, "llm="),
        ({"advisors": [{"type": "RAG_ANSWER", "table": "faq"}]}, "table:"),
        ({"advisors": [{"type": "RAG_ANSWER", "knowledge": "faq"}]}, "knowledge"),
        ({"advisors": [], "memory": {"alfa": 0.5}}, "alfa"),
    ],
)
def test_a_wrong_key_is_named(wrong, named):
    with pytest.raises(SettingsError, match=named):
        build_chain(wrong)


@pytest.mark.parametrize("content", [None, "[[advisors"])
def test_a_missing_or_malformed_file_is_named(tmp_path, content):
    path = tmp_path / "chain.toml"
    if content:
        path.write_text(content)
    with pytest.raises(SettingsError, match=r"chain\.toml"):
        build_chain(path)
