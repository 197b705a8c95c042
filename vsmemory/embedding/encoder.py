"""Run the converted default model."""

import ctypes
import json
import os
from itertools import pairwise
from pathlib import Path

import numpy as np
import tiktoken
from numpy.typing import NDArray

from vsmemory.embedding.files import MAX_TOKENS
from vsmemory.threads import CORES

# ONNX Runtime reads this on import. Its telemetry reports to its makers, from a thread that also breaks fork.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
import onnxruntime

_MOST_CHARACTERS = 8 * MAX_TOKENS


class Encoder:
    """Turns one text into one vector per token. The first stands for the whole text."""

    def __init__(self, folder: Path) -> None:
        self._config = json.loads((folder / "config.json").read_bytes())
        self._table = np.load(folder / "table.npy", mmap_mode="r").view(np.ndarray)
        self._tokenizer, self._known = _load_tokenizer(folder, self._config["pattern"])
        # One text is quickest on several cores; many texts are quickest on one core each.
        self._wide = _load_session(folder, threads=min(CORES, 4))
        self._narrow = _load_session(folder, threads=1)
        self._running: list[None] = []
        # Never freed: in a forked child, that would wait for threads that only the parent has.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._wide))

    def tokenize(self, text: str) -> list[int]:
        pieces = [piece for piece in self._tokenizer.encode_ordinary(text[:_MOST_CHARACTERS]) if piece < self._known]
        return [self._config["cls_token_id"], *pieces[: MAX_TOKENS - 2], self._config["sep_token_id"]]

    def encode(self, text: str, *, urgent: bool) -> NDArray[np.float32]:
        tokens = self.tokenize(text)
        positions = np.arange(len(tokens), dtype=np.int16)
        in_window = np.abs(positions[:, None] - positions) <= self._config["local_attention"] // 2
        inputs = {
            "embeddings": self._table[tokens].astype(np.float32)[None],
            "positions": positions.astype(np.int64)[None],
            "window": np.where(in_window, np.float32(0), np.float32(-1e9))[None, None],
        }
        session = self._wide if urgent and len(self._running) <= CORES - min(CORES, 4) else self._narrow
        self._running.append(None)
        try:
            states: NDArray[np.float32] = session.run(None, inputs)[0][0]
        finally:
            self._running.pop()
        return states


def _load_tokenizer(folder: Path, pattern: str) -> tuple[tiktoken.Encoding, int]:
    """Load the vocabulary into tiktoken, which starts in a fifth of the time and memory of `tokenizers`."""
    with np.load(folder / "pieces.npz") as pieces:
        data, bounds = pieces["data"].tobytes(), [0, *pieces["sizes"].cumsum().tolist()]
    ranks = {data[start:stop]: rank for rank, (start, stop) in enumerate(pairwise(bounds))}
    known = len(ranks)
    for byte in range(256):  # tiktoken needs every byte; the model skips the control bytes that it lacks
        ranks.setdefault(bytes([byte]), len(ranks))
    return tiktoken.Encoding("vsmemory", pat_str=pattern, mergeable_ranks=ranks, special_tokens={}), known


def _load_session(folder: Path, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL  # built fused
    options.add_session_config_entry("session.force_spinning_stop", "1")  # an idle process uses no CPU
    return onnxruntime.InferenceSession(folder / "encoder.onnx", options, providers=["CPUExecutionProvider"])
