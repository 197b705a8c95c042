"""Other `Embeddings` in the default model's place: OpenAI's client, with a loopback server behind it."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from langchain_openai import OpenAIEmbeddings

from tests.retrieval.everyday import CAT, CHINESE, DOG, ENGLISH, said
from tests.scripted import texts
from vsmemory import EmbeddingError, LocalEmbeddings, ModelMismatchError, SettingsError


class Endpoint(BaseHTTPRequestHandler):
    def do_POST(self):
        inputs = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
        inputs = [inputs] if isinstance(inputs, str) else inputs
        self.server.inputs += inputs
        vectors = map(self.server.transform, LocalEmbeddings().embed_documents(inputs))
        body = {"data": [{"index": n, "embedding": vector} for n, vector in enumerate(vectors)]}
        self.send_response(self.server.status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body if self.server.status == 200 else {"error": {"message": inputs}}).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Endpoint) as server:
        server.inputs, server.status, server.transform = [], 200, list
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def remote(server, make_memory):
    url = f"http://127.0.0.1:{server.server_port}/v1"
    client = OpenAIEmbeddings(
        model="served", base_url=url, api_key="-", check_embedding_ctx_length=False, max_retries=0
    )
    return make_memory(embeddings=client, background_indexing=False)


def test_an_unknown_model_is_calibrated_so_that_the_default_threshold_works(remote):
    remote.add("zh", CHINESE)
    remote.add("en", ENGLISH)
    assert texts(remote.search("我养了什么宠物？", conversation_id="zh"))[0] in (CAT, DOG)
    assert texts(remote.search("Which instrument do I play?", conversation_id="en"))[0] == ENGLISH[3]
    assert remote.search("火箭发射", conversation_id="zh") == []
    assert remote.search("How far away is the Andromeda galaxy?", conversation_id="en") == []
    assert remote.status().model == "served"


def test_without_calibration_similarity_is_the_cosine_whatever_the_vectors_length(server, remote, make_memory):
    server.transform = lambda vector: [5 * value for value in vector]
    remote.add("c1", CAT)
    remote.flush()
    [result] = make_memory(calibrate=False).search("宠物", conversation_id="c1", mode="semantic")
    cosine = sum(a * b for a, b in zip(*LocalEmbeddings().embed_documents([CAT, "宠物"]), strict=True))
    assert result.similarity == pytest.approx(cosine, abs=1e-3)


def test_a_message_and_a_repeated_query_are_embedded_once_and_keywords_not_at_all(server, remote):
    remote.warm_up()
    server.inputs.clear()
    for _ in range(2):
        remote.add("c1", said(CAT, id="m1"))
        remote.search("宠物", conversation_id="c1")
        remote.search("沙发", conversation_id="c1", mode="keyword")
    assert sorted(server.inputs) == sorted([CAT, "宠物"])


def test_a_vector_is_stored_with_its_model_replaced_by_reindexing_and_deleted_with_its_message(
    server, remote, make_memory, sql, schema
):
    def stored():
        return sql(
            f"SELECT m.id, v.name, p.embedding::real[] FROM {schema}.passages p "
            f"LEFT JOIN {schema}.messages m USING (owner, seq) JOIN {schema}.models v ON v.number = p.model"
        )

    server.transform = lambda vector: vector[::-1]
    vector, local = LocalEmbeddings().embed_query(CAT), make_memory(background_indexing=False)
    remote.add("c1", said(CAT, id="m1"))
    remote.flush()
    assert stored() == [("m1", "served", pytest.approx(vector[::-1], abs=1e-3))]

    with pytest.raises(ModelMismatchError, match="reindex"):
        local.search("宠物", conversation_id="c1")
    local.reindex()
    assert stored() == [("m1", local.settings.embedding_model, pytest.approx(vector, abs=1e-3))]

    local.delete("c1", "m1")
    assert stored() == []


@pytest.mark.parametrize(("status", "error"), [(401, SettingsError), (500, EmbeddingError)])
def test_a_refusal_names_its_status_without_the_text_and_keywords_still_work(server, remote, status, error):
    remote.warm_up()
    remote.add("c1", "walnut")
    server.status = status
    with pytest.raises(error, match=f"HTTP {status}") as failure:
        remote.search("walnut", conversation_id="c1")
    assert "walnut" not in str(failure.value)
    assert texts(remote.search("walnut", conversation_id="c1", mode="keyword")) == ["walnut"]


def test_a_zero_vector_is_refused(server, remote):
    server.transform = lambda vector: [0.0] * len(vector)
    with pytest.raises(EmbeddingError, match="zero"):
        remote.warm_up()
