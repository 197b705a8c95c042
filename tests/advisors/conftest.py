import pytest

from tests.scripted import ScriptedModel
from vsmemory import VectorStoreRetrieverMemoryAdvisor


@pytest.fixture
def model():
    return ScriptedModel()


@pytest.fixture
def make_advisor(memory):
    """Strict and patient, so that neither a fault nor a busy machine hides behind the fallback."""
    return lambda **settings: VectorStoreRetrieverMemoryAdvisor(memory, **{"deadline": 60, "strict": True} | settings)


@pytest.fixture
def advisor(make_advisor):
    return make_advisor()


@pytest.fixture
def chat(advisor, model):
    return advisor.wrap(model)


@pytest.fixture
def stored(memory):
    """Return the texts of a conversation."""
    return lambda conversation_id="c1", user_id="ann": [m.text for m in memory.get(conversation_id, user_id=user_id)]


@pytest.fixture
def allergy(memory):
    """A fact from an earlier conversation of Ann's."""
    fact = {"role": "user", "content": "I'm allergic to peanuts", "timestamp": "2025-03-04T09:30:00Z"}
    memory.add("earlier", fact, user_id="ann")
    return fact["content"]
