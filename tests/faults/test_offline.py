"""Where the default model comes from, when the usual hub is out of reach."""

import hashlib
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download

from tests.faults.processes import run
from vsmemory.settings import DEFAULT_MODEL

_FILES = ["config.json", "model.safetensors", "tokenizer.json"]
_RECALL_BY_MEANING = """
    def allow_only_the_mirror(event, arguments):
        if event == "socket.getaddrinfo" and f"{arguments[0]}:{arguments[1]}" not in sys.argv:
            print("reached for the network")
            raise OSError("no network")

    sys.addaudithook(allow_only_the_mirror)
    memory = VectorStoreRetrieverMemory()
    memory.add("c1", "I'm allergic to peanuts")
    print(len(memory.search("我对花生过敏", conversation_id="c1", mode="semantic")))
"""


class _Mirror(SimpleHTTPRequestHandler):
    def translate_path(self, path):
        return str(Path(self.directory, Path(path).name))

    def end_headers(self):
        self.send_header("X-Repo-Commit", "0" * 40)
        self.send_header("ETag", hashlib.sha256(Path(self.path).name.encode()).hexdigest())
        super().end_headers()


@pytest.fixture(scope="module")
def model_folder():
    return [Path(hf_hub_download(DEFAULT_MODEL, name)) for name in _FILES][-1].parent


@pytest.fixture
def nothing_cached(environment, tmp_path):
    cache = tmp_path / "cache"
    yield environment | dict.fromkeys(["VSMEMORY_CACHE_DIR", "HF_HOME", "HF_HUB_CACHE"], str(cache))
    shutil.rmtree(cache, ignore_errors=True)  # hundreds of megabytes


def test_a_mirror_serves_the_model_once_and_then_no_network_is_needed(make_memory, nothing_cached, model_folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Mirror, directory=model_folder)) as mirror:
        threading.Thread(target=mirror.serve_forever, daemon=True).start()
        address = f"127.0.0.1:{mirror.server_port}"
        variables = nothing_cached | {"HF_ENDPOINT": f"http://{address}", "HF_HUB_OFFLINE": "0", "no_proxy": "*"}
        assert run(_RECALL_BY_MEANING, address, env=variables) == "1"
        assert run(_RECALL_BY_MEANING, env=variables | {"VSMEMORY_NAMESPACE": "offline"}) == "1"
        mirror.shutdown()


def test_a_local_model_folder_needs_no_network(make_memory, nothing_cached, model_folder):
    assert run(_RECALL_BY_MEANING, env=nothing_cached | {"VSMEMORY_EMBEDDING_MODEL": str(model_folder)}) == "1"
