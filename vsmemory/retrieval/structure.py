"""Who speaks, what answers what, and what supersedes what."""

import numpy as np

from vsmemory.nodes import Node, RelationType
from vsmemory.retrieval.index import Array, Mask, OwnerIndex
from vsmemory.retrieval.log import Integers
from vsmemory.text.traits import Trait

_LONGEST_SUCCESSION = 100


def by_person(index: OwnerIndex) -> Mask:
    """A named "assistant" is the other person in a chat between two; an unnamed one is a model."""
    return np.asarray(index.by_user | np.array([name is not None for name in index.names])[index.speakers])


def answers(index: OwnerIndex) -> Mask:
    """Tell which messages are a person's reply to a question from the other side."""
    found: Mask = np.roll(index.has(Trait.ASKS), 1) & (np.roll(index.roles, 1) != index.roles) & by_person(index)
    found[index.sitting_starts] = False
    return found


def last_repeats(index: OwnerIndex) -> Integers:
    """Return for each message the last time that the same side said it. An answer belongs to its own question."""
    order = np.argsort(index.fingerprints)
    repeats = np.flatnonzero(np.diff(index.fingerprints[order]) == 0)
    repeated = np.union1d(order[repeats], order[repeats + 1])
    repeated = repeated[~index.remember(answers)[repeated]]
    repeated = repeated[np.lexsort((index.seqs[repeated], index.times[repeated]))].tolist()
    sayings = list(zip(index.fingerprints[repeated].tolist(), index.roles[repeated].tolist(), strict=True))
    last, found = dict(zip(sayings, repeated, strict=True)), np.arange(index.count)
    found[repeated] = [last[saying] for saying in sayings]
    return found


def lift_successors(index: OwnerIndex, values: Array) -> Array:
    """Raise each message that supersedes another just above it. One whose value is minus infinity stays there."""
    successors, superseded = index.remember(_supersessions)
    if len(successors):
        values, present = values.copy(), np.isfinite(values[successors])
        for _ in range(min(len(successors), _LONGEST_SUCCESSION)):
            np.maximum.at(values, successors[present], values[superseded[present]] + 1e-4)
    return values


def _supersessions(index: OwnerIndex) -> Integers:
    links = (link for link in index.links if link.relation == RelationType.SUPERSEDES)
    pairs = [[index.find(Node.parse(end)) for end in (link.source, link.target)] for link in links]
    return np.array([pair for pair in pairs if None not in pair], np.int64).reshape(-1, 2).T
