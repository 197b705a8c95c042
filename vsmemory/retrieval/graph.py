"""Walk an owner's graph. It is all in the index, so a walk reads the store once, whatever its depth.

Nodes are numbered: messages by their position, then turns by their first message's, conversations, and the user.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from vsmemory.errors import InvalidInputError, RetrievalError
from vsmemory.nodes import Node, RelationType, escape
from vsmemory.retrieval.index import Mask, OwnerIndex
from vsmemory.retrieval.log import ROLES, Integers
from vsmemory.scope import Scope

Step = Callable[[Integers], Integers]  # from some nodes to their neighbours
Edges = Integers  # a row of sources above a row of targets

_SIMILAR = 5  # neighbours by `similar_to`
_WIDEST_SIMILAR_LEVEL = 32  # messages of one level whose vectors are compared
_NO_EDGES = np.empty((2, 0), np.int64)


class Graph:
    def __init__(self, index: OwnerIndex, scope: Scope, related_cosine: Callable[[], float]) -> None:
        self._index = index
        self._related_cosine = related_cosine
        self._hierarchy = index.remember(_hierarchy)
        self._relations = index.remember(_relations)
        self._exists = np.zeros(_user(index) + 1, bool)
        self._exists[self._hierarchy[1]] = True
        self._exists[-1] = scope.conversation_id is None
        if scope.conversation_id is not None:
            self._exists[:-1] &= np.concatenate(
                [
                    *[index.in_conversation(scope.conversation_id)] * 2,
                    np.array(index.conversation_ids, object) == scope.conversation_id,
                ]
            )

    def number(self, node_id: str) -> int:
        number = _number(self._index, Node.parse(node_id))
        if number is None or not self._exists[number]:
            raise RetrievalError("There is no such node in this scope.")
        return number

    def node_ids(self, numbers: Integers) -> list[str]:
        """Spell ids in bulk, as `Node.id` would one by one: a walk from the user returns every message."""
        index, ids = self._index, np.empty(len(numbers), object)
        if len(numbers):
            is_low = numbers < 2 * index.count
            is_turn, messages = np.divmod(numbers[is_low], index.count)
            stems = [[Node(kind, id).id + ":" for id in index.conversation_ids] for kind in ("message", "turn")]
            ends = np.array(list(map(escape, index.message_ids(messages))), object)
            ids[is_low] = np.array(stems, object)[is_turn, index.conversations[messages]] + ends
            tops = [*(Node.of(id).id for id in index.conversation_ids), Node("user").id]
            ids[~is_low] = np.array(tops, object)[numbers[~is_low] - 2 * index.count]
        return list(ids)

    def messages(self, numbers: Integers) -> Mask:
        return self._mask(numbers)[: self._index.count]

    def walk(self, start: Sequence[int], steps: list[Step], max_depth: int) -> Integers:
        """Return the nodes within `max_depth` steps, nearest first, without the start."""
        if not isinstance(max_depth, int) or max_depth < 0:
            raise InvalidInputError("max_depth must be a whole number, 0 or more.")
        unseen, levels = self._exists.copy(), [np.array(start, np.int64)]
        while steps and len(levels) <= max_depth and len(levels[-1]):
            unseen[levels[-1]] = False
            reached = np.concatenate([step(levels[-1]) for step in steps])
            reached = reached[unseen[reached]]
            levels.append(reached[np.sort(np.unique(reached, return_index=True)[1])])
        return np.concatenate(levels)[len(start) :]

    def down(self) -> list[Step]:
        return [self._along(self._hierarchy)]

    def up(self) -> list[Step]:
        return [self._along(self._hierarchy[::-1])]

    def relation(self, name: str) -> list[Step]:
        return [
            self._along(self._relations.get(name, _NO_EDGES)),
            *[self._similar] * (name == RelationType.SIMILAR_TO),
        ]

    def every_relation(self) -> list[Step]:
        """Return the steps along all relations, in both directions."""
        return [
            *(self._along(edges[::way]) for edges in self._relations.values() for way in (1, -1)),
            self._similar,
        ]

    def _mask(self, numbers: Integers) -> Mask:
        found = np.zeros_like(self._exists)
        found[numbers] = True
        return found

    def _along(self, edges: Edges) -> Step:
        return lambda nodes: edges[1][self._mask(nodes)[edges[0]]]

    def _similar(self, nodes: Integers) -> Integers:
        """Return each message's nearest related messages, in one pass over the vectors for the whole level."""
        index = self._index
        passages = index.first_passages[nodes[nodes < index.count]]
        passages = passages[index.embedded[passages]][:_WIDEST_SIMILAR_LEVEL]
        found: list[int] = []
        if len(passages):
            border = self._related_cosine()
            for message, cosines in zip(index.message_of[passages], index.cosines_with(passages), strict=True):
                cosines = np.where(self._exists[: index.count], index.best_of_passages(cosines), -1)
                cosines[message] = -1
                related = np.flatnonzero(cosines >= border)
                nearest = (
                    related[np.argpartition(-cosines[related], _SIMILAR)[:_SIMILAR]]
                    if len(related) > _SIMILAR
                    else related
                )
                found += nearest[np.argsort(-cosines[nearest])].tolist()
        return np.array(found, np.int64)


def _user(index: OwnerIndex) -> int:
    return 2 * index.count + len(index.conversation_ids)


def _number(index: OwnerIndex, node: Node) -> int | None:
    if node.kind == "user":
        return _user(index)
    if node.kind == "conversation":
        conversation = index.conversation_number(node.conversation_id)
        return None if conversation is None else 2 * index.count + conversation
    message = index.find(node)
    return None if message is None else message + index.count * (node.kind == "turn")


def _spoken(index: OwnerIndex) -> tuple[Integers, Mask]:
    """Return the messages that aren't summaries, and which of them open a conversation."""
    messages = np.flatnonzero(index.roles != ROLES.index("summary"))
    return messages, np.diff(index.conversations[messages], prepend=-1) != 0


def _hierarchy(index: OwnerIndex) -> Edges:
    """Return the edges from parents to children. A turn is what the user says, and the replies to it."""
    messages, opens = _spoken(index)
    by_user = index.by_user[messages]
    opens_turn = opens | (by_user & ~np.roll(by_user, 1))
    turns = messages[opens_turn] + index.count
    conversations = index.conversations[messages].astype(np.int64) + 2 * index.count
    parents = [
        np.full(opens.sum(), _user(index)),
        conversations[opens_turn],
        turns[np.cumsum(opens_turn) - 1],
    ]
    return np.stack([np.concatenate(parents), np.concatenate([conversations[opens], turns, messages])])


def _relations(index: OwnerIndex) -> dict[str, Edges]:
    messages, opens = _spoken(index)
    by_user = index.by_user[messages]
    asked = np.maximum.accumulate(np.arange(len(messages)) * (by_user | opens))
    replies = ~by_user & by_user[asked]
    relations: dict[str, Edges] = {
        RelationType.FOLLOWS: np.stack([messages, np.roll(messages, 1)])[:, ~opens],
        RelationType.REPLIES_TO: np.stack([messages, messages[asked]])[:, replies],
    }
    linked = defaultdict(list)
    for link in index.links:
        if None not in (ends := [_number(index, Node.parse(end)) for end in (link.source, link.target)]):
            linked[link.relation].append(ends)
    return relations | {
        name: np.hstack([relations.get(name, _NO_EDGES), np.array(ends).T]) for name, ends in linked.items()
    }
