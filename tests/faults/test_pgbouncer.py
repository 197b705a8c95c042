"""A real PgBouncer in transaction mode, with fewer server connections than clients."""

import os
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from tests.faults.processes import eventually
from tests.faults.turns import FACT, QUESTION, answered, recalled, stored, turn
from vsmemory import SettingsError

_CONFIGURATION = """
[databases]
pooled = host=127.0.0.1 port={port} dbname={dbname} user={user} password={password}
[pgbouncer]
unix_socket_dir = {folder}
auth_type = scram-sha-256
auth_file = {folder}/users.txt
pool_mode = transaction
default_pool_size = 3
server_round_robin = 1
"""


@pytest.fixture
def pooled_url(relay):
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
    if not program:
        pytest.skip("pgbouncer isn't installed")
    user = "nobody" if os.geteuid() == 0 else None  # PgBouncer refuses to run as root
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        server = {"password": "unused"} | conninfo_to_dict(relay.url)
        Path(folder, "pgbouncer.ini").write_text(_CONFIGURATION.format(folder=folder, **server))
        Path(folder, "users.txt").write_text('"app" "right-secret"\n')
        if user:
            shutil.chown(folder, user)
        with subprocess.Popen([program, f"{folder}/pgbouncer.ini"], user=user) as bouncer:
            try:
                eventually(Path(folder, ".s.PGSQL.6432").exists)
                yield make_conninfo(host=folder, port=6432, dbname="pooled", user="app", password="right-secret")
            finally:
                bouncer.kill()


def test_fifty_turns_succeed_through_pgbouncer(make_memory, pooled_url):
    memory = make_memory(pooled_url)
    memory.warm_up()
    notes = [f"note number {n}" for n in range(8)]

    def converse(user):
        reports = [turn(memory, text, user_id=user, strict=True) for text in (FACT, *notes)]
        assert all(report["saved"] for report in reports)
        assert FACT in recalled(turn(memory, QUESTION, "c2", user, strict=True))
        assert stored(memory, user_id=user) == answered(FACT, *notes)

    with ThreadPoolExecutor(5) as pool:
        list(pool.map(converse, ["ann", "bob", "cai", "dee", "eve"]))
    memory.flush()
    assert (memory.status().messages, memory.pending_vectors(), memory.forget("ann")) == (100, 0, 20)


def test_a_wrong_password_is_a_clear_error_that_does_not_quote_it(make_memory, pooled_url):
    memory = make_memory(make_conninfo(pooled_url, password="wrong-secret"))
    for use in (memory.warm_up, lambda: turn(memory, FACT)):
        with pytest.raises(SettingsError, match="check database_url") as raised:
            use()
        assert "wrong-secret" not in str(raised.value)
