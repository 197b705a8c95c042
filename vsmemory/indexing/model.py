"""Make sure that this process's model is the one that made the store's vectors."""

import threading

import numpy as np

from vsmemory.embedding.calibration import find_borders
from vsmemory.embedding.embedder import Embedder
from vsmemory.errors import ModelMismatchError, ModelReplacedError
from vsmemory.storage.vectors import StoredModel, VectorStore

_SAME_MODEL = 0.99  # int8 and float32 builds of one model agree better than this


class ActiveModel:
    def __init__(self, embedder: Embedder, store: VectorStore) -> None:
        self.embedder = embedder
        self._store = store
        self._lock = threading.Lock()
        self._probe: list[float] | None = None
        self._confirmed: StoredModel | None = None
        self._has_matched = False

    def get(self, seen_number: int | None = None) -> StoredModel:
        """Return the store's model, or raise if it isn't ours. `seen_number` is the store's latest word on it."""
        model = self._confirmed
        return model if model and seen_number in (None, model.number) else self.confirm()

    def confirm(self, *, replace: bool = False) -> StoredModel:
        """Ask the store. An empty one takes our model; so does any other, with `replace`."""
        self._probe = probe = self._probe or self.embedder.probe()
        with self._lock:
            model = self._store.active_model()
            if model is None or (replace and not _agree(model.probe, probe)):
                number = model.number + 1 if model else 1
                self._store.add_model(StoredModel(number, self.embedder.name, probe, find_borders(self.embedder)))
                model = self._store.active_model()
            assert model is not None
            if not _agree(model.probe, probe):
                self._confirmed = None
                raise (ModelReplacedError if self._has_matched else ModelMismatchError)(
                    f"The store's vectors were made by {model.name}, and this is another model "
                    f"({self.embedder.name}). Use that one, or "
                    "replace the vectors with memory.reindex() or `vsmemory reindex`."
                )
            self._confirmed, self._has_matched = model, True
            return model


def _agree(one: list[float], other: list[float]) -> bool:
    return len(one) == len(other) and float(np.dot(one, other)) >= _SAME_MODEL
