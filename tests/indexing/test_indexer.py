"""Background vectors: resumed, shared and reported."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.faults.embedders import Unreliable
from tests.faults.processes import eventually, running
from vsmemory import Status
from vsmemory.settings import DEFAULT_MODEL

NOTES = [f"note {n}" for n in range(150)]


@pytest.fixture
def idle(make_memory):
    """A memory that has stored the notes for three users, and embedded none."""
    memory = make_memory(background_indexing=False)
    memory.warm_up()
    for n, user in enumerate(["ann", "bob", "cai"]):
        memory.add("c1", NOTES[n::3], user_id=user)
    return memory


def notes_embedded_by(*embedders):
    return sorted(text for embeddings in embedders for text in embeddings.embedded if text in NOTES)


def test_indexing_resumes_after_a_kill_without_redoing_finished_vectors(make_memory, idle, environment):
    script = """
        from vsmemory import LocalEmbeddings

        class HangsInItsThirdBatch:
            batches, embed_query = 0, LocalEmbeddings().embed_query

            def embed_documents(self, texts):
                self.batches += len(texts) > 1
                time.sleep(600 if self.batches == 3 else 0)
                return LocalEmbeddings().embed_documents(texts)

        VectorStoreRetrieverMemory(embeddings=HangsInItsThirdBatch()).warm_up()
        sys.stdin.read()
    """
    with running(script, env=environment):
        eventually(lambda: idle.pending_vectors() < len(NOTES) - 40)
    left = idle.pending_vectors()
    assert left > 0

    embeddings = Unreliable()
    make_memory(embeddings=embeddings).warm_up()  # starting is enough
    eventually(lambda: idle.pending_vectors() == 0)
    assert len(notes_embedded_by(embeddings)) == left


def test_several_indexers_share_the_work_and_embed_each_passage_once(make_memory, idle):
    embedders = [Unreliable() for _ in range(3)]
    memories = [make_memory(embeddings=embeddings, background_indexing=False) for embeddings in embedders]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda memory: memory.flush(), memories))
    assert notes_embedded_by(*embedders) == sorted(NOTES) and idle.pending_vectors() == 0


def test_flush_reports_progress_and_status_counts_what_is_left(idle):
    counts = {"owners": 3, "conversations": 3, "messages": 150, "rejected_vectors": 0}
    assert idle.status() == Status("closed", 0, 0, DEFAULT_MODEL, pending_vectors=150, **counts)
    steps = []
    idle.flush(progress=lambda done, total: steps.append((done, total)))
    assert (steps[0], steps[-1]) == ((0, 150), (150, 150)) and steps == sorted(steps)
    assert idle.status() == Status("closed", 0, 0, DEFAULT_MODEL, pending_vectors=0, **counts)


def test_an_edit_made_while_the_old_text_is_being_embedded_gets_its_own_vector(make_memory):
    editor, embeddings = make_memory(background_indexing=False), Unreliable()
    old, new = "I'm allergic to peanuts", "The train leaves at noon"
    editor.warm_up()
    [id] = editor.add("c1", old)
    embeddings.before_batch = lambda batch: (
        old in batch and editor.add("c1", {"role": "user", "content": new, "id": id})
    )
    make_memory(embeddings=embeddings, background_indexing=False).flush()

    options = {"conversation_id": "c1", "mode": "semantic", "similarity_threshold": 0.9}
    assert [len(editor.search(text, **options)) for text in (old, new)] == [0, 1]
