import io
import json
import os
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
