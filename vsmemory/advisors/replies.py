"""Find the text to remember in whatever a model, a chain or a client returns."""

from collections.abc import Mapping, Sequence
from functools import reduce
from operator import add
from typing import Any

from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from pydantic_core import to_json

from vsmemory.messages import text_of


def final_text(reply: Any) -> str | None:
    """Return a reply's text, or None where it calls tools and the turn goes on."""
    if isinstance(reply, str):
        return reply
    if isinstance(reply, BaseMessage):
        calls = [getattr(reply, kind, None) for kind in ("tool_calls", "invalid_tool_calls", "tool_call_chunks")]
        return None if any(calls) else text_of(reply)
    fields = reply if isinstance(reply, Mapping) else getattr(reply, "__dict__", {})
    if fields.get("object") == "chat.completion":
        return final_text(reply["choices"][0]["message"] if fields is reply else reply.choices[0].message)
    if fields.get("role") == "assistant" and ("content" in fields or "tool_calls" in fields):
        content = (reply if fields is reply else reply.model_dump()).get("content") or fields.get("refusal") or ""
        uses_tool = isinstance(content, list) and any(
            isinstance(block, dict) and block.get("type") == "tool_use" for block in content
        )
        return None if fields.get("tool_calls") or uses_tool else text_of(AIMessage(content))
    if fields.keys() >= {"raw", "parsed"}:  # with_structured_output(include_raw=True)
        return final_text(fields["raw"] if fields["parsed"] is None else fields["parsed"])
    return "" if reply is None else to_json(reply, fallback=str).decode()


def joined(chunks: Sequence[Any]) -> Any:
    """Return what a stream's chunks amount to. Chunks that can't be added each replace the one before."""
    if all(isinstance(chunk, str) for chunk in chunks):
        return "".join(chunks)
    if all(isinstance(chunk, AIMessageChunk) for chunk in chunks):
        return chunks[0] + list(chunks[1:])
    is_addable = all(isinstance(chunk, dict) and hasattr(chunk, "__add__") for chunk in chunks)
    return reduce(add, chunks) if is_addable else chunks[-1]
