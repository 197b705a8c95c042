"""Find the text to remember in whatever a model, a chain or a client returns."""

import json
from collections.abc import Mapping, Sequence
from functools import reduce
from operator import add
from typing import Any

from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from vsmemory.messages import text_of

_TOOL_BLOCKS = ("tool_use", "function_call", "custom_tool_call")


def final_text(reply: Any) -> str | None:
    """Return a reply's text, or None where it calls tools and the turn goes on."""
    if isinstance(reply, str):
        return reply
    if isinstance(reply, BaseMessage):
        calls = [getattr(reply, kind, None) for kind in ("tool_calls", "invalid_tool_calls", "tool_call_chunks")]
        return None if any(calls) else text_of(reply)
    fields = reply.model_dump(warnings=False) if isinstance(reply, BaseModel) else reply
    if isinstance(fields, Mapping):
        if fields.keys() >= {"raw", "parsed"}:  # with_structured_output(include_raw=True)
            return final_text(fields["raw"] if fields["parsed"] is None else fields["parsed"])
        if message := _client_message(fields):
            content = message.get("content") or message.get("refusal") or ""
            uses_tool = any(isinstance(block, dict) and block.get("type") in _TOOL_BLOCKS for block in content)
            return None if message.get("tool_calls") or uses_tool else text_of(AIMessage(content))
    return "" if reply is None else json.dumps(fields, ensure_ascii=False, skipkeys=True, default=_plain)


def _client_message(fields: Mapping[str, Any]) -> Mapping[str, Any] | None:
    """Find the assistant's message in a response of OpenAI's, Anthropic's or Ollama's client."""
    if fields.get("object") == "response":
        return {"content": [block for item in fields["output"] for block in item.get("content") or [item]]}
    outer = fields["choices"][0] if fields.get("object") == "chat.completion" else fields
    message = outer.get("message", outer)
    is_message = isinstance(message, Mapping) and message.get("role") == "assistant"
    return message if is_message and message.keys() & {"content", "tool_calls"} else None


def _plain(value: object) -> object:
    return to_jsonable_python(value, fallback=str)


def joined(chunks: Sequence[Any]) -> Any:
    """Return what a stream's chunks amount to. Chunks that can't be added each replace the one before."""
    if all(isinstance(chunk, str) for chunk in chunks):
        return "".join(chunks)
    if all(isinstance(chunk, AIMessageChunk) for chunk in chunks):
        return chunks[0] + list(chunks[1:])
    is_addable = all(isinstance(chunk, dict) and hasattr(chunk, "__add__") for chunk in chunks)
    return reduce(add, chunks) if is_addable else chunks[-1]
