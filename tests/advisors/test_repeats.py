"""What is said twice, asked after it was said, or redone."""

from langchain_core.documents import Document
from langchain_core.runnables import RunnableLambda

from tests.scripted import config


def test_asking_a_fact_back_word_for_word_recalls_it(memory, chat, model):
    memory.add("earlier", "我对花生过敏", user_id="ann")
    chat.invoke("我对花生过敏？", config())
    assert "user: 我对花生过敏\n" in model.prompt_text


def test_a_fact_that_holds_again_comes_last(memory, chat, model):
    for month, city in ((1, "Leeds"), (4, "Porto"), (9, "Leeds")):
        said = {"role": "user", "content": f"I live in {city}", "timestamp": f"2025-0{month}-01"}
        memory.add("earlier", [*["It rains"] * (month == 9), said], user_id="ann")
    chat.invoke("Where do I live?", config())
    assert model.prompt_text.count("Leeds") == 1
    assert model.prompt_text.index("Porto") < model.prompt_text.index("Leeds")


def test_regenerating_with_an_empty_reply_drops_the_rejected_one(chat, model, stored):
    model.replies = ["Rejected", ""]
    chat.invoke("First wording", config(turn_id="t"))
    chat.invoke("Second wording", config(turn_id="t"))
    assert stored() == ["Second wording"]


def test_documents_beside_a_chains_answer_are_not_stored(advisor, stored):
    chain = RunnableLambda(lambda _: {"result": "Satay", "source_documents": [Document("A leaflet")]})
    advisor.wrap(chain, input_key="query").invoke({"query": "What should I avoid?"}, config())
    assert stored() == ["What should I avoid?", "Satay"]
