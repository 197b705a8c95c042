"""The embedded server. Each test has its own, since most of them kill it."""

import os
import shutil
import stat
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from psycopg.conninfo import make_conninfo

import vsmemory
from benchmarks.soak import kill_server, server_processes
from tests.faults.processes import eventually, run, running, wait_for_line
from tests.faults.turns import FACT, QUESTION, answered, recalled, stored, turn
from vsmemory import VectorStoreRetrieverMemory

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can become another user")


@pytest.fixture
def folder(tmp_path):
    """Awkward, and too long for a socket."""
    folder = tmp_path / "my 100% 记忆 'data'" / ("long" * 30)
    yield folder
    kill_server(folder)


@pytest.fixture
def embedded(folder):
    with VectorStoreRetrieverMemory(data_dir=folder) as memory:
        yield memory


def mode(path):
    return stat.S_IMODE(os.stat(path).st_mode)


def test_the_data_survives_killing_client_and_server(folder, embedded):
    script = """
        VectorStoreRetrieverMemory(data_dir=sys.argv[1]).add("c1", sys.argv[2], user_id="ann")
        print("added")
        sys.stdin.read()
    """
    with running(script, folder, FACT) as client:
        wait_for_line(client)
    assert kill_server(folder)
    assert stored(embedded) == [FACT]


def test_a_running_chat_restarts_a_server_that_was_killed_or_stopped(folder, embedded):
    embedded.warm_up()
    for n, stop in enumerate([psutil.Process.kill, psutil.Process.terminate]):
        turn(embedded, f"before {n}")
        stop(server_processes(folder)[0])
        turn(embedded, f"after {n}", deadline=1)
        eventually(lambda: (status := embedded.status()).error is None and not status.outbox_depth)
    assert stored(embedded) == answered("before 0", "after 0", "before 1", "after 1")


def test_a_backend_that_outlives_its_server_does_not_keep_the_next_from_starting(folder):
    with VectorStoreRetrieverMemory(data_dir=folder, database_timeout=2) as memory:
        memory.add("c1", FACT, user_id="ann")
        server, *backends = server_processes(folder)
        backends[0].suspend()
        server.kill()
        psutil.wait_procs(backends[1:], timeout=5)
        assert stored(memory) == [FACT]


def test_a_server_killed_again_while_it_recovers_does_not_fail_the_chat(folder):
    with VectorStoreRetrieverMemory(data_dir=folder, background_indexing=False) as memory, ThreadPoolExecutor() as pool:
        memory.warm_up()
        turn(memory, FACT)
        first = server_processes(folder)[0]
        kill_server(folder)
        chatting = pool.submit(turn, memory, "hello")
        eventually(lambda: server_processes(folder)[:1] not in ([], [first]), pause=0.001)
        assert kill_server(folder)
        chatting.result()
        eventually(lambda: (status := memory.status()).error is None and not status.outbox_depth)
        assert stored(memory) == answered(FACT, "hello")
        assert FACT in recalled(turn(memory, QUESTION, "c2"))


def test_clients_share_one_server_and_the_last_to_leave_stops_it(folder, embedded):
    with VectorStoreRetrieverMemory(data_dir=folder) as first:
        first.migrate()
        server, socket_dir = server_processes(folder)[0], first.runtime().database.address()["host"]
        embedded.migrate()
    assert server_processes(folder)[0] == server
    embedded.close()
    embedded.close()
    assert not server_processes(folder) and not os.path.exists(socket_dir)


def test_it_is_private_durable_and_loosens_no_permission(folder, embedded):
    folder.parent.mkdir(mode=0o700)
    embedded.migrate()
    database = embedded.runtime().database
    assert [mode(path) for path in (folder.parent, folder, database.address()["host"])] == [0o700] * 3
    assert (folder / ".gitignore").read_text() == "*\n"
    with database.connection() as connection:
        shown = [connection.execute(f"SHOW {name}").fetchone()[0] for name in ("listen_addresses", "fsync")]
    assert shown == ["", "on"]


@needs_root
def test_no_other_local_user_can_connect(embedded):
    script = """
        import psycopg, pwd

        psycopg.connect(sys.argv[1]).close()
        for name in ("nobody", "daemon"):  # the server itself runs as nobody
            os.seteuid(pwd.getpwnam(name).pw_uid)
            try:
                psycopg.connect(sys.argv[1])
            except psycopg.OperationalError as error:
                print("Permission denied" in str(error))
            os.seteuid(0)
    """
    embedded.migrate()
    assert run(script, make_conninfo(**embedded.runtime().database.address())).split() == ["True", "True"]


@needs_root
def test_it_runs_for_an_ordinary_user():
    script = """
        with VectorStoreRetrieverMemory(background_indexing=False) as memory:
            memory.add("c1", "I'm allergic to peanuts")
            print(os.geteuid() != 0, len(memory.search("peanuts", conversation_id="c1", mode="keyword")))
    """
    packages = os.pathsep.join(str(Path(package.__file__).parents[1]) for package in (vsmemory, pytest))
    with tempfile.TemporaryDirectory(dir="/tmp") as home:
        shutil.chown(home, "daemon")
        options = {"user": "daemon", "group": "daemon", "extra_groups": [], "cwd": home}
        options["env"] = {"HOME": home, "PYTHONPATH": packages}
        assert run(script, python=_python_that_runs_with(options), **options) == "True 1"


def _python_that_runs_with(options):
    """This interpreter may sit in root's home, where the system's of the same version can stand in."""
    for python in (sys.executable, f"/usr/bin/python3.{sys.version_info.minor}"):
        with suppress(OSError, subprocess.CalledProcessError):
            subprocess.run([python, "-c", "import vsmemory, pytest"], check=True, capture_output=True, **options)
            return python
    pytest.skip("an ordinary user can't reach an interpreter with the package")
