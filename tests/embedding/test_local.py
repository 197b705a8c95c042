import numpy as np
import pytest
from langchain_tests.integration_tests import EmbeddingsIntegrationTests
from langchain_tests.unit_tests import EmbeddingsUnitTests

from tests.retrieval.everyday import CHINESE, ENGLISH
from vsmemory import EmbeddingError, InvalidInputError, LocalEmbeddings
from vsmemory.settings import DEFAULT_MODEL

TEXTS = [*ENGLISH, *CHINESE, "ok", "部署 redis 🚀", " ".join(ENGLISH * 6), "。".join(CHINESE * 5)]


class TestStandardUnit(EmbeddingsUnitTests):
    embeddings_class = LocalEmbeddings


class TestStandardIntegration(EmbeddingsIntegrationTests):
    embeddings_class = LocalEmbeddings


def test_a_text_becomes_a_unit_vector_of_384_floats():
    vector = LocalEmbeddings().embed_query("一只橘色的猫在沙发上睡觉")
    assert [type(value) for value in vector] == [float] * 384
    assert np.linalg.norm(vector) == pytest.approx(1)


def test_a_text_has_the_same_vector_alone_and_in_any_batch():
    model, batch = LocalEmbeddings(), [*TEXTS, TEXTS[0]]
    np.testing.assert_allclose(model.embed_documents(batch), [model.embed_query(text) for text in batch], atol=1e-4)
    assert model.embed_documents([]) == []


@pytest.mark.parametrize("empty", ["", " \n"])
def test_empty_text_is_a_clear_error(empty):
    with pytest.raises(InvalidInputError, match="Empty text"):
        LocalEmbeddings().embed_query(empty)
    with pytest.raises(InvalidInputError, match="Empty text"):
        LocalEmbeddings().embed_documents(["fine", empty, "also fine"])


def test_control_characters_and_lone_surrogates_can_be_embedded():
    assert np.isfinite(LocalEmbeddings().embed_documents(["\x01", "a\0b", "a\ud800b"])).all()


def test_a_model_that_cannot_load_says_so_and_loads_once_its_files_are_there(tmp_path, model_folder, monkeypatch):
    monkeypatch.setenv("VSMEMORY_CACHE_DIR", str(tmp_path / "cache"))
    (folder := tmp_path / "model").mkdir()
    model = LocalEmbeddings(str(folder))
    with pytest.raises(EmbeddingError, match="Embedding 模型未加载"):
        model.embed_query("Hello")

    for file in model_folder.iterdir():
        (folder / file.name).symlink_to(file)
    from_folder = model.embed_query("Hello")
    monkeypatch.undo()
    assert np.dot(from_folder, LocalEmbeddings().embed_query("Hello")) > 0.9999


def test_vectors_agree_with_sentence_transformers_in_float32():
    library = pytest.importorskip("sentence_transformers")
    reference = library.SentenceTransformer(DEFAULT_MODEL, device="cpu", model_kwargs={"dtype": "float32"})
    ours = np.array(LocalEmbeddings().embed_documents(TEXTS))
    for batch_size in (1, len(TEXTS)):
        theirs = reference.encode(TEXTS, batch_size=batch_size, normalize_embeddings=True)
        assert (ours * theirs).sum(axis=1).min() >= 0.995
