"""Load the recall sets into a store that is kept between runs, so that an experiment takes seconds."""

import argparse
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.datasets import SETS, History, Question
from vsmemory import LocalEmbeddings, SearchResult, VectorStoreRetrieverMemory
from vsmemory.embedding.local import Encoding
from vsmemory.scope import hashed
from vsmemory.settings import DEFAULT_MODEL

CACHE = Path(".benchmarks")

Corpus = dict[str, list[History]]


class CachedEmbeddings(LocalEmbeddings):
    """The default model, with its queries' encodings kept in a file."""

    def __init__(self) -> None:
        super().__init__()
        self._path = CACHE / "queries.pickle"
        self._known: dict[str, Encoding] = pickle.loads(self._path.read_bytes()) if self._path.exists() else {}

    def encode(self, text: str, *, urgent: bool) -> Encoding:
        encoding = self._known.get(text) or super().encode(text, urgent=urgent)
        return self._known.setdefault(text, encoding) if urgent else encoding

    def save(self) -> None:
        self._path.write_bytes(pickle.dumps(self._known))


def parser(description: str | None) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("data", type=Path, nargs="?", help="the folder of public sets; without it, only Everyday")
    arguments.add_argument("--sets", nargs="+", choices=SETS)
    return arguments


def read_corpus(arguments: argparse.Namespace) -> Corpus:
    names = arguments.sets or (SETS if arguments.data else ["Everyday"])
    return {name: list(SETS[name](arguments.data)) for name in names}


@contextmanager
def loaded(corpus: Corpus, model: str = DEFAULT_MODEL) -> Iterator[VectorStoreRetrieverMemory]:
    CACHE.mkdir(exist_ok=True)
    embeddings = CachedEmbeddings() if model == DEFAULT_MODEL else None
    settings = {"data_dir": CACHE / "recall", "schema_name": f"recall_{hashed(model).hex[:8]}"}
    with VectorStoreRetrieverMemory(None, embeddings, embedding_model=model, **settings) as memory:
        stored = {owner.conversation_id for owner in memory.owners()}
        for history in (history for histories in corpus.values() for history in histories):
            if history.name not in stored:
                memory.add(history.name, history.messages)
        memory.flush()
        yield memory
    if embeddings:
        embeddings.save()


def recall(question: Question, results: list[SearchResult]) -> float:
    return len(question.evidence & {result.document.id for result in results}) / len(question.evidence)
