"""The real default model, made to fail, or to pass for another."""

import threading
from functools import cache

from langchain_core.embeddings import Embeddings

from vsmemory import LocalEmbeddings


@cache
def _vector(text):
    return LocalEmbeddings().embed_query(text)


class Unreliable(Embeddings):
    def __init__(self):
        self.error = None  # raised by every call
        self.poison = None  # a word that fails any batch that holds it
        self.before_batch = lambda texts: None
        self.responsive = threading.Event()
        self.responsive.set()
        self.embedded = []

    def embed_query(self, text):
        self.responsive.wait()
        if self.error:
            raise self.error
        return _vector(text)

    def embed_documents(self, texts):
        self.before_batch(texts)
        if self.poison and any(self.poison in text for text in texts):
            raise ValueError(f"can't embed {texts}")
        vectors = [self.embed_query(text) for text in texts]
        self.embedded += texts
        return vectors


class Reversed(Unreliable):
    """As good as the default model and of its dimension, but the vectors of the two can't be compared."""

    def embed_query(self, text):
        return super().embed_query(text)[::-1]


class Wide(Unreliable):
    """Has 3,072 dimensions."""

    def embed_query(self, text):
        return super().embed_query(text) * 8
