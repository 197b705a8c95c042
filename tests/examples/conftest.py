import io
import runpy
import threading

import pytest

from tests.examples.provider import Provider


@pytest.fixture
def provider(monkeypatch):
    """Point the OpenAI and Ollama clients at a server of the test's own."""
    with Provider() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        monkeypatch.setenv("OPENAI_API_BASE", f"{server.url}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "none")
        monkeypatch.setenv("OLLAMA_HOST", server.url)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def examples(pytestconfig):
    return pytestconfig.rootpath / "examples"


@pytest.fixture
def run(examples, environment, provider, monkeypatch, capsys):
    """Run an example as a script on the test's own store, and return what it printed."""
    for name, value in environment.items():
        if name.startswith("VSMEMORY_"):
            monkeypatch.setenv(name, value)

    def run(script, *arguments, typed=""):
        monkeypatch.setattr("sys.argv", [script, *arguments])
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(typed.encode(errors="surrogateescape")), "utf-8"))
        runpy.run_path(str(examples / script), run_name="__main__")
        return capsys.readouterr().out

    return run


@pytest.fixture
def everything_of(memory):
    """Return the texts of a user's conversations, oldest first."""
    return lambda user: [
        message.text
        for conversation in reversed(memory.conversations(user))
        for message in memory.get(conversation.conversation_id, user_id=user)
    ]
