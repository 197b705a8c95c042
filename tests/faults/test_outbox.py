"""Turns made during an outage arrive later: once, in order, and only if they weren't forgotten."""

import logging
import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime

import pytest

from tests.faults.processes import eventually, running, threads_in, wait_for_line
from tests.faults.turns import FACT, QUESTION, answered, stored, turn
from tests.scripted import ScriptedModel
from vsmemory import SettingsError


def outbox_of(memory):
    [path] = memory.settings.data_dir.glob("outbox-*.sqlite")
    return path


def test_turns_outlive_a_killed_process_and_arrive_once_in_order_with_their_times(make_memory, relay, environment):
    script = """
        memory = VectorStoreRetrieverMemory()
        print(all(turn(memory, text).queued for text in ("one", "two", "three")))
        sys.stdin.read()
    """
    relay.refuse()
    began = datetime.now(UTC)
    with running(script, env=environment | {"VSMEMORY_DATABASE_URL": relay.url}) as process:
        assert wait_for_line(process) == "True"
    killed = datetime.now(UTC)

    relay.restore()
    rivals = [make_memory(relay.url) for _ in range(3)]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda memory: memory.flush(), rivals))
    messages = rivals[0].get("c1", user_id="ann")
    assert [message.text for message in messages] == answered("one", "two", "three")
    assert all(began < datetime.fromisoformat(one.additional_kwargs["timestamp"]) < killed for one in messages)
    assert rivals[0].status().outbox_depth == 0


def test_the_backlog_is_the_recent_window_of_its_own_conversation(relay, relayed):
    relay.refuse()
    model = ScriptedModel()
    turn(relayed, FACT)
    turn(relayed, "hello", user_id="bob", model=model)
    turn(relayed, QUESTION, model=model)
    assert [[message.text for message in prompt] for prompt in model.prompts] == [["hello"], [FACT, "OK", QUESTION]]


def test_many_threads_lose_nothing_in_an_outage(relay, relayed):
    relay.refuse()
    users = [f"user{n}" for n in range(24)]
    with ThreadPoolExecutor(len(users)) as pool:
        list(pool.map(lambda user: [turn(relayed, text, user_id=user) for text in ("one", "two")], users))
    assert relayed.status().outbox_depth == 2 * len(users)
    relay.restore()
    relayed.flush()
    assert all(stored(relayed, user_id=user) == answered("one", "two") for user in users)


def test_closing_in_the_middle_of_a_delivery_leaves_the_rest_for_the_next_start(make_memory, relay, relayed):
    relay.refuse()
    questions = [f"question {n}" for n in range(20)]
    for question in questions:
        turn(relayed, question)
    relay.latency = 0.3
    relay.restore()
    eventually(lambda: relayed.status().outbox_depth < len(questions))
    relayed.close()

    relay.latency = 0
    eventually(lambda: not threads_in("deliver"))
    restarted = make_memory(relay.url)
    eventually(lambda: restarted.status().outbox_depth == 0)
    assert stored(restarted) == answered(*questions)


def test_the_file_is_private(relay, relayed):
    relay.refuse()
    turn(relayed, FACT)
    path = outbox_of(relayed)
    assert [stat.S_IMODE(one.stat().st_mode) for one in (path, path.parent)] == [0o600, 0o700]


def test_a_full_outbox_reports_the_loss_and_keeps_what_it_has(make_memory, relay, caplog):
    memory = make_memory(relay.url, outbox_max_mb=0.05, background_indexing=False)
    relay.refuse()
    kept, lost = turn(memory, FACT), turn(memory, "word " * 20_000)
    assert kept["queued"] and not kept["lost"]
    assert lost["lost"] and lost["degraded"] and not lost["queued"]
    assert any(record.levelno == logging.ERROR and "lost" in record.message for record in caplog.records)
    assert outbox_of(memory).stat().st_size < 60_000

    relay.restore()
    memory.flush()
    assert stored(memory) == answered(FACT)


def test_an_unwritable_folder_matters_only_in_an_outage(make_memory, relay, tmp_path):
    (tmp_path / "file").touch()  # not even root can make a folder inside it
    memory = make_memory(relay.url, data_dir=tmp_path / "file" / "data")
    healthy = turn(memory, FACT)
    assert healthy["saved"] and not healthy["degraded"]
    relay.refuse()
    report = turn(memory, QUESTION)
    assert report["lost"] and "outbox" in report["cause"]


def test_a_corrupt_outbox_does_not_keep_turns_from_a_healthy_store(make_memory, relay, relayed):
    relay.refuse()
    turn(relayed, "queued")
    relayed.close()
    outbox_of(relayed).write_bytes(b"not a database" * 1000)
    relay.restore()
    restarted = make_memory(relay.url)
    assert turn(restarted, FACT)["saved"]
    assert stored(restarted) == answered(FACT)


def test_a_turn_that_the_database_rejects_is_set_aside_and_the_next_arrives(relay, relayed, sql, schema, caplog):
    sql(f"ALTER TABLE {schema}.messages ADD CONSTRAINT house_rule CHECK (content <> 'forbidden words')")
    relay.refuse()
    turn(relayed, "forbidden words")
    turn(relayed, FACT)
    relay.restore()
    eventually(lambda: relayed.status().outbox_depth == 0)
    assert stored(relayed) == answered(FACT) and relayed.status().outbox_set_aside == 1
    assert "set aside" in caplog.text and "forbidden" not in caplog.text


def test_an_outbox_from_a_newer_release_is_refused_and_left_untouched(make_memory, relay, relayed):
    relay.refuse()
    turn(relayed, FACT)
    relayed.close()
    path = outbox_of(relayed)
    with closing(sqlite3.connect(path)) as file:
        file.execute("PRAGMA user_version = 99")
    before = path.read_bytes()
    relay.restore()
    with pytest.raises(SettingsError, match="newer release"):
        make_memory(relay.url).flush()
    assert path.read_bytes() == before
