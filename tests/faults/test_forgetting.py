"""Nothing forgotten comes back, whatever was under way."""

import threading

import pytest

from tests.faults.embedders import Unreliable
from tests.faults.processes import PATIENCE
from tests.faults.turns import FACT, QUESTION, answered, recalled, stored, turn
from tests.scripted import ScriptedModel, config, texts
from vsmemory import UnavailableError, VectorStoreRetrieverMemoryAdvisor

ERASERS = {
    "forget": lambda memory, ids: memory.forget("ann"),
    "clear": lambda memory, ids: memory.clear("c1", user_id="ann"),
    "delete": lambda memory, ids: memory.delete("c1", ids, user_id="ann"),
    "empty_namespace": lambda memory, ids: memory.empty_namespace(),
}
each_eraser = pytest.mark.parametrize("erase", ERASERS.values(), ids=ERASERS)


@pytest.fixture
def elsewhere(make_memory, tmp_path):
    """The same store from another host, which has its own outbox and is never cut off."""
    return make_memory(data_dir=tmp_path / "elsewhere")


@each_eraser
def test_the_outbox_of_another_host_brings_nothing_back(relay, relayed, elsewhere, erase):
    relay.refuse()
    erase(elsewhere, turn(relayed, FACT)["queued"])
    turn(relayed, "said afterwards")
    relay.restore()
    relayed.flush()
    assert stored(elsewhere) == answered("said afterwards")


def test_a_host_that_is_back_does_not_show_the_model_its_forgotten_backlog(make_memory, relay, relayed, elsewhere):
    relay.refuse()
    for n in range(15):  # others' turns, which are delivered first
        turn(relayed, f"hello {n}", user_id="bob")
    turn(relayed, FACT)
    relayed.close()
    elsewhere.forget("ann")

    relay.latency = 0.1
    relay.restore()
    model = ScriptedModel()
    turn(make_memory(relay.url), "What did I tell you?", model=model)
    assert "peanuts" not in model.prompt_text


@each_eraser
def test_the_words_leave_the_local_outbox_file(relay, relayed, sql, schema, erase):
    sql(f"ALTER TABLE {schema}.messages ADD CONSTRAINT keeps_it_queued CHECK (content NOT LIKE '%peanuts%')")
    ids = turn(relayed, FACT)["queued"]
    relayed.flush()

    def on_disk():
        return b"".join(path.read_bytes() for path in relayed.settings.data_dir.glob("outbox-*"))

    assert b"peanuts" in on_disk()
    erase(relayed, ids)
    assert b"peanuts" not in on_disk()


@each_eraser
def test_erasing_during_an_outage_raises(relay, relayed, erase):
    relay.refuse()
    with pytest.raises(UnavailableError):
        erase(relayed, ["1"])


def test_a_stream_that_began_earlier_stores_nothing(memory, elsewhere):
    chat = VectorStoreRetrieverMemoryAdvisor(memory, deadline=PATIENCE).wrap(ScriptedModel(replies=[["No", "ted"]]))
    stream = chat.stream(FACT, config())
    next(stream)
    elsewhere.forget("ann")
    assert list(stream)[-1].response_metadata["vsmemory"]["saved"] == []
    assert stored(memory) == []
    assert turn(memory, "said afterwards")["saved"]


def test_a_slow_indexer_writes_back_nothing(make_memory, sql, schema):
    forgetter = make_memory(background_indexing=False)
    forgetter.warm_up()
    embeddings, embedding, forgotten = Unreliable(), threading.Event(), threading.Event()
    embeddings.before_batch = lambda batch: FACT in batch and (embedding.set(), forgotten.wait(PATIENCE))
    memory = make_memory(embeddings=embeddings)
    memory.add("c1", FACT, user_id="ann")
    assert embedding.wait(PATIENCE)
    assert forgetter.forget("ann") == 1
    forgetter.add("c1", "I have a cat", user_id="ann")
    forgotten.set()

    memory.flush()
    assert sql(f"SELECT count(*) FROM {schema}.passages") == [(1,)]
    assert memory.search(FACT, user_id="ann", mode="semantic", similarity_threshold=0.9) == []


def test_the_cache_of_another_host_brings_nothing_back(memory, elsewhere):
    memory.add("c1", FACT, user_id="ann")
    assert texts(memory.search("peanuts", user_id="ann")) == [FACT]
    elsewhere.forget("ann")
    assert memory.search("peanuts", user_id="ann") == []
    assert recalled(turn(memory, QUESTION, "c2")) == []
