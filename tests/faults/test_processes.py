"""Processes start together, fork, and exit without closing anything."""

import os

import pytest

from tests.faults.processes import run
from tests.faults.turns import FACT, answered, stored
from vsmemory import VectorStoreRetrieverMemory

_EIGHT_AT_ONCE = """
    import multiprocessing
    import vsmemory.memory.runtime

    def start(number):
        with VectorStoreRetrieverMemory(background_indexing=False) as memory:
            barrier.wait()
            memory.add("c1", f"from {number}", user_id="ann")

    forking = multiprocessing.get_context("fork")
    barrier = forking.Barrier(8)
    processes = [forking.Process(target=start, args=(number,)) for number in range(8)]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    print(*[process.exitcode for process in processes])
"""
_FROM_EIGHT = [f"from {number}" for number in range(8)]


@pytest.fixture(params=["server", "embedded"])
def place(request, environment, make_memory):
    """Variables for another process, and a way to open the same store in this one."""
    if request.param == "server":
        yield environment, make_memory
    else:
        yield environment | {"VSMEMORY_DATABASE_URL": ""}, lambda: make_memory(None)


def test_a_script_that_chats_once_and_closes_nothing_has_stored_its_turn(place):
    environment, open_memory = place
    assert run("print(len(turn(VectorStoreRetrieverMemory(), sys.argv[1]).saved))", FACT, env=environment) == "2"
    assert not os.path.exists(f"{environment['VSMEMORY_DATA_DIR']}/postgres/data/postmaster.pid")
    assert stored(open_memory()) == answered(FACT)


def test_a_script_exits_cleanly_without_waiting_for_a_backlog_of_vectors(make_memory, environment):
    script = """
        memory = VectorStoreRetrieverMemory()
        memory.warm_up()
        memory.add("c1", [f"note {n} " + "about the long trip to Porto " * 25 for n in range(2000)])
        time.sleep(0.3)
    """
    run(script, env=environment)
    status = make_memory(background_indexing=False).status()
    assert status.messages == 2000 and status.pending_vectors > 0


def test_a_script_exits_cleanly_while_its_database_is_silent(relay, environment):
    relay.stall()
    script = "print(len(turn(VectorStoreRetrieverMemory(database_timeout=600), 'hello', deadline=0.2).queued))"
    assert run(script, env=environment | {"VSMEMORY_DATABASE_URL": relay.url}) == "2"


def test_eight_processes_start_together_on_an_empty_database(empty_database, tmp_path):
    variables = {"VSMEMORY_DATABASE_URL": empty_database, "VSMEMORY_DATA_DIR": str(tmp_path)}
    assert run(_EIGHT_AT_ONCE, env=os.environ | variables).split() == ["0"] * 8
    with VectorStoreRetrieverMemory(empty_database, data_dir=tmp_path) as memory:
        assert sorted(stored(memory)) == _FROM_EIGHT


def test_eight_processes_start_together_on_an_empty_data_folder(tmp_path):
    assert run(_EIGHT_AT_ONCE, cwd=tmp_path).split() == ["0"] * 8
    with VectorStoreRetrieverMemory(data_dir=tmp_path / ".vsmemory") as memory:
        assert sorted(stored(memory)) == _FROM_EIGHT


def test_an_object_used_before_a_fork_works_in_parent_and_child(place):
    script = """
        memory = VectorStoreRetrieverMemory()
        turn(memory, "I'm allergic to peanuts", "before")
        child = os.fork()
        name = "parent" if child else "child"
        report = turn(memory, "Am I allergic to peanuts or not?", name)
        assert report.recalled and report.saved and not report.degraded, report
        if child:
            assert os.waitpid(child, 0)[1] == 0
            assert not turn(memory, "The child has gone", name).degraded
    """
    environment, open_memory = place
    run(script, env=environment)
    counts = {one.conversation_id: one.message_count for one in open_memory().conversations("ann")}
    assert counts == {"before": 2, "child": 2, "parent": 4}


def test_a_child_exits_cleanly_though_its_parent_has_loaded_the_model():
    script = """
        import signal
        from vsmemory import LocalEmbeddings

        embeddings = LocalEmbeddings()
        embeddings.embed_query("parent")
        if child := os.fork():
            print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
        else:
            embeddings.embed_query("child")
            signal.alarm(15)
    """
    assert run(script) == "0"


def test_a_child_forked_while_the_parent_is_starting_up_works(make_memory, environment):
    script = """
        import signal

        memory = VectorStoreRetrieverMemory()
        memory.add("before", "I'm allergic to peanuts", user_id="ann")  # the model now loads in the background
        while "onnxruntime" not in sys.modules:
            time.sleep(0.001)
        if not (child := os.fork()):
            signal.alarm(40)
            assert memory.search("peanuts", user_id="ann", mode="semantic", similarity_threshold=0)
        else:
            print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    """
    assert run(script, env=environment) == "0"
