"""An owner's passages as arrays that only grow, so that a new turn costs little and readers need no lock."""

from collections import defaultdict
from itertools import chain, count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vsmemory.storage.database import Rows

Integers = NDArray[np.int64]

ROLES = ("user", "assistant", "summary")
NO_VECTOR = -1

_COLUMNS = np.dtype(
    [
        ("key", np.int64),
        ("traits", np.int32),
        ("fingerprint", np.int64),
        ("model", np.int32),
        ("time", np.float64),
        ("role", np.int8),
        ("name", np.int32),
        ("conversation", np.int32),
        ("first_term", np.int64),
        ("length", np.int32),
        ("vector", np.int32),
    ],
    align=True,
)
_HALFVEC_HEADER = 2  # in 16-bit words: the dimension, and one unused
_HALF_FLOATS = np.arange(65536, dtype="<u2").view(">f2").astype(np.float32)  # a lookup is faster than a cast


def ranges(starts: Integers, stops: Integers) -> tuple[Integers, Integers]:
    """Return the numbers of many ranges end to end, and for each number which range it is from."""
    sizes = stops - starts
    source = np.repeat(np.arange(len(sizes)), sizes)
    return np.arange(len(source)) + (stops - np.cumsum(sizes))[source], source


def _numbering() -> defaultdict[Any, int]:
    return defaultdict(count().__next__)


def _extended(array: NDArray[Any], extra: int) -> NDArray[Any]:
    """Return a longer view, in the same buffer where it has room, which leaves earlier views as they are."""
    size, buffer = len(array) + extra, array.base
    if buffer is None or len(buffer) < size:
        buffer = np.empty((size + size // 4, *array.shape[1:]), array.dtype)
        buffer[: len(array)] = array
    return buffer[:size]


class PassageLog:
    """A passage that changes gets a new slot; its old one is marked dead."""

    def __init__(self, model: int | None) -> None:
        self.model = model
        self.rows = np.empty(0, _COLUMNS)
        self.alive = np.empty(0, bool)
        self.ids: list[str] = []
        self.latest_slots: dict[tuple[int | None, str], int] = {}  # by conversation and message id
        self.earlier_slots: list[int] = []  # the slot that the same message had before, or -1
        self.vectors = np.empty((0, 0), np.float32)
        self.vector_sum: Any = 0.0  # of the living
        self.terms = np.empty(0, np.int32)  # each passage's, end to end
        self.frequencies = np.empty(0, np.int64)  # by term, among the living
        self.postings = np.empty(0, np.int64)  # term << 32 | slot, sorted, once per occurrence
        self.vocabulary, self.names, self.conversations = _numbering(), _numbering(), _numbering()

    @property
    def size(self) -> int:
        """Roughly, in bytes."""
        arrays = (self.rows, self.vectors, self.terms, self.postings)
        return sum(array.nbytes for array in arrays) + 350 * len(self.ids) + 120 * len(self.vocabulary) + 10_000

    def keep_only(self, keys: NDArray[np.int64]) -> None:
        self._kill(~np.isin(self.rows["key"], keys))

    def add(self, passages: Rows) -> None:
        if not passages:
            return
        keys, traits, fingerprints, models, times, roles, names, conversations, ids, terms, vectors = zip(
            *passages, strict=True
        )
        new = np.empty(len(passages), _COLUMNS)
        new["key"], new["traits"], new["fingerprint"], new["model"], new["time"] = (
            keys,
            traits,
            fingerprints,
            models,
            times,
        )
        new["role"] = list(map(ROLES.index, roles))
        new["name"] = list(map(self.names.__getitem__, names))
        new["conversation"] = list(map(self.conversations.__getitem__, conversations))
        self._kill(np.isin(self.rows["key"], new["key"], kind="sort"))
        self._add_terms(new, terms)
        self._add_vectors(new, [vector for vector, model in zip(vectors, models, strict=True) if model == self.model])
        self.rows = _extended(self.rows, len(new))
        self.rows[-len(new) :] = new
        self.alive = np.concatenate([self.alive, np.ones(len(new), bool)])
        for message in zip(new["conversation"].tolist(), ids, strict=True):
            self.earlier_slots.append(self.latest_slots.get(message, -1))
            self.latest_slots[message] = len(self.earlier_slots) - 1
        self.ids += ids

    def _kill(self, slots: NDArray[np.bool_]) -> None:
        dying = self.rows[slots & self.alive]
        terms = self.terms[ranges(dying["first_term"], dying["first_term"] + dying["length"])[0]]
        self.frequencies = self.frequencies - np.bincount(terms, minlength=len(self.frequencies))
        vectors = dying["vector"]
        if len(vectors := vectors[vectors != NO_VECTOR]):
            self.vector_sum = self.vector_sum - self.vectors[vectors].sum(axis=0, dtype=np.float64)
        self.alive = self.alive & ~slots

    def _add_terms(self, new: NDArray[Any], texts: tuple[str, ...]) -> None:
        new["length"] = [text.count(" ") + 1 if text else 0 for text in texts]
        new["first_term"] = len(self.terms) + np.cumsum(new["length"]) - new["length"]
        words = chain.from_iterable(map(str.split, texts))
        terms = np.fromiter(map(self.vocabulary.__getitem__, words), np.int32)
        added = np.bincount(terms, minlength=len(self.vocabulary))
        added[: len(self.frequencies)] += self.frequencies
        self.frequencies = added
        self.terms = _extended(self.terms, len(terms))
        self.terms[len(self.terms) - len(terms) :] = terms
        slots = np.repeat(np.arange(len(new)) + len(self.rows), new["length"])
        postings = np.sort(terms.astype(np.int64) << 32 | slots)
        old = self.postings
        self.postings = np.insert(old, np.searchsorted(old, postings), postings) if len(old) else postings

    def _add_vectors(self, new: NDArray[Any], halfvecs: list[bytes]) -> None:
        start = len(self.vectors)
        new["vector"] = NO_VECTOR
        new["vector"][new["model"] == self.model] = np.arange(len(halfvecs)) + start
        if not halfvecs:
            return
        dimensions = len(halfvecs[0]) // 2 - _HALFVEC_HEADER
        self.vectors = _extended(self.vectors if start else np.empty((0, dimensions), np.float32), len(halfvecs))
        for at in range(0, len(halfvecs), 256):
            words = np.frombuffer(b"".join(halfvecs[at : at + 256]), "<u2").reshape(-1, _HALFVEC_HEADER + dimensions)
            block = self.vectors[start + at : start + at + 256]
            _HALF_FLOATS.take(words[:, _HALFVEC_HEADER:], out=block, mode="wrap")
            self.vector_sum = self.vector_sum + block.sum(axis=0).astype(np.float64)
