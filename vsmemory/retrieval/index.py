"""One version of an owner's messages, laid out in conversation order for ranking."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from vsmemory.embedding.local import Floats
from vsmemory.nodes import Link, Node
from vsmemory.retrieval.log import NO_VECTOR, ROLES, Integers, PassageLog, ranges
from vsmemory.storage.search import PARTS
from vsmemory.text.terms import index_terms
from vsmemory.text.traits import Trait

Mask = NDArray[np.bool_]
T = TypeVar("T")
Array = TypeVar("Array", bound=NDArray[Any])

SITTING_SECONDS = 3 * 3600  # a longer pause starts a new sitting


class OwnerIndex:
    """Immutable. Passages and messages are known by their position in it."""

    def __init__(self, log: PassageLog, links: list[Link]) -> None:
        self.model = log.model
        self.links = links
        self.vocabulary = log.vocabulary
        self._log = log
        self._derived: dict[object, object] = {}
        self._postings, self._terms, self._vectors = log.postings, log.terms, log.vectors
        self._vector_sum = log.vector_sum
        self.frequencies = log.frequencies
        self.conversation_ids: list[str] = list(log.conversations)
        self.names: list[str | None] = list(log.names)

        rows, slots = log.rows, np.flatnonzero(log.alive)
        self._slots = slots = slots[np.lexsort([rows[column][slots] for column in ("key", "time", "conversation")])]
        self._position_of_slot = np.full(len(rows), -1)
        self._position_of_slot[slots] = np.arange(len(slots))

        # By passage
        self.keys: Integers = rows["key"][slots]
        self.passage_lengths = rows["length"][slots].astype(np.float32)
        self._first_terms, self._vector_rows = rows["first_term"][slots], rows["vector"][slots]
        self._traits, models = rows["traits"][slots], rows["model"][slots]
        self.embedded: Mask = self._vector_rows != NO_VECTOR
        self.pending = np.flatnonzero(~self.embedded & (models >= 0))
        opens_message = np.diff(self.keys // PARTS, prepend=-1) != 0
        self.message_of: Integers = np.cumsum(opens_message) - 1

        # By message
        self.first_passages = np.flatnonzero(opens_message)
        self.last_passages = np.append(self.first_passages[1:], len(slots))[: len(self.first_passages)] - 1
        first = slots[self.first_passages]
        self.count = len(first)
        self.seqs: Integers = self.keys[self.first_passages] // PARTS
        self.times, self.roles, self.speakers = rows["time"][first], rows["role"][first], rows["name"][first]
        self.conversations, self.fingerprints = rows["conversation"][first], rows["fingerprint"][first]
        self.by_user: Mask = self.roles == ROLES.index("user")
        self.opens_conversation: Mask = np.diff(self.conversations, prepend=-1) != 0
        opens_sitting = self.opens_conversation | (np.diff(self.times, prepend=0) >= SITTING_SECONDS)
        self.sitting_starts = np.flatnonzero(opens_sitting)
        self.sittings: Integers = np.cumsum(opens_sitting) - 1

    def remember(self, derive: Callable[["OwnerIndex"], T]) -> T:
        """Return `derive(self)`, computed once for this version."""
        if derive not in self._derived:
            self._derived[derive] = derive(self)
        return cast(T, self._derived[derive])

    def best_of_passages(self, values: Array) -> Array:
        """Return for each message the greatest of its passages' values."""
        return values if len(values) == self.count else np.maximum.reduceat(values, self.first_passages)  # type: ignore[return-value]

    def has(self, trait: Trait) -> Mask:
        """Tell which messages have a trait. Only its last passage says whether a message asks."""
        found: Mask = (self._traits & int(trait)) != 0
        return found[self.last_passages] if trait is Trait.ASKS else self.best_of_passages(found)

    def in_conversation(self, conversation_id: str) -> Mask:
        number = self.conversation_number(conversation_id)
        return np.asarray(self.conversations == (-1 if number is None else number))

    def conversation_number(self, conversation_id: str) -> int | None:
        number = self._log.conversations.get(conversation_id)
        return number if number is not None and number < len(self.conversation_ids) else None

    def with_fingerprints(self, fingerprints: list[int]) -> Mask:
        return np.isin(self.fingerprints, fingerprints)

    def message_ids(self, messages: Integers) -> list[str]:
        return list(map(self._log.ids.__getitem__, self._slots[self.first_passages[messages]].tolist()))

    def find(self, node: Node) -> int | None:
        """Return the position of a message, of a turn's first message or of a conversation's summary."""
        conversation = self._log.conversations.get(node.conversation_id)
        slot = self._log.latest_slots.get((conversation, node.message_id), -1)
        while slot >= len(self._position_of_slot):  # it has changed since this version
            slot = self._log.earlier_slots[slot]
        position = self._position_of_slot[slot] if slot >= 0 else -1
        return int(self.message_of[position]) if position >= 0 else None

    @cached_property
    def speaker_terms(self) -> list[frozenset[str]]:
        """By speaker's number. Those whose messages are all gone have none."""
        speaks = np.bincount(self.speakers, minlength=len(self.names)) > 0
        return [
            frozenset(index_terms(name) if name and speaks[number] else ()) for number, name in enumerate(self.names)
        ]

    def occurrences(self, terms: Integers) -> tuple[Integers, Integers]:
        """Return, for every occurrence of these terms, its passage and which of the terms it is."""
        found, source = ranges(*self._postings.searchsorted([terms << 32, terms + 1 << 32]))
        passages = self._position_of_slot[self._postings[found] & 0xFFFFFFFF]
        return passages[passages >= 0], source[passages >= 0]

    def term_number(self, term: str) -> int | None:
        """Return None unless a message of this version has the term."""
        number = self.vocabulary.get(term, len(self.frequencies))
        return number if number < len(self.frequencies) and self.frequencies[number] else None

    def terms_of(self, passage: int) -> Integers:
        start = self._first_terms[passage]
        return self._terms[start : start + int(self.passage_lengths[passage])].astype(np.int64)

    def vector_of(self, passage: int) -> Floats:
        return np.asarray(self._vectors[self._vector_rows[passage]])

    def cosines(self, vector: Floats) -> Floats:
        """Return each passage's dot product with a vector, or -1 where it has none of its own."""
        # Not `@`: BLAS's threads spin after a product, and take the cores from the next query's embedding.
        return self._by_passage(np.vecdot(self._vectors, vector) if len(self._vectors) else np.empty(0, np.float32))

    def cosines_with(self, passages: Integers) -> Iterator[Floats]:
        """Yield `cosines` for each of several passages' vectors, from one pass over the others."""
        for products in self._vectors[self._vector_rows[passages]] @ self._vectors.T:
            yield self._by_passage(products)

    def _by_passage(self, products: Floats) -> Floats:
        return np.asarray(np.append(products, np.float32(-1))[self._vector_rows])

    @cached_property
    def typicality(self) -> Floats:
        """Each passage's mean cosine with the others. A typical one is close to any query."""
        return self.cosines(np.asarray(self._vector_sum / max(self.embedded.sum(), 1), np.float32))
