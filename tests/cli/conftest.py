import io
import json
import os
import signal
import subprocess
import sys
import time
from typing import NamedTuple

import pytest

from vsmemory.cli import main


class Run(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    """Run a command in an empty folder, with no store named."""
    monkeypatch.chdir(tmp_path)
    for variable in ("FORCE_COLOR", "NO_COLOR", "TTY_COMPATIBLE"):
        monkeypatch.delenv(variable, raising=False)

    def run(*arguments, typed=""):
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        return Run(main(arguments), *capsys.readouterr())

    return run


@pytest.fixture
def memory(make_memory, environment, monkeypatch):
    """A store with a few messages, which the environment names."""
    for name, value in environment.items() - os.environ.items():
        monkeypatch.setenv(name, value)
    memory = make_memory(background_indexing=False)
    cat = {"role": "user", "content": "My cat is called Miso", "id": "m1", "timestamp": "2024-03-01T09:00:00Z"}
    memory.add("pets", [cat | {"tags": ["home"]}, ("assistant", "A lovely name.")], user_id="ann")
    memory.add("pets", "My cat is called Rex", user_id="bob")
    memory.add("lone", "The invoice is overdue")
    return memory


@pytest.fixture
def as_terminal(run, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")


@pytest.fixture
def interrupt(memory):
    """Run a command as a process, press Ctrl-C once it is under way, and check that it ends cleanly."""

    def interrupt(command, once):
        with subprocess.Popen(
            [sys.executable, "-m", "vsmemory.cli", *command],
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits it as ignored
        ) as process:
            while process.poll() is None and not once():
                time.sleep(0.02)
            process.send_signal(signal.SIGINT)
            err = process.communicate(timeout=60)[1]
        assert (process.returncode, err) == (130, "Interrupted. Run the same command again to go on.\n")

    return interrupt
