"""The database refuses, stalls or hangs up, and the chat goes on."""

import asyncio
import logging

import pytest
from psycopg.conninfo import make_conninfo

from tests.faults.processes import PATIENCE, eventually
from tests.faults.turns import FACT, QUESTION, SAVE, answered, recalled, stored, turn
from tests.scripted import ScriptedModel, config
from vsmemory import ChatRequest, UnavailableError, VectorStoreRetrieverMemoryAdvisor


@pytest.mark.parametrize("fault", ["refuse", "stall"])
def test_the_reply_comes_later_turns_do_not_wait_and_recall_resumes(relay, relayed, fault):
    turn(relayed, FACT)
    getattr(relay, fault)()

    first = turn(relayed, "first", "c2", deadline=0.3)
    later = turn(relayed, "later", "c3", deadline=600)
    assert "deadline of 600" not in later["cause"]  # it failed on the first turn's cause, without a wait of its own
    assert first["degraded"] and first["queued"] and later["degraded"] and later["queued"]
    assert relayed.status().breaker == "open"

    relay.restore()
    eventually(lambda: (status := relayed.status()).breaker == "closed" and not status.outbox_depth)
    report = turn(relayed, QUESTION, "c4")
    assert FACT in recalled(report) and not report["degraded"]
    assert (stored(relayed, "c2"), stored(relayed, "c3")) == (answered("first"), answered("later"))


@pytest.mark.parametrize("fault", ["refuse", "stall"])
def test_an_application_starts_and_chats_while_its_database_is_down(make_memory, relay, fault):
    getattr(relay, fault)()
    memory = make_memory(relay.url)
    assert turn(memory, FACT, deadline=0.3)["queued"]

    relay.restore()
    eventually(lambda: (status := memory.status()).breaker == "closed" and not status.outbox_depth)
    assert FACT in recalled(turn(memory, QUESTION, "c2"))


def test_a_connection_that_goes_silent_during_start_up_does_not_disable_recall(make_memory, relay):
    make_memory().add("c1", FACT, user_id="ann")
    memory = make_memory(relay.url, database_timeout=2)
    relay.partition_after(b"pg_tables")
    turn(memory, "hello", "c2", deadline=0.3)
    assert relay.triggered.wait(PATIENCE)
    eventually(lambda: FACT in recalled(turn(memory, QUESTION, "c3", deadline=3)), patience=30)


def test_a_fallback_shows_in_the_log_on_the_reply_and_to_the_callback(relay, relayed, caplog):
    relay.refuse()
    reports = []
    with caplog.at_level(logging.DEBUG, "vsmemory"):
        report = turn(relayed, FACT, on_turn=reports.append)

    assert report["degraded"] is True and report["saved"] == [] and "UnavailableError" in report["cause"]
    assert [(one.degraded, one.queued) for one in reports] == [(True, report["queued"])]
    assert "without memories" in caplog.text and "outbox" in caplog.text
    assert "peanuts" not in caplog.text


def test_strict_mode_raises_before_the_model_is_called(relay, relayed):
    relay.refuse()
    model = ScriptedModel()
    with pytest.raises(UnavailableError):
        turn(relayed, FACT, model=model, strict=True)
    assert not model.prompts and relayed.status().outbox_depth == 0


def test_the_memory_itself_raises_on_a_silent_server(make_memory, relay):
    memory = make_memory(relay.url, background_indexing=False)
    memory.migrate()
    impatient = make_memory(relay.url, database_timeout=0.5, background_indexing=False)
    relay.stall()
    with pytest.raises(UnavailableError, match=r"within 0\.5 s"):
        impatient.add("c1", FACT)
    with pytest.raises(UnavailableError, match="flush didn't finish"):
        memory.flush(timeout=0.2)


def test_a_connection_killed_while_idle_costs_no_turn(make_memory, database_url, schema, sql):
    memory = make_memory(make_conninfo(database_url, application_name=schema))
    for text in ("one", "two", "three"):
        report = turn(memory, text)
        assert report["saved"] and not report["degraded"]
        assert sql("SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE application_name = %s", [schema])
    assert stored(memory) == answered("one", "two", "three")


def test_a_commit_whose_acknowledgement_is_lost_is_stored_once(relay, relayed):
    relay.lose_acknowledgement(SAVE)
    report = turn(relayed, FACT)
    assert relay.triggered.is_set() and report["saved"] and not report["degraded"]
    assert stored(relayed) == answered(FACT)


def test_a_commit_that_is_never_answered_and_its_replay_make_one_turn(relay, relayed, memory):
    relay.partition_after(SAVE)
    report = turn(relayed, FACT, deadline=2)
    assert relay.triggered.wait(PATIENCE) and report["queued"]
    relayed.flush()
    assert stored(memory) == answered(FACT)


def test_an_indexer_cut_off_while_saving_vectors_does_not_lock_its_user_out(make_memory, relay):
    healthy = make_memory(background_indexing=False, database_timeout=30)
    healthy.add("c1", FACT, user_id="ann")
    relay.partition_after(b".save_vectors(")
    make_memory(relay.url, database_timeout=2).warm_up()
    assert relay.triggered.wait(PATIENCE)
    assert healthy.add("c1", "I have a cat", user_id="ann")


def test_one_object_serves_invoke_and_two_event_loops_without_blocking_them(relay, relayed):
    chat = VectorStoreRetrieverMemoryAdvisor(relayed, deadline=PATIENCE / 4).wrap(ScriptedModel())

    async def ask(text):
        relay.stall()
        # Only a free loop ends the stall. A blocked one would sit out the deadline, and the turn would degrade.
        asyncio.get_running_loop().call_later(0.2, relay.restore)
        return await chat.ainvoke(text, config())

    replies = [chat.invoke("one", config()), asyncio.run(ask("two")), asyncio.run(ask("three"))]
    assert not any(reply.response_metadata["vsmemory"]["degraded"] for reply in replies)
    assert stored(relayed) == answered("one", "two", "three")


def test_a_turn_takes_two_round_trips_before_the_model_and_one_after(relay, make_memory):
    memory = make_memory(relay.url, background_indexing=False)
    advisor, counts = VectorStoreRetrieverMemoryAdvisor(memory, strict=True, deadline=60), []
    memory.add("earlier", FACT, user_id="ann")
    for conversation in range(8):
        memory.flush()
        start = relay.round_trips
        request = advisor.before(ChatRequest(QUESTION, conversation, "ann"))
        middle = relay.round_trips
        advisor.after(request, "Peanuts")
        counts.append((middle - start, relay.round_trips - middle))
    assert request.report.recalled
    assert min(counts) == (2, 1), counts  # the relay may count a pipeline's pieces as more
