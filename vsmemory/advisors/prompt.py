"""Build the prompt from the caller's messages and what advisors add. Nothing here changes its arguments."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby, takewhile

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage

from vsmemory.messages import Message, role_of, text_of
from vsmemory.text.passages import count_tokens, shorten
from vsmemory.text.quoting import Block

_SHORTEST_QUOTATION = 40  # characters; a shorter text may stand inside another by chance


def window(messages: Sequence[Message], most: int, budget: int) -> list[Message]:
    """Return the last whole turns that fit. If not even one does, its messages are cut short."""
    turns: list[list[Message]] = []
    for role, group in groupby(messages, lambda message: message.role):
        if role == "user":
            turns.append([])
        if turns:
            turns[-1] += group
    kept: list[Message] = []
    for turn in reversed([turn for turn in turns if turn[-1].role == "assistant"]):
        if len(kept) + len(turn) > most:
            break
        if sum(count_tokens(message.content) for message in turn + kept) > budget:
            return kept or _cut_short(turn, budget)
        kept = turn + kept
    return kept


def _cut_short(turn: list[Message], budget: int) -> list[Message]:
    """Share a budget evenly, passing on what the short messages leave."""
    shortened = {}
    for left, message in zip(
        range(len(turn), 0, -1), sorted(turn, key=lambda message: len(message.content)), strict=True
    ):
        shortened[message.id] = replace(message, content=shorten(message.content, budget // left))
        budget -= count_tokens(shortened[message.id].content)
    return [shortened[message.id] for message in turn]


def alternating(history: Sequence[Message]) -> list[BaseMessage]:
    """Join runs of one role, which strict providers refuse."""
    return [
        (HumanMessage if role == "user" else AIMessage)("\n\n".join(message.content for message in group))
        for role, group in groupby(history, lambda message: message.role)
    ]


def is_user_speaking(message: BaseMessage) -> bool:
    """Tool results and a middleware's summaries can also come as human messages."""
    blocks = message.content if isinstance(message.content, list) else []
    is_tool_result = any(isinstance(block, dict) and block.get("type") == "tool_result" for block in blocks)
    return role_of(message) == "user" and not is_tool_result and "lc_source" not in message.additional_kwargs


def last_user_message(messages: Sequence[BaseMessage]) -> int | None:
    return next((at for at in reversed(range(len(messages))) if is_user_speaking(messages[at])), None)


def without_repeats(blocks: Iterable[Block], present: Iterable[str]) -> list[Block]:
    """Drop the items that the prompt has already, and the blocks that this leaves empty."""
    seen, kept = [text.strip() for text in present], []
    for block in blocks:
        items = []
        for item in block.items:
            text = item.text.strip()
            if not (text in seen or (len(text) >= _SHORTEST_QUOTATION and any(text in other for other in seen))):
                items.append(item)
                seen.append(text)
        if items:
            kept.append(replace(block, items=items))
    return kept


def render(messages: Sequence[BaseMessage], history: Sequence[Message], blocks: Iterable[Block]) -> list[BaseMessage]:
    blocks = without_repeats(blocks, [*map(text_of, messages), *(message.content for message in history)])
    system: list[BaseMessage] = list(takewhile(lambda message: isinstance(message, SystemMessage), messages))
    rest = list(messages[len(system) :])
    if text := "\n\n".join(block.render() for block in blocks if block.position == "system"):
        system[-1:] = [_with_text(system[-1], after=f"\n\n{text}") if system else SystemMessage(text)]
    if text := "\n\n".join(block.render() for block in blocks if block.position == "user"):
        at = last_user_message(rest) or 0
        if rest and role_of(rest[at]) == "user":
            rest[at] = _with_text(rest[at], before=f"{text}\n\n")
        else:
            rest.insert(0, HumanMessage(text))
    return [*system, *alternating(history), *rest]


def _with_text(message: BaseMessage, before: str = "", after: str = "") -> BaseMessage:
    if isinstance(message.content, str):
        return message.model_copy(update={"content": before + message.content + after})
    first, last = ([{"type": "text", "text": text}] if text else [] for text in (before, after))
    return message.model_copy(update={"content": [*first, *message.content, *last]})
