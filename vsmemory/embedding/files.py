"""Download the default model once, and convert it to files that load quickly."""

import hashlib
import json
import logging
import os
import shutil
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs

from vsmemory.settings import DEFAULT_MODEL

logger = logging.getLogger(__name__)

MAX_TOKENS = 8192
_FORMAT = 3  # raise it when the converted files change
_SOURCES = ["config.json", "model.safetensors", "tokenizer.json"]


def is_default_model(name: str) -> bool:
    """Tell whether a name is the default model's, or a folder that holds a copy of it."""
    if name == DEFAULT_MODEL:
        return True
    if not (path := Path(name, "config.json")).is_file():
        return False
    config = json.loads(path.read_bytes())
    shape = [config.get(key) for key in ("model_type", "hidden_size", "vocab_size", "hidden_activation")]
    return shape == ["modernbert", 384, 180_000, "silu"] and "global_rope_theta" in config


def prepare(name: str) -> Path:
    """Return the folder of converted files. Once it exists, this needs no network and writes nothing."""
    source = Path(name).resolve() if Path(name).is_dir() else None
    origin = f"{source} {(source / 'model.safetensors').stat().st_mtime_ns}" if source else name
    cache = Path(os.environ.get("VSMEMORY_CACHE_DIR") or platformdirs.user_cache_dir("vsmemory"))
    folder = cache / f"model-{_FORMAT}-{hashlib.sha256(origin.encode()).hexdigest()[:16]}"
    if folder.exists():
        return folder

    from filelock import FileLock

    cache.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            draft = folder.with_suffix(".draft")
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            _convert(source or _download(name), draft)
            draft.rename(folder)
    return folder


def _download(name: str) -> Path:
    from huggingface_hub import hf_hub_download

    logger.info("Fetching the embedding model %s (220 MB, once)", name)
    return [Path(hf_hub_download(name, file)) for file in _SOURCES][-1].parent


def _convert(source: Path, target: Path) -> None:
    from safetensors.numpy import load_file

    from vsmemory.embedding.graph import build_bit_product, build_graph  # importing onnx also teaches NumPy bfloat16

    config = json.loads((source / "config.json").read_bytes())
    stored = load_file(source / "model.safetensors")
    table = stored.pop("embeddings.tok_embeddings.weight").astype(np.float16)
    np.save(target / "table.npy", table)
    weights = {name: weight.astype(np.float32) for name, weight in stored.items()}
    (target / "encoder.onnx").write_bytes(build_graph(config, weights, table, MAX_TOKENS))
    (target / "bit-product.onnx").write_bytes(build_bit_product())

    tokenizer = json.loads((source / "tokenizer.json").read_bytes())
    config["pattern"] = tokenizer["pre_tokenizer"]["pretokenizers"][0]["pattern"]["Regex"]
    (target / "config.json").write_text(json.dumps(config))
    pieces = _pieces(tokenizer["model"]["vocab"])
    np.savez(target / "pieces.npz", data=bytearray().join(pieces), sizes=[len(piece) for piece in pieces])


def _pieces(vocabulary: dict[str, Any]) -> list[bytes]:
    """Return each token's bytes, in order of id. Byte-level BPE spells unprintable bytes from U+0100 on."""
    printable = [*range(33, 127), *range(161, 173), *range(174, 256)]
    unprintable = [byte for byte in range(256) if byte not in printable]
    spelling = dict(enumerate(unprintable, start=256))
    return [token.translate(spelling).encode("latin-1") for token in sorted(vocabulary, key=vocabulary.__getitem__)]
