"""Open the encoder's graph in ONNX Runtime, and feed it."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vsmemory.process import native_call

# ONNX Runtime reads this on import. Its telemetry reports to its makers, from a thread that also breaks fork.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
import onnxruntime


def open_session(graph: Path | bytes, threads: int) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL  # it is built fused
    options.add_session_config_entry("session.force_spinning_stop", "1")  # an idle process uses no CPU
    with native_call():
        return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def graph_inputs(embeddings: NDArray[Any], config: dict[str, Any]) -> dict[str, NDArray[Any]]:
    positions = np.arange(len(embeddings), dtype=np.int16)
    in_window = np.abs(positions[:, None] - positions) <= config["local_attention"] // 2
    return {
        "embeddings": embeddings.astype(np.float32)[None],
        "positions": positions.astype(np.int64)[None],
        "window": np.where(in_window, np.float32(0), np.float32(-1e9))[None, None],
    }
