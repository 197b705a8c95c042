"""One turn through the advisor, and what the store then holds."""

from tests.faults.processes import PATIENCE
from tests.scripted import ScriptedModel, config, texts
from vsmemory import VectorStoreRetrieverMemoryAdvisor

FACT, QUESTION = "I'm allergic to peanuts", "Am I allergic to peanuts or to something else?"
SAVE = b".save("  # in the request that stores a turn


def turn(memory, text, conversation_id="c1", user_id="ann", *, model=None, **settings):
    """Chat once, check that the model's "OK" comes back, and return the report."""
    advisor = VectorStoreRetrieverMemoryAdvisor(memory, **{"deadline": PATIENCE} | settings)
    reply = advisor.wrap(model or ScriptedModel()).invoke(text, config(conversation_id, user_id))
    assert reply.text == "OK"
    return reply.response_metadata["vsmemory"]


def recalled(report):
    return [item["content"] for item in report["recalled"]]


def stored(memory, conversation_id="c1", user_id="ann"):
    return texts(memory.get(conversation_id, user_id=user_id))


def answered(*questions):
    return [text for question in questions for text in (question, "OK")]
