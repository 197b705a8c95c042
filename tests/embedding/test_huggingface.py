from importlib.util import find_spec

import numpy as np
import pytest

from tests.retrieval.everyday import ENGLISH
from tests.scripted import texts
from vsmemory import EmbeddingError, SettingsError

HAS_TORCH = find_spec("sentence_transformers") is not None
needs_torch = pytest.mark.skipif(not HAS_TORCH, reason="needs the huggingface extra")

E5 = "intfloat/e5-small-v2"


@needs_torch
@pytest.mark.parametrize("name", ["sentence-transformers/all-MiniLM-L6-v2", E5])
def test_another_model_works_by_name_at_the_default_threshold(make_memory, name):
    memory = make_memory(embedding_model=name)
    memory.add("c1", ENGLISH)
    assert texts(memory.search("Which instrument do I play?", conversation_id="c1"))[0] == ENGLISH[3]
    assert memory.search("How far away is the Andromeda galaxy?", conversation_id="c1") == []
    assert memory.status().model == name


@needs_torch
def test_e5_gets_its_prefixes(make_memory):
    from sentence_transformers import SentenceTransformer

    memory = make_memory(embedding_model=E5, calibrate=False)
    memory.add("c1", ENGLISH[0])
    [result] = memory.search("nuts", conversation_id="c1", mode="semantic")
    vectors = SentenceTransformer(E5).encode(["query: nuts", f"passage: {ENGLISH[0]}"], normalize_embeddings=True)
    assert result.similarity == pytest.approx(np.dot(*vectors), abs=5e-4)


def test_a_folder_that_holds_no_model_is_a_clear_error(make_memory, tmp_path):
    error, advice = (EmbeddingError, "embedding_model") if HAS_TORCH else (SettingsError, "`huggingface` extra")
    with pytest.raises(error, match=f"Embedding 模型未加载.*{advice}"):
        make_memory(embedding_model=str(tmp_path)).warm_up()
