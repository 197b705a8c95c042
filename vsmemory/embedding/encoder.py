"""Run the converted default model."""

import ctypes
import json
from itertools import pairwise
from pathlib import Path

import numpy as np
import tiktoken
from numpy.typing import NDArray

from vsmemory.embedding.files import MAX_TOKENS
from vsmemory.embedding.sessions import graph_inputs, open_session
from vsmemory.process import native_call, native_calls
from vsmemory.threads import CORES

_MOST_CHARACTERS = 8 * MAX_TOKENS


class Encoder:
    """Turns one text into one vector per token. The first stands for the whole text."""

    def __init__(self, folder: Path) -> None:
        self._config = json.loads((folder / "config.json").read_bytes())
        self._table = np.load(folder / "table.npy", mmap_mode="r").view(np.ndarray)
        self._tokenizer, self._known = _load_tokenizer(folder, self._config["pattern"])
        # One text is quickest on several cores; many texts are quickest on one core each.
        self._wide = open_session(folder / "encoder.onnx", threads=min(CORES, 4))
        self._narrow = open_session(folder / "encoder.onnx", threads=1)
        self._bit_product = open_session(folder / "bit-product.onnx", threads=1)
        # Never freed: in a forked child, that would wait for threads that only the parent has.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._wide))

    def tokenize(self, text: str) -> list[int]:
        pieces = [piece for piece in self._tokenizer.encode_ordinary(text[:_MOST_CHARACTERS]) if piece < self._known]
        return [self._config["cls_token_id"], *pieces[: MAX_TOKENS - 2], self._config["sep_token_id"]]

    def encode(self, text: str, *, urgent: bool) -> NDArray[np.float32]:
        inputs = graph_inputs(self._table[self.tokenize(text)], self._config)
        session = self._wide if urgent and len(native_calls) <= CORES - min(CORES, 4) else self._narrow
        with native_call():
            states: NDArray[np.float32] = session.run(None, inputs)[0][0]
        return states

    def multiply_bits(self, bits: NDArray[np.uint8], weights: NDArray[np.int8]) -> NDArray[np.int32]:
        with native_call():
            return np.asarray(self._bit_product.run(None, {"bits": bits, "weights": weights})[0])


def _load_tokenizer(folder: Path, pattern: str) -> tuple[tiktoken.Encoding, int]:
    """Load the vocabulary into tiktoken, which starts in a fifth of the time and memory of `tokenizers`."""
    with np.load(folder / "pieces.npz") as pieces:
        data, bounds = pieces["data"].tobytes(), [0, *pieces["sizes"].cumsum().tolist()]
    ranks = {data[start:stop]: rank for rank, (start, stop) in enumerate(pairwise(bounds))}
    known = len(ranks)
    for byte in range(256):  # tiktoken needs every byte; the model skips the control bytes that it lacks
        ranks.setdefault(bytes([byte]), len(ranks))
    return tiktoken.Encoding("vsmemory", pat_str=pattern, mergeable_ranks=ranks, special_tokens={}), known
