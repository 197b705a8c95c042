"""Wrapping a whole chain, and templates in front of a wrapped model."""

from operator import itemgetter

import pytest
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import RunnablePassthrough

from tests.scripted import config, texts
from vsmemory import InvalidInputError

QUESTION = "What am I allergic to?"
PROMPT = ChatPromptTemplate([("user", "Known: {memory}\nAnswer politely: {question}")])


def test_a_chain_gets_memories_and_its_template_is_not_stored(advisor, model, stored, allergy):
    chain, given = advisor.wrap(PROMPT | model | StrOutputParser(), input_key="question"), {"question": QUESTION}
    assert chain.invoke(given, config()) == "OK"
    assert model.prompt_text.startswith("Known: <memory>")
    assert allergy in model.prompt_text
    assert stored() == [QUESTION, "OK"]
    assert given == {"question": QUESTION}


def test_recent_messages_come_with_the_memories_unless_history_has_a_key(advisor, model):
    quoting = advisor.wrap(PROMPT | model, input_key="question")
    quoting.invoke({"question": "Good morning"}, config())
    quoting.invoke({"question": "Bye"}, config(save=False))
    assert "user: Good morning\nassistant: OK" in model.prompt_text

    prompt = ChatPromptTemplate([("placeholder", "{past}"), ("user", "{notes}{q}")])
    advisor.wrap(prompt | model, input_key="q", memory_key="notes", history_key="past").invoke({"q": "Bye"}, config())
    assert texts(model.prompts[-1]) == ["Good morning", "OK", "Bye"]


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("keys", [{}, {"output_key": "answer"}])
def test_only_the_answer_is_stored_of_a_chain_that_passes_its_inputs_on(
    advisor, model, stored, allergy, streamed, keys
):
    model.replies = [["Pea", "nuts"]]
    inner = RunnablePassthrough.assign(context=lambda _: "A leaflet").assign(answer=PROMPT | model | StrOutputParser())
    chain, given = advisor.wrap(inner, input_key="question", **keys), {"question": QUESTION}
    first, *rest = chain.stream(given, config()) if streamed else [chain.invoke(given, config())]
    assert sum(rest, first)["answer"] == "Peanuts"
    assert stored() == [QUESTION, "Peanuts"]


def test_user_text_is_searched_and_stored_in_place_of_a_filled_template(chat, model, stored, allergy):
    prompt = ChatPromptTemplate([("user", "Manual: torque the flange bolts to 40 Nm.\n{question}")])
    (prompt | chat).invoke({"question": QUESTION}, config(user_text=QUESTION))
    assert allergy in model.prompt_text
    assert "flange" in model.prompt_text
    assert stored() == [QUESTION, "OK"]


@pytest.mark.parametrize(("keys", "named"), [({}, "input_key"), ({"input_key": "query"}, "query")])
def test_a_dict_without_the_users_text_is_refused(advisor, model, keys, named):
    with pytest.raises(InvalidInputError, match=named):
        advisor.wrap(itemgetter("question") | model, **keys).invoke({"question": "Hi"}, config())
