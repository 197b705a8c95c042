"""The default embedder."""

import json
from concurrent.futures import wait
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from langchain_core.embeddings import Embeddings
from numpy.typing import NDArray

from vsmemory.embedding.files import prepare
from vsmemory.errors import EmbeddingError, InvalidInputError
from vsmemory.process import PerProcess, fork_safe_lock
from vsmemory.settings import DEFAULT_MODEL
from vsmemory.text.cleaning import clean
from vsmemory.threads import CORES, spawn

if TYPE_CHECKING:
    from vsmemory.embedding.encoder import Encoder

Floats = NDArray[np.floating[Any]]

_COMMON = 1.25  # signs keep about 0.8 of a vector's direction; this restores it
_INT8_SCALE = 400  # few components of a unit vector of this size are above 0.3

_encoders: dict[str, PerProcess["Encoder"]] = {}  # by name, shared by all memories
_loading = fork_safe_lock()


class Encoding(NamedTuple):
    """A text's unit vector and, from the default model, a centred vector for each of its tokens."""

    vector: Floats
    tokens: Floats | None = None

    def token_bits(self) -> bytes | None:
        return None if self.tokens is None else np.packbits(self.tokens > 0).tobytes()


@cache
def default_model_facts() -> dict[str, Any]:
    """Return its `borders`, and its `token_centre`: the mean token vector, which stored bits depend on."""
    facts = json.loads((files("vsmemory.embedding") / "default_model.json").read_bytes())
    return {"borders": facts["borders"], "token_centre": np.array(facts["token_centre"], np.float32)}


def not_loaded(name: str, error: Exception) -> EmbeddingError:
    return EmbeddingError(
        f"The embedding model {name} is not loaded (Embedding 模型未加载). Check embedding_model, and the "
        f"network or HF_ENDPOINT. {type(error).__name__}: {' '.join(str(error).split())}"
    )


class LocalEmbeddings(Embeddings):
    """The default model on ONNX Runtime, by name or from a folder. It loads on first use."""

    def __init__(self, model_name: str = DEFAULT_MODEL) -> None:
        self.model_name = model_name
        self._encoder = _encoders.setdefault(model_name, PerProcess(lambda: _load(model_name)))

    def embed_query(self, text: str) -> list[float]:
        return list(self.encode(text, urgent=True).vector.tolist())

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return [encoding.vector.tolist() for encoding in self.encode_many(texts, with_tokens=False)]

    def encode(self, text: str, *, urgent: bool) -> Encoding:
        if not text.strip():
            raise InvalidInputError("Empty text can't be embedded.")
        states = self._encoder().encode(clean(text), urgent=urgent)
        tokens = states[1:-1] - default_model_facts()["token_centre"]
        return Encoding(_unit(states[0]), tokens if len(tokens) else None)

    def match_tokens(self, tokens: Floats, passages: list[bytes]) -> Floats:
        """Return, by passage and query token, the best cosine with the passage's tokens, up to a constant."""
        width = tokens.shape[1]
        bits = np.unpackbits(np.frombuffer(b"".join(passages), np.uint8)).reshape(-1, width)
        sizes = np.array([len(passage) for passage in passages]) * 8 // width
        # What all the passages have in common tells nothing, so it is taken out of the query.
        sample = bits[:: len(bits) // 250 + 1]
        common = (sample.sum(axis=0, dtype=np.uint8) * np.float32(2 / len(sample)) - 1) * (_COMMON / width**0.5)
        weights = (_unit(_unit(tokens) - common).T * _INT8_SCALE).clip(-127, 127).round().astype(np.int8, order="C")
        closest = np.maximum.reduceat(self._encoder().multiply_bits(bits, weights), sizes.cumsum() - sizes)
        return np.asarray(closest * np.float32(2 / _INT8_SCALE / width**0.5), np.float32)

    def encode_many(self, texts: list[str], *, with_tokens: bool = True) -> list[Encoding]:
        """Encode on every core, one text at a time on each: that is as quick as a batch, and needs no padding."""
        todo, done = iter(sorted(set(texts), key=len, reverse=True)), {}

        def work() -> None:
            for text in todo:
                encoding = self.encode(text, urgent=False)
                done[text] = encoding if with_tokens else Encoding(encoding.vector)

        helpers = [spawn(work) for _ in range(min(CORES, len(texts)) - 1)]
        try:
            work()
        finally:  # after Ctrl-C, no thread may still be in the model when the interpreter exits
            list(todo)
            wait(helpers)
        for helper in helpers:
            helper.result()
        return [done[text] for text in texts]


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.sqrt(np.vecdot(vectors, vectors))[..., None])


def _load(name: str) -> "Encoder":
    try:
        with _loading:
            from vsmemory.embedding.encoder import Encoder

            return Encoder(prepare(name))
    except Exception as error:
        raise not_loaded(name, error) from error
