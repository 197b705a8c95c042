"""Give the model a running summary and the messages since."""

import time
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from vsmemory.advisors.base import Reply
from vsmemory.advisors.fallback import OnTurn, wait_until
from vsmemory.advisors.prompt import window
from vsmemory.advisors.remembering import RememberingAdvisor
from vsmemory.advisors.request import ChatRequest
from vsmemory.advisors.settings import SummaryAdvisorSettings
from vsmemory.memory.summary import ConversationSummaryMemory
from vsmemory.scope import Scope
from vsmemory.text.quoting import Block, Item

if TYPE_CHECKING:
    from vsmemory.storage.messages import Summarized

_MOMENT = 0.05  # seconds that a turn waits for a summary in the making


class ConversationSummaryMemoryAdvisor(RememberingAdvisor[SummaryAdvisorSettings]):
    """Summaries are written after the reply, in the background, so that no turn waits for a second model call."""

    supplies_history = True

    def __init__(self, memory: ConversationSummaryMemory, *, on_turn: OnTurn | None = None, **settings: Any) -> None:
        super().__init__(memory.store, SummaryAdvisorSettings.of(settings), on_turn)
        self.memory = memory

    def before(self, request: ChatRequest) -> ChatRequest:
        request.reopen()
        scope, settings, state = self._scope(request), self.settings, None
        if not request.recall:
            return request
        deadline = self._deadline()
        if folding := self.memory.folding(scope):
            wait_until(min(time.monotonic() + _MOMENT, deadline), folding)
        with self._falling_back(request, "The chat goes on without its summary."):
            state = self._from_store(lambda: self._read(request, scope), deadline)
        if state and state.summary:
            request.blocks["summary"] = Block(settings.template, [Item("", state.summary.text)], settings.position)
        if request.wants_history:
            stored = sorted(state.messages if state else [], key=lambda message: message.timestamp)
            earlier = self._earlier(request, scope, stored, self.memory.settings.max_messages, deadline)
            request.history = window(earlier, len(earlier), settings.window_tokens)
        return request

    def after(self, request: ChatRequest, reply: Reply) -> Reply:
        reply = super().after(request, reply)
        if request.report.saved:
            self.memory.fold_later(self._scope(request))
        return reply

    def _read(self, request: ChatRequest, scope: Scope) -> "Summarized":
        store = self._memory.runtime().messages
        state, replaced = (
            store.summarized(scope),
            [request.message_id("user"), request.message_id("assistant")],
        )
        may_be_summarised = (
            state.summary and request.given_turn_id and not any(message.id in replaced for message in state.messages)
        )
        if may_be_summarised and store.read(scope, replaced):  # the model mustn't see the turn that it is redoing
            return replace(state, summary=None, messages=store.read(scope))
        return state
