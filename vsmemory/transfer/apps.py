"""Read the data exports of ChatGPT and Claude."""

import re
from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any

from vsmemory.errors import InvalidInputError
from vsmemory.transfer.chats import complete, digest, read_message
from vsmemory.transfer.entries import Broken, Entry, Fields, Origin, Skipped, expect, first

_OTHER_BRANCH = Skipped("not on the current branch")
# ChatGPT marks up citations and names with private-use characters. Only a name is part of the sentence.
_MARKUP = re.compile('\ue200(?:entity\ue202\\["[^"]*", ?"([^"]*)")?[^\ue200\ue201]*\ue201|[\ue203\ue204\ue206]')


def read_chatgpt(record: Fields) -> Iterator[Entry]:
    nodes = expect(record, "mapping", dict)
    if not all(isinstance(node, dict) and isinstance(node.get("message"), dict | None) for node in nodes.values()):
        raise InvalidInputError('Each node of "mapping" must be an object, and so must its message.')
    origin = Origin(None, first(record, "conversation_id", "id") or digest(sorted(nodes)), record.get("title"))
    messages = {id: node["message"] for id, node in nodes.items() if node.get("message")}
    parents = {id: str(node.get("parent")) for id, node in nodes.items()}
    leaf = str(record.get("current_node"))
    if leaf not in nodes:
        leaves = nodes.keys() - parents.values()
        leaf = max(sorted(leaves), key=lambda id: _seconds(messages.get(id, {})), default=leaf)
    branch = [id for id in _branch(parents, leaf) if id in messages]
    yield from [_OTHER_BRANCH] * (len(messages) - len(branch))

    entries, latest = [], 0.0
    for place, id in enumerate(branch, start=1):
        latest = max(latest, _seconds(messages[id]))  # a reply can be dated a moment before its question
        entries.append(_chatgpt_message(origin, messages[id], {"id": id, "timestamp": latest or None}, place))
    yield from complete(entries, record.get("create_time"))


def read_claude(record: Fields) -> Iterator[Entry]:
    messages = expect(record, "chat_messages", list)
    origin = Origin(None, record.get("uuid") or digest(messages), record.get("name"))
    numbered = list(enumerate(messages, start=1))
    if messages and all(isinstance(message, dict) and "parent_message_uuid" in message for message in messages):
        parents = {str(message.get("uuid")): str(message["parent_message_uuid"]) for message in messages}
        if parents.keys() & parents.values():
            leaf = str(record.get("current_leaf_message_uuid"))
            branch = set(_branch(parents, leaf if leaf in parents else str(messages[-1].get("uuid"))))
            numbered = [(place, message) for place, message in numbered if str(message.get("uuid")) in branch]
    yield from [_OTHER_BRANCH] * (len(messages) - len(numbered))
    entries = [_claude_message(origin, message, place) for place, message in numbered]
    yield from complete(entries, record.get("created_at"))


def _branch(parents: Mapping[str, str], leaf: str) -> list[str]:
    """Return the path from the root to a leaf."""
    path: list[str] = []
    while leaf in parents:
        if len(path) == len(parents):
            raise InvalidInputError("Its messages' parents form a circle.")
        path.append(leaf)
        leaf = parents[leaf]
    return path[::-1]


def _seconds(message: Fields) -> float:
    time = message.get("create_time")
    return float(time) if isinstance(time, int | float | Decimal) else 0


def _chatgpt_message(origin: Origin, message: Fields, fields: Fields, place: int) -> Entry:
    author, content, metadata = message.get("author"), message.get("content"), message.get("metadata")
    if not (isinstance(author, dict) and isinstance(content, dict)):
        return Broken("A message must have an author and content.", place)
    role, parts = author.get("role"), content.get("parts")
    if role in ("user", "assistant"):
        if isinstance(metadata, dict) and metadata.get("is_visually_hidden_from_conversation"):
            return Skipped("hidden message")
        if message.get("recipient") not in (None, "all"):
            return Skipped("tool call")
        if content.get("content_type") in ("thoughts", "reasoning_recap"):
            return Skipped("reasoning")
    # A part that is no text is a picture, a file, or speech with its transcript.
    parts = parts if isinstance(parts, list) else [content.get("text")]
    texts = (part.get("text") if isinstance(part, dict) else part for part in parts)
    text = _MARKUP.sub(r"\1", "\n".join(text for text in texts if text and isinstance(text, str)))
    return read_message(origin, {"role": role, "content": text, **fields}, place)


def _claude_message(origin: Origin, message: Any, place: int) -> Entry:
    if isinstance(message, dict):
        # Where there are blocks, `text` is empty or has the thinking mixed in.
        content = message.get("content")
        blocks = [block for block in content if isinstance(block, dict)] if isinstance(content, list) else []
        texts = [str(block["text"]) for block in blocks if block.get("type") == "text" and block.get("text")]
        has_thought = any(block.get("type") == "thinking" for block in blocks)
        message = {
            "id": message.get("uuid"),
            "role": message.get("sender"),
            "content": "\n\n".join(texts) if texts or has_thought else message.get("text"),
            "timestamp": message.get("created_at"),
        }
    return read_message(origin, message, place)
