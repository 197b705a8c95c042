"""The advisor interface, and chains of advisors."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, TypeVar

from vsmemory.advisors.request import ChatRequest
from vsmemory.twins import twin

if TYPE_CHECKING:
    from langchain.agents.middleware import AgentMiddleware
    from langchain_core.runnables import Runnable

    from vsmemory.advisors.wrapped import AdvisedRunnable

Reply = TypeVar("Reply")


class Advisor:
    """Hooks around a chat call. Override either or both. In a chain, a lower `order` is further out."""

    order: int = 0
    supplies_history = False  # then no other advisor of its chain adds a recent window

    def before(self, request: ChatRequest) -> ChatRequest:
        return request

    def after(self, request: ChatRequest, reply: Reply) -> Reply:
        return reply

    abefore = twin(before)
    aafter = twin(after)

    def wrap(
        self,
        model: "Runnable[Any, Any]",
        *,
        input_key: str | None = None,
        memory_key: str = "memory",
        history_key: str | None = None,
        output_key: str | None = None,
    ) -> "AdvisedRunnable":
        """Return a Runnable that calls a model between the hooks, or, with `input_key`, a chain that takes a dict."""
        from vsmemory.advisors.calls import ChainCalls, ModelCalls
        from vsmemory.advisors.wrapped import AdvisedRunnable

        calls = ModelCalls() if input_key is None else ChainCalls(input_key, memory_key, history_key, output_key)
        return AdvisedRunnable(self, model, calls)

    def as_middleware(self) -> "AgentMiddleware[Any, Any]":
        """Return middleware for LangChain's `create_agent`. It needs the `agents` extra."""
        from vsmemory.advisors.middleware import AdvisorMiddleware

        return AdvisorMiddleware(self)


class AdvisorChain(Advisor):
    def __init__(self, advisors: Iterable[Advisor]) -> None:
        self.advisors = sorted(advisors, key=lambda advisor: advisor.order)
        self.order = self.advisors[0].order if self.advisors else 0
        self.supplies_history = any(advisor.supplies_history for advisor in self.advisors)

    def before(self, request: ChatRequest) -> ChatRequest:
        request.reopen()
        if self.supplies_history and request.history is None:
            request.history = []
        for advisor in self.advisors:
            request = advisor.before(request)
        return request

    def after(self, request: ChatRequest, reply: Reply) -> Reply:
        for advisor in reversed(self.advisors):
            reply = advisor.after(request, reply)
        return reply
