"""An advisor as middleware for LangChain's `create_agent`."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Annotated, Any, NotRequired

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse
from langchain.agents.middleware.types import PrivateStateAttr
from langchain_core.messages import AIMessage, BaseMessage, SystemMessage, ToolMessage
from langgraph.config import get_config
from langgraph.runtime import Runtime

from vsmemory.advisors.base import Advisor
from vsmemory.advisors.request import FIELDS, ChatRequest
from vsmemory.advisors.wrapped import with_report
from vsmemory.messages import text_of
from vsmemory.scope import hashed
from vsmemory.twins import in_thread


class TurnState(AgentState[Any]):
    # Checkpointed, so that it outlives an interrupt, a summarised history and a call that omits user_id.
    vsmemory_turn: NotRequired[Annotated[dict[str, Any], PrivateStateAttr]]


class AdvisorMiddleware(AgentMiddleware[TurnState, Any]):
    """Runs both hooks around every model call. The context goes into the prompt, never into the agent's state."""

    state_schema = TurnState

    def __init__(self, advisor: Advisor) -> None:
        self._advisor = advisor

    @property
    def name(self) -> str:
        return f"vsmemory-{type(self._advisor).__name__}"

    def before_agent(self, state: TurnState, runtime: Runtime[Any]) -> dict[str, Any]:
        earlier = state.get("vsmemory_turn", {})
        context, ids = runtime.context, ("conversation_id", "user_id")
        sources = (
            {"user_id": earlier.get("user_id")},
            {key: context.get(key) if isinstance(context, Mapping) else getattr(context, key, None) for key in ids},
            get_config().get("configurable", {}),
        )
        fields = {key: value for source in sources for key, value in source.items() if value is not None}
        request = ChatRequest.from_config(state["messages"], fields)
        turn = {key: getattr(request, key) for key in FIELDS}
        turn |= {"begun_at": request.begun_at.isoformat(), "wants_history": request.wants_history}
        if request.user_message and "user_text" not in fields:
            turn["message_id"] = request.user_message.id
            was_answered = (
                earlier.get("message_id") == turn["message_id"] and state["messages"][-1] is not request.user_message
            )
            turn["user_text"] = "" if was_answered else turn["user_text"]  # the agent goes on with nothing new said
        return {"vsmemory_turn": turn}

    async def abefore_agent(self, state: TurnState, runtime: Runtime[Any]) -> dict[str, Any]:
        return self.before_agent(state, runtime)

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        chat, advised = self._before(request)
        return self._after(chat, handler(advised))

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any]:
        chat, advised = await in_thread(lambda: self._before(request))
        response = await handler(advised)
        return await in_thread(lambda: self._after(chat, response))

    def after_agent(self, state: TurnState, runtime: Runtime[Any]) -> dict[str, Any] | None:
        """Store an ending that no model call gave: a tool's direct return, or a reply that middleware rewrote."""
        turn = state.get("vsmemory_turn")
        if not turn or turn.get("ended") or not state["messages"]:  # a guardrail ended the run before it began
            return None
        request = _resumed(state, state["messages"])
        if request.user_message and request.user_message.id != turn.get("message_id", request.user_message.id):
            return None  # the same, after a run that failed
        last = state["messages"][-1]
        if isinstance(last, AIMessage) and last.response_metadata.get("vsmemory", {}).get("reply") != _digest(last):
            self._advisor.after(request, last)
        elif isinstance(last, ToolMessage) and state.get("structured_response") is None:
            self._advisor.after(request, "")
        return {"vsmemory_turn": turn | {"ended": True}}

    async def aafter_agent(self, state: TurnState, runtime: Runtime[Any]) -> dict[str, Any] | None:
        return await in_thread(lambda: self.after_agent(state, runtime))

    def _before(self, request: ModelRequest[Any]) -> tuple[ChatRequest, ModelRequest[Any]]:
        system = [request.system_message] if request.system_message else []
        chat = self._advisor.before(_resumed(request.state, [*system, *request.messages]))
        messages: list[Any] = chat.messages
        first = messages.pop(0) if messages and isinstance(messages[0], SystemMessage) else None
        return chat, request.override(system_message=first, messages=messages)

    def _after(self, chat: ChatRequest, response: ModelResponse[Any]) -> ModelResponse[Any]:
        # This runs in the model's step, because `after_agent` doesn't run when the caller abandons a stream.
        reply, *rest = response.result
        if response.structured_response is None:
            reply = self._advisor.after(chat, reply)
        else:
            self._advisor.after(chat, response.structured_response)
        if isinstance(reply, AIMessage):
            # Checkpoints keep the reply, and deleting a message can't reach them: so ids only, and no recalled text.
            recalled = [
                {"id": result.document.id, "node_id": result.node_id, "score": result.score}
                for result in chat.report.recalled
            ]
            reply = with_report(reply, chat.report.to_dict() | {"recalled": recalled, "reply": _digest(reply)})
        return replace(response, result=[reply, *rest])


def _digest(reply: AIMessage) -> str:
    return hashed(text_of(reply)).hex


def _resumed(state: Mapping[str, Any], messages: Sequence[BaseMessage]) -> ChatRequest:
    turn = state["vsmemory_turn"]
    # Other middleware may have redacted the user's message since the turn began, or summarised it away.
    fields = {key: turn[key] for key in FIELDS}
    for message in messages:
        if fields["user_text"] and message.id and message.id == turn.get("message_id"):
            fields["user_text"] = text_of(message)
    request = ChatRequest(list(messages), **fields)
    request.begun_at, request.wants_history = datetime.fromisoformat(turn["begun_at"]), turn["wants_history"]
    return request
