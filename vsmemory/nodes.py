"""The nodes of an owner's graph, and the links between them."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple
from urllib.parse import unquote

from vsmemory.errors import RetrievalError
from vsmemory.text.cleaning import clean


class RelationType(StrEnum):
    """The built-in relations. `link` takes any other name too."""

    REPLIES_TO = "replies_to"
    FOLLOWS = "follows"
    SIMILAR_TO = "similar_to"
    REFERENCES = "references"
    SUPERSEDES = "supersedes"


def escape(part: str) -> str:
    return part.replace("%", "%25").replace(":", "%3A")


class Node(NamedTuple):
    """The user, a conversation, a turn (named by its first message) or a message."""

    kind: str
    conversation_id: str = ""
    message_id: str = ""

    @classmethod
    def of(cls, conversation_id: str, message_id: str | None = None) -> "Node":
        return cls("message", conversation_id, message_id) if message_id else cls("conversation", conversation_id)

    @classmethod
    def parse(cls, node_id: str) -> "Node":
        kind, *parts = map(unquote, str(node_id).split(":"))
        if {"user": 0, "conversation": 1, "turn": 2, "message": 2}.get(kind) != len(parts) or any(
            clean(part) != part for part in parts
        ):
            raise RetrievalError("That is no node id. Take one from a search result, or make one with node_id().")
        return cls(kind, *parts)

    @property
    def id(self) -> str:
        return ":".join(escape(part) for part in self if part)


@dataclass(frozen=True)
class Link:
    """A stored relation, from one node id to another."""

    source: str
    relation: str
    target: str
