import subprocess
import sys

import pytest


@pytest.mark.parametrize("arguments", [["--help"], ["import", "--help"]])
def test_help_loads_no_model_and_no_database_driver(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "vsmemory.cli", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)

    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "Usage" in done.stdout
    assert "typer" in loaded
    assert not loaded & {"psycopg", "onnxruntime", "numpy", "langchain_core", "sqlalchemy"}


@pytest.mark.parametrize(
    ("arguments", "fault"),
    [
        (["serch"], "No such command"),
        (["search", "cat"], "Give --user, --conversation or both"),
        (["search", "cat", "--user", "ann", "--mode", "magic"], "--mode"),
        (["search", "cat", "--user", "ann", "--since", "soon"], "ISO 8601"),
        (["show", "--conversation", "pets"], "add --user"),
        (["import", "missing.json"], "No such file"),
        (["import", "postgresql://ann:secret@/chats"], "--table"),
        (["export", "-o", "missing/all.jsonl"], "can't be written"),
        (["clear", "--user", "ann", "--yes"], "vsmemory forget"),
        (["clear", "--user", "ann", "--all", "--yes"], "takes no --user"),
        (["prune", "--yes"], "No limit is set"),
        (["list", "--database-url", "secret"], "database_url must look like"),
    ],
)
def test_an_error_is_one_line_and_a_failing_status(run, memory, arguments, fault):
    status, out, err = run(*arguments)

    assert (status > 0, out, err.count("\n")) == (True, "", 1)
    assert err.startswith("Error: ") and fault in err and "secret" not in err


@pytest.mark.parametrize("command", [["search", "cat", "-u", "ann"], ["list"], ["status"], ["export"], ["ui"]])
def test_reading_in_a_folder_without_a_store_says_so_and_creates_none(run, tmp_path, command):
    status, _, err = run(*command)

    assert status == 1 and "There is no store" in err
    assert list(tmp_path.iterdir()) == []


def test_a_database_that_is_down_fails_the_status(run, tmp_path_factory):
    status, out, err = run("status", "--database-url", f"host={tmp_path_factory.mktemp('down')}")
    assert status == 1 and "Outbox depth" in out and "can't be reached" in err
