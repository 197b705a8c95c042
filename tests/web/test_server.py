"""The server and its guard, over plain HTTP."""

import signal
import socket
import subprocess
import sys

import httpx
import pytest

from vsmemory import InvalidInputError, SettingsError
from vsmemory.web import serve

DELETE_FIRST = {"user": "ann", "node": "message:dinner:0"}


@pytest.fixture
def client(start_page, chats):
    address = httpx.URL(start_page(chats))
    with httpx.Client(base_url=address.copy_with(query=None), params=address.params, trust_env=False, timeout=60) as it:
        yield it


def test_serve_prints_a_working_address_and_ends_quietly_on_ctrl_c(chats, environment):
    script = (
        "import signal, vsmemory, vsmemory.web;"
        "signal.signal(signal.SIGINT, signal.default_int_handler);"  # a background job inherits it ignored
        "vsmemory.web.serve(vsmemory.VectorStoreRetrieverMemory(background_indexing=False), 0, 'ann', 'home')"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script], env=environment, **pipes) as process:
        try:
            address = process.stdout.readline().strip()
            assert address.startswith("http://127.0.0.1:")
            assert "My cat Miso" in httpx.get(address, trust_env=False, timeout=60).text
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=60) == ("", "")
            assert process.returncode == 0
        finally:
            process.kill()


def test_serve_refuses_a_port_or_an_id_that_it_cannot_use(memory):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(SettingsError, match="Choose another"):
        serve(memory, taken.getsockname()[1])
    with pytest.raises(SettingsError, match="65535"):
        serve(memory, 70_000)
    with pytest.raises(InvalidInputError, match="user_id"):
        serve(memory, 0, user_id=" ")


def test_every_route_needs_this_runs_token(client, start_page, chats):
    another_runs = httpx.URL(start_page(chats)).params["token"]
    reading = [("GET", path) for path in ("/", "/suggestions", "/indexing", "/static/page.js")]
    writing = [("POST", path) for path in ("/indexing", "/favourite", "/delete", "/clear-recent")]
    for token in ({}, {"token": ""}, {"token": "令牌"}, {"token": another_runs}):
        client.params = token
        for method, path in reading + writing:
            response = client.request(method, path, params=DELETE_FIRST)
            assert (response.status_code, "token is missing" in response.text) == (403, True)
    assert len(chats.get("dinner", user_id="ann")) == 4


def test_a_foreign_host_or_origin_is_refused_even_with_the_token(client, chats):
    port = client.base_url.port
    for headers in (
        {"Host": f"other.invalid:{port}"},
        {"Host": f"localhost.other.invalid:{port}"},
        {"Origin": "http://other.invalid"},
        {"Origin": f"http://127.0.0.1:{port - 1}"},
        {"Origin": "null"},
    ):
        assert client.get("/", headers=headers).status_code == 403
        assert client.post("/delete", params=DELETE_FIRST, headers=headers).status_code == 403
    assert client.get("/delete", params=DELETE_FIRST).status_code == 405
    assert len(chats.get("dinner", user_id="ann")) == 4

    own = {"Host": f"localhost:{port}", "Origin": f"http://localhost:{port}"}
    assert client.post("/delete", params=DELETE_FIRST, headers=own).status_code == 303
    assert len(chats.get("dinner", user_id="ann")) == 3


def test_responses_forbid_foreign_content_framing_and_caching(client):
    headers = client.get("/").headers
    policy = dict(rule.split(" ", 1) for rule in headers["content-security-policy"].split("; "))
    assert policy["default-src"] == policy["frame-ancestors"] == "'none'"
    assert set(policy.values()) == {"'none'", "'self'"}
    assert headers["cache-control"] == "no-store"


def test_a_wrong_address_gets_a_page_that_says_so(client):
    for wrong in ({"page": "0"}, {"page": "x"}, {"mode": "x"}, {"view": "x"}, {"preview": "x"}, {"user": "\0"}):
        response = client.get("/", params={"user": "ann"} | wrong)
        assert (response.status_code, 'role="alert"' in response.text) == (400, True)
    for node in ("", "user", "conversation:dinner"):
        assert client.post("/delete", params={"user": "ann", "node": node}).status_code == 400


def test_a_lone_conversation_cannot_reach_another(client, chats):
    node = {"conversation": "other", "node": "message:ann:0", "preview": "message:ann:0"}
    assert "parcel" not in client.get("/", params=node).text
    assert client.post("/delete", params=node).status_code == 400
    assert len(chats.get("ann")) == 1


def test_starring_a_deleted_message_does_not_bring_it_back(client, chats):
    chats.delete("dinner", "0", user_id="ann")
    assert client.post("/favourite", params=DELETE_FIRST | {"on": 1}).status_code == 303
    assert [message.id for message in chats.get("dinner", user_id="ann")] == ["1", "2", "3"]


def test_owners_come_a_page_at_a_time(client, chats):
    for number in range(12):
        chats.add("c", "Hello", user_id=f"user-{number}")
    assert [client.get("/", params={"page": page}).text.count("<bdi") for page in (1, 2, 3)] == [10, 5, 0]
