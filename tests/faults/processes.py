"""Run scripts in other processes, and wait for what happens in the background."""

import subprocess
import sys
import time
import traceback
from contextlib import contextmanager
from textwrap import dedent

PATIENCE = 120  # seconds; only a hang comes near it

_PRELUDE = """
import os, sys, time
from vsmemory import ChatRequest, VectorStoreRetrieverMemory, VectorStoreRetrieverMemoryAdvisor

def turn(memory, text, conversation_id="c1", user_id="ann", deadline=60):
    advisor = VectorStoreRetrieverMemoryAdvisor(memory, deadline=deadline)
    request = advisor.before(ChatRequest(text, conversation_id, user_id))
    advisor.after(request, "OK")
    return request.report
"""


@contextmanager
def running(script, *arguments, python=sys.executable, **options):
    """Yield a script's process, and kill it afterwards. The script has the main classes and `turn`."""
    command = [python, "-u", "-c", _PRELUDE + dedent(script), *map(str, arguments)]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, text=True, **pipes, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def run(script, *arguments, **options):
    """Return what a script prints. It must exit cleanly."""
    with running(script, *arguments, **options) as process:
        output, errors = process.communicate(timeout=PATIENCE)
    assert process.returncode == 0 and "Traceback" not in errors, errors
    return output.strip()


def wait_for_line(process):
    line = process.stdout.readline()
    assert line, process.stderr.read()
    return line.strip()


def eventually(condition, patience=PATIENCE / 2, pause=0.05):
    give_up = time.monotonic() + patience
    while not condition():
        assert time.monotonic() < give_up, "it never happened"
        time.sleep(pause)


def threads_in(function):
    """Count this process's threads that are inside a function of this name."""
    stacks = [traceback.extract_stack(frame) for frame in sys._current_frames().values()]
    return sum(any(call.name == function for call in stack) for stack in stacks)
