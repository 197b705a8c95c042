"""A chat model that follows a script, and records its prompts."""

import json

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult


class ScriptedModel(BaseChatModel):
    """Each reply is a str, a list of streamed pieces, an AIMessage or an error. After the last it says "OK"."""

    replies: list = []  # noqa: RUF012 (pydantic copies defaults)
    prompts: list = []  # noqa: RUF012
    streams_closed_early: int = 0

    @property
    def _llm_type(self):
        return "scripted"

    @property
    def prompt_text(self):
        return "\n".join(message.text for message in self.prompts[-1])

    def bind_tools(self, tools, **kwargs):
        return self.bind(tools=tools)

    def _next(self, messages):
        self.prompts.append(list(messages))
        reply = self.replies.pop(0) if self.replies else "OK"
        if isinstance(reply, Exception):
            raise reply
        return reply

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        reply = self._next(messages)
        message = reply if isinstance(reply, AIMessage) else AIMessage("".join(reply))
        return ChatResult(generations=[ChatGeneration(message=message)])

    def _stream(self, messages, stop=None, run_manager=None, **kwargs):
        reply = self._next(messages)
        if isinstance(reply, AIMessage):
            calls = [call | {"args": json.dumps(call["args"]), "index": n} for n, call in enumerate(reply.tool_calls)]
            yield ChatGenerationChunk(message=AIMessageChunk(reply.content, tool_call_chunks=calls))
            return
        try:
            for piece in [reply] if isinstance(reply, str) else reply:
                if isinstance(piece, Exception):
                    raise piece
                yield ChatGenerationChunk(message=AIMessageChunk(piece))
        except GeneratorExit:
            self.streams_closed_early += 1
            raise


def tool_call(name, id="call-1", **args):
    return AIMessage("", tool_calls=[{"name": name, "args": args, "id": id}])


def config(conversation_id="c1", user_id="ann", **fields):
    return {"configurable": {"conversation_id": conversation_id, "user_id": user_id, **fields}}


def texts(items):
    """Return the text of messages or of search results."""
    return [item.document.page_content if hasattr(item, "document") else item.text for item in items]
