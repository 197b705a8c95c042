import asyncio
import runpy
import socket
import threading
import time

import httpx
import pytest
import uvicorn
from langchain_core.messages import AIMessageChunk
from langchain_core.runnables import RunnableLambda

from tests.scripted import ScriptedModel
from vsmemory import VectorStoreRetrieverMemoryAdvisor

TOKENS = {"ann": "token-of-ann", "bob": "token-of-bob"}
ANN, BOB = ({"Authorization": f"Bearer {token}"} for token in TOKENS.values())


@pytest.fixture
def model():
    return ScriptedModel()


@pytest.fixture
def client(examples, memory, model):
    """A client of the service, over a real connection."""
    chat = VectorStoreRetrieverMemoryAdvisor(memory, deadline=60).wrap(model)
    app = runpy.run_path(str(examples / "service.py"))["create_app"](chat, memory, TOKENS)
    server = uvicorn.Server(uvicorn.Config(app, log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        with httpx.Client(base_url=f"http://127.0.0.1:{listener.getsockname()[1]}", timeout=60) as client:
            yield client
        server.should_exit = True
        thread.join()


def say(client, headers, text, conversation="c1", **more):
    return client.post(f"/conversations/{conversation}", headers=headers, json={"text": text, **more})


def test_a_user_is_remembered_across_conversations(client, model):
    model.replies = ["Noted.", ["Pea", "nuts."]]
    say(client, ANN, "I'm allergic to peanuts")
    assert say(client, ANN, "What am I allergic to?", "c2").text == "Peanuts."
    assert "I'm allergic to peanuts" in model.prompt_text


def test_one_user_cannot_act_as_another(client, model, everything_of):
    say(client, ANN, "I'm allergic to peanuts")
    say(client, BOB, "What am I allergic to?", "c1?user=ann&user_id=ann", user="ann", user_id="ann")
    assert model.prompt_text == "What am I allergic to?"
    assert client.delete("/me?user=ann", headers=BOB).json() == {"forgotten": 2}
    assert everything_of("ann") == ["I'm allergic to peanuts", "OK"]


@pytest.mark.parametrize("stranger", [{}, {"Authorization": "Bearer ann"}, {"Authorization": b"Bearer \xe9"}])
def test_a_stranger_is_refused(client, stranger):
    assert say(client, stranger, "Hi").status_code == client.delete("/me", headers=stranger).status_code == 401


def test_a_forgotten_user_starts_afresh(client, model):
    say(client, ANN, "I'm allergic to peanuts")
    assert client.delete("/me", headers=ANN).json() == {"forgotten": 2}
    say(client, ANN, "What am I allergic to?")
    assert model.prompt_text == "What am I allergic to?"


def test_bad_input_is_refused_before_the_stream_begins(client):
    for text, conversation in (("", "c1"), ("Hi", "%20"), ("Hi", "c%00")):
        assert say(client, ANN, text, conversation).status_code == 422


async def stalling(_):
    yield AIMessageChunk("Hel")
    await asyncio.sleep(600)


@pytest.mark.parametrize("model", [RunnableLambda(stalling)])
def test_a_reply_streams_and_its_start_is_kept_when_the_client_leaves(client, everything_of):
    with client.stream("POST", "/conversations/c1", headers=ANN, json={"text": "Hi"}) as response:
        assert next(response.iter_text()) == "Hel"
    deadline = time.monotonic() + 30
    while not everything_of("ann") and time.monotonic() < deadline:
        time.sleep(0.02)
    assert everything_of("ann") == ["Hi", "Hel"]
