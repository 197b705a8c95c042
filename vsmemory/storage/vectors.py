"""The store's embedding model, and the passages that await its vectors."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from vsmemory.scope import Scope
from vsmemory.storage.database import Database, Rows
from vsmemory.storage.pool import LONG_WORK

REJECTED = -1


@dataclass(frozen=True)
class StoredModel:
    number: int
    name: str
    probe: list[float]
    borders: dict[str, dict[str, float]]


class PassageText(NamedTuple):
    seq: int
    part: int
    version: int
    name: str | None
    text: str


class Embedded(NamedTuple):
    """What to store for a passage. Without a vector, it is marked as rejected."""

    passage: PassageText
    vector: NDArray[np.floating[Any]] | None
    tokens: bytes | None
    terms: str | None = None


class OwnerQueue:
    """One owner's passages, as one model sees them."""

    def __init__(self, run: Callable[..., Rows], owner: UUID, model: int, *, in_transaction: bool = False) -> None:
        self._in_transaction = in_transaction
        self._run = run
        self._owner = owner
        self._model = model

    def pending(self, limit: int) -> list[PassageText]:
        rows = self._run("pending_passages", owner=self._owner, models=list(range(self._model)), limit=limit)
        return [PassageText(*row) for row in rows]

    def save(self, results: Sequence[Embedded]) -> None:
        passages = [
            {
                "seq": passage.seq,
                "part": passage.part,
                "version": passage.version,
                "model": REJECTED if vector is None else self._model,
                "embedding": None if vector is None else str(vector.astype(float).round(6).tolist()),
                "tokens": tokens and "\\x" + tokens.hex(),
                "terms": terms,
            }
            for passage, vector, tokens, terms in results
        ]
        if self._in_transaction:
            self._run("limit_idling", time="5s")  # the owner's row is locked from here to the commit
        self._run("save_vectors", owner=self._owner, passages=json.dumps(passages))


class VectorStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def active_model(self) -> StoredModel | None:
        rows = self._database.run("active_model")
        return StoredModel(*rows[0]) if rows else None

    def active_number(self) -> int:
        """Return the active model's number, or the one that the first model will get."""
        return int(self._database.run("active_number")[0][0])

    def add_model(self, model: StoredModel) -> None:
        """Make a model the active one, unless another process has just taken its number."""
        self._database.run("add_model", **vars(model) | {"borders": json.dumps(model.borders)})

    def next_pending_owner(self, model: int, after: UUID) -> UUID | None:
        statements = [("next_pending_owner", {"model": older, "after": after}) for older in range(model)]
        return min((owner for rows in self._database.run_all(statements) for (owner,) in rows), default=None)

    def queue(self, owner: UUID, model: int) -> OwnerQueue:
        return OwnerQueue(self._database.run, owner, model)

    @contextmanager
    def claim(self, owner: UUID, model: int) -> Iterator[OwnerQueue | None]:
        """Yield an owner's queue, or None while another process works on it."""
        with self._database.transaction() as run:
            run("limit_idling", time="10min")
            [(claimed,)] = run("claim_owner", lock=int.from_bytes(owner.bytes[:8], signed=True))
            yield OwnerQueue(run, owner, model, in_transaction=True) if claimed else None

    def pages(self, scope: Scope, size: int) -> Iterator[list[PassageText]]:
        """Yield every passage of a scope."""
        seq, part, where = 0, 0, {"owner": scope.owner, "conversation": scope.conversation_id, "limit": size}
        while rows := self._database.run("passages_after", seq=seq, part=part, **where):
            yield [PassageText(*row) for row in rows]
            seq, part = rows[-1][:2]

    def retry_rejected(self) -> None:
        self._database.run("retry_rejected", LONG_WORK)

    def count_unembedded(self) -> tuple[int, int]:
        """Return how many passages are pending, and how many the model has rejected."""
        return self._database.run("count_unembedded", LONG_WORK, model=self.active_number())[0]
