"""Changing the embedding model."""

import pytest

from tests.faults.embedders import Reversed, Wide
from tests.faults.turns import FACT, QUESTION, recalled, turn
from tests.scripted import texts
from vsmemory import EmbeddingError, ModelMismatchError

CAT = "My cat is called Miso"


@pytest.fixture
def original(make_memory):
    memory = make_memory(background_indexing=False)
    memory.add("c1", [FACT, CAT], user_id="ann")
    memory.flush()
    return memory


def by_meaning(memory, query):
    return texts(memory.search(query, user_id="ann", mode="semantic", similarity_threshold=0.9))


def test_another_model_of_the_same_dimension_is_refused_with_the_way_out(make_memory, original):
    other = make_memory(embeddings=Reversed())
    for use in (other.warm_up, lambda: by_meaning(other, FACT), lambda: turn(other, QUESTION)):
        with pytest.raises(ModelMismatchError, match=r"memory\.reindex\(\)"):
            use()
    assert by_meaning(original, FACT) == [FACT]
    assert texts(other.search("peanuts", user_id="ann", mode="keyword")) == [FACT]
    assert other.forget("ann") == 2


@pytest.mark.parametrize(("model", "dimensions"), [(Reversed, 384), (Wide, 3072)])
def test_reindex_replaces_the_vectors_and_the_identity(make_memory, original, sql, schema, model, dimensions):
    other = make_memory(embeddings=model())
    other.reindex()
    assert by_meaning(other, FACT) == [FACT] and other.status().model == model.__name__
    assert sql(f"SELECT DISTINCT vector_dims(embedding) FROM {schema}.passages") == [(dimensions,)]
    with pytest.raises(ModelMismatchError):
        make_memory().warm_up()


def test_a_process_that_still_has_the_old_model_chats_on_by_keywords(make_memory, original):
    make_memory(embeddings=Reversed()).reindex()
    report = turn(original, QUESTION, "c2")
    assert FACT in recalled(report) and "reindex" in report["cause"] and report["saved"]


def test_an_interrupted_reindex_resumes_and_search_goes_on_without_mixing_models(make_memory, original):
    notes = [f"note {n}" for n in range(200)]
    original.add("c2", notes, user_id="ann")
    original.flush()
    embeddings = Reversed()

    def fail_after_one_batch(batch):
        if any(text in notes for text in embeddings.embedded):
            raise ConnectionError

    embeddings.before_batch = fail_after_one_batch
    other = make_memory(embeddings=embeddings, background_indexing=False)
    with pytest.raises(EmbeddingError):
        other.reindex()
    left = other.pending_vectors()
    done = {text for text in embeddings.embedded if text in (FACT, CAT, *notes)}
    assert 0 < left == 202 - len(done)
    waiting = next(note for note in notes if note not in done)
    assert texts(other.search(waiting, user_id="ann"))[0] == waiting
    compared = other.search(waiting, user_id="ann", mode="semantic", similarity_threshold=0.01, top_k=50, context=False)
    assert compared and set(texts(compared)) <= done

    resuming = Reversed()
    resumed = make_memory(embeddings=resuming, background_indexing=False)
    resumed.reindex()
    assert sum(text in (FACT, CAT, *notes) for text in resuming.embedded) == left
    assert by_meaning(resumed, FACT) == [FACT]
