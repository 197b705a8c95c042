"""Without the embedder, messages are stored and found by keywords, and get their vectors later."""

import threading

import pytest

from tests.faults.embedders import Unreliable
from tests.faults.processes import eventually, threads_in
from tests.faults.turns import FACT, QUESTION, answered, recalled, stored, turn
from tests.scripted import texts
from vsmemory import EmbeddingError, SettingsError

TICKET, ABOUT_TICKET = "Ticket QP-903 is closed", "What about ticket QP-903?"


@pytest.fixture
def embeddings(make_memory):
    make_memory(background_indexing=False).warm_up()  # the store takes the default model, which needs no calibration
    embeddings = Unreliable()
    yield embeddings
    embeddings.responsive.set()


def test_a_failing_embedder_leaves_keywords_and_the_vectors_come_later(make_memory, embeddings):
    embeddings.error = ConnectionError(f"no route for {TICKET}")
    memory = make_memory(embeddings=embeddings)
    assert turn(memory, TICKET)["saved"]
    report = turn(memory, ABOUT_TICKET, "c2")
    assert TICKET in recalled(report) and "EmbeddingError" in report["cause"] and "QP-903" not in report["cause"]
    assert memory.status().pending_vectors == 4
    with pytest.raises(EmbeddingError):
        memory.flush()

    embeddings.error = None
    eventually(lambda: memory.pending_vectors() == 0)
    assert texts(memory.search(TICKET, user_id="ann", mode="semantic"))[0] == TICKET
    assert memory.status().rejected_vectors == 0


def test_a_stalled_embedder_leaves_keywords_and_recall_by_meaning_resumes(make_memory, embeddings):
    memory = make_memory(embeddings=embeddings)
    turn(memory, TICKET)
    turn(memory, FACT)
    memory.flush()
    embeddings.responsive.clear()
    assert turn(memory, "hello", "c2", deadline=2)["degraded"]
    eventually(lambda: memory.status().breaker == "closed")
    report = turn(memory, ABOUT_TICKET, "c3")
    assert TICKET in recalled(report) and "EmbeddingError" in report["cause"]

    embeddings.responsive.set()
    eventually(lambda: FACT in recalled(turn(memory, "我对花生过敏吗？", "c4", window_messages=0)))


def test_batches_that_hang_do_not_cost_a_thread_for_every_turn(make_memory, embeddings):
    memory, released = make_memory(embeddings=embeddings), threading.Event()
    memory.warm_up()
    embeddings.before_batch = lambda batch: FACT in batch and released.wait()
    memory.add("c1", FACT, user_id="ann")
    try:
        blocked_before = threads_in("catch_up")
        for n in range(6):
            turn(memory, f"{QUESTION} {n}", f"other{n}", deadline=0.5)
        eventually(lambda: threads_in("catch_up") - blocked_before <= 1, patience=30)
    finally:
        released.set()


def test_a_passage_that_is_always_rejected_does_not_hold_up_the_rest(make_memory, embeddings, caplog):
    embeddings.poison = "QP-903"
    memory = make_memory(embeddings=embeddings, background_indexing=False)
    memory.add("c1", ["I have a cat", TICKET, FACT, "I live in Porto"], user_id="ann")
    memory.flush()
    status = memory.status()
    assert (status.pending_vectors, status.rejected_vectors) == (0, 1)
    assert texts(memory.search(FACT, user_id="ann", mode="semantic"))[0] == FACT
    assert texts(memory.search("QP-903", user_id="ann"))[0] == TICKET
    assert "can't be embedded" in caplog.text and "QP-903" not in caplog.text

    embeddings.poison = None
    memory.reindex()
    assert memory.status().rejected_vectors == 0


def test_wrong_credentials_for_the_embedder_are_an_error_not_a_fallback(make_memory, embeddings):
    embeddings.error = PermissionError("bad key sk-secret")
    embeddings.error.status_code = 401
    memory = make_memory(embeddings=embeddings)
    for use in (memory.warm_up, lambda: turn(memory, FACT)):
        with pytest.raises(SettingsError, match="HTTP 401") as raised:
            use()
        assert "sk-secret" not in str(raised.value)


def test_a_model_folder_that_cannot_load_leaves_the_chat_working(make_memory, tmp_path):
    (tmp_path / "config.json").write_text(
        '{"model_type": "modernbert", "hidden_size": 384, "vocab_size": 180000, "hidden_activation": "silu",'
        ' "global_rope_theta": 1}'
    )
    memory = make_memory(embedding_model=str(tmp_path))
    with pytest.raises(EmbeddingError, match="not loaded"):
        memory.warm_up()
    assert turn(memory, FACT)["degraded"]
    assert stored(memory) == answered(FACT)
