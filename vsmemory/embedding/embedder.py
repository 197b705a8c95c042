"""One face on the default model and on any LangChain `Embeddings`."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np
from langchain_core.embeddings import Embeddings

from vsmemory.embedding.files import is_default_model
from vsmemory.embedding.huggingface import load_huggingface
from vsmemory.embedding.local import Encoding, Floats, LocalEmbeddings
from vsmemory.errors import EmbeddingError, SettingsError, VSMemoryError

_PROBE = "The quick brown fox remembers where it hid 3 keys. 狐狸记得钥匙藏在哪里。"
_CACHED_QUERIES = 256


class Embedder:
    def __init__(self, embeddings: Embeddings | None, model_name: str) -> None:
        given = (getattr(embeddings, attribute, None) for attribute in ("model_name", "model"))
        label = next((name for name in given if isinstance(name, str)), type(embeddings).__name__)
        self.name = model_name if embeddings is None else label
        self._embeddings = embeddings
        self._loading = threading.Lock()
        self._queries: OrderedDict[int, Encoding] = OrderedDict()  # by hash, so that no text lingers

    @property
    def embeddings(self) -> Embeddings:
        with self._loading:
            if self._embeddings is None:
                load = LocalEmbeddings if is_default_model(self.name) else load_huggingface
                self._embeddings = load(self.name)
            return self._embeddings

    def query(self, text: str) -> Encoding:
        if cached := self._queries.get(hash(text)):
            return cached
        model = self.embeddings
        if isinstance(model, LocalEmbeddings):
            encoding = model.encode(text, urgent=True)
        else:
            [encoding] = self._call(lambda: [model.embed_query(text)], expected=1)
        self._queries[hash(text)] = encoding
        if len(self._queries) > _CACHED_QUERIES:
            with suppress(KeyError):
                self._queries.popitem(last=False)
        return encoding

    def documents(self, texts: list[str]) -> list[Encoding]:
        model = self.embeddings
        if not isinstance(model, LocalEmbeddings):
            return self._call(lambda: model.embed_documents(texts), expected=len(texts))
        # The default model has no prefixes, so a user's message was already embedded as that turn's query.
        known = {text: cached for text in texts if (cached := self._queries.get(hash(text)))}
        unknown = [text for text in texts if text not in known]
        known.update(zip(unknown, model.encode_many(unknown), strict=True))
        return [known[text] for text in texts]

    def matcher(self, query: Encoding) -> Callable[[list[bytes]], Floats] | None:
        """Return what matches a query's tokens with passages' token bits, if this model has token vectors."""
        model = self.embeddings
        if query.tokens is None or not isinstance(model, LocalEmbeddings):
            return None
        return partial(model.match_tokens, query.tokens)

    def probe(self) -> list[float]:
        """Return the vector by which this model is recognised. It also shows that the model works."""
        return list(self.documents([_PROBE])[0].vector.tolist())

    def _call(self, embed: Callable[[], list[list[float]]], expected: int) -> list[Encoding]:
        try:
            vectors = np.array(embed(), np.float32).reshape(expected, -1)
        except VSMemoryError:
            raise
        except Exception as error:
            status = getattr(error, "status_code", None)
            kind = SettingsError if status in (401, 403, 404) else EmbeddingError
            detail = f" (HTTP {status})" if status else ""
            raise kind(f"The embedding model {self.name} failed with {type(error).__name__}{detail}.") from error
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        if not (np.isfinite(lengths) & (lengths > 0)).all():
            raise EmbeddingError(f"The embedding model {self.name} returned a vector that is zero or not finite.")
        return [Encoding(vector) for vector in vectors / lengths]
