"""What the advisors that have a memory share: the scope of a request, and saving its turn."""

import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from itertools import takewhile
from typing import TypeVar

from langchain_core.messages import AIMessage, HumanMessage

from vsmemory.advisors.base import Reply
from vsmemory.advisors.fallback import START_UP_SECONDS, FallingBackAdvisor, OnTurn, attempt, wait_until
from vsmemory.advisors.replies import final_text
from vsmemory.advisors.request import ChatRequest
from vsmemory.advisors.settings import RememberingSettings
from vsmemory.errors import InvalidInputError, SettingsError, StorageError, UnavailableError
from vsmemory.memory.vector import VectorStoreRetrieverMemory
from vsmemory.messages import Message, Write, parse_messages
from vsmemory.scope import Scope
from vsmemory.telemetry import span

T = TypeVar("T")
S = TypeVar("S", bound=RememberingSettings)


class RememberingAdvisor(FallingBackAdvisor[S]):
    def __init__(self, memory: VectorStoreRetrieverMemory, settings: S, on_turn: OnTurn | None) -> None:
        super().__init__(settings, on_turn)
        self._memory = memory

    def after(self, request: ChatRequest, reply: Reply) -> Reply:
        """Store the user's message and the final reply, in one transaction."""
        scope, store = self._scope(request), (self._memory.runtime, self._memory.namespace)
        if request.save and store not in request.stored_in and (text := final_text(reply)) is not None:
            with span("save") as current:
                if messages := self._turn(request, scope, text):
                    self._save(request, Write(scope, messages, request.begun_at))
                current.set_attributes(
                    {"vsmemory.messages": len(messages), "vsmemory.degraded": request.report.degraded}
                )
            request.stored_in.add(store)
        self._finish(request)
        return reply

    def _scope(self, request: ChatRequest) -> Scope:
        if (self.settings.require_user_id or self._memory.settings.require_user_id) and request.user_id is None:
            raise InvalidInputError("user_id is required, because require_user_id is on.")
        return Scope.of_conversation(self._memory.namespace, request.conversation_id, request.user_id)

    def _deadline(self, *, with_model: bool = False) -> float:
        """Wait for what starts on this machine, but not for a remote server, and return when the hook must end."""
        runtime = self._memory.runtime()
        deadline = time.monotonic() + self.settings.deadline
        began, database, model = runtime.start_up()
        if runtime.store_breaker.cause:
            return deadline
        patience = deadline if runtime.settings.database_url else began + START_UP_SECONDS
        if not (runtime.database.started or wait_until(patience, database)):
            return deadline
        if with_model:
            wait_until(began + START_UP_SECONDS, model)
        return time.monotonic() + self.settings.deadline

    def _from_store(self, work: Callable[[], T], deadline: float) -> T:
        return attempt(work, deadline, self._memory.runtime().store_breaker, self._late())

    def _late(self) -> UnavailableError:
        return UnavailableError(f"The database didn't answer within the deadline of {self.settings.deadline:g} s.")

    def _earlier(
        self, request: ChatRequest, scope: Scope, stored: list[Message], most: int, deadline: float
    ) -> list[Message]:
        """Return the messages before this turn: those stored, then those that wait in the outbox."""
        messages = {message.id: message for message in stored}
        with self._falling_back(request, "The recent messages in the outbox can't be read."):
            runtime = self._memory.runtime()
            if (backlog := runtime.outbox.backlog(scope, most)) and not runtime.store_breaker.cause:
                with suppress(StorageError):  # another host may have deleted them since
                    backlog = self._from_store(partial(runtime.messages.undeleted, scope, backlog), deadline)
            for write in backlog:
                messages |= {message.id: message for message in write.messages}
        replaced = {request.message_id("user"), request.message_id("assistant")}
        return list(takewhile(lambda message: message.id not in replaced, messages.values()))

    def _turn(self, request: ChatRequest, scope: Scope, reply: str) -> list[Message]:
        given = request.user_message or HumanMessage("")
        own = given.additional_kwargs.get("metadata")
        asked = {"timestamp": request.begun_at, **given.additional_kwargs}
        asked["metadata"] = {**own, **request.metadata} if isinstance(own, dict) else request.metadata
        answered = {
            "timestamp": given.additional_kwargs.get("timestamp"),
            "metadata": request.metadata | ({"incomplete": True} if request.incomplete else {}),
        }
        messages = []
        for message in (
            HumanMessage(request.user_text, id=request.message_id("user"), name=given.name, additional_kwargs=asked),
            AIMessage(reply, id=request.message_id("assistant"), additional_kwargs=answered),
        ):
            try:
                messages += parse_messages(scope, message, datetime.now(UTC), self._memory.settings.time_zone)
            except InvalidInputError as error:  # the model has answered, so the reply must still get out
                request.report.lost = True
                self._degrade(request, "A message isn't stored.", error)
        return messages

    def _save(self, request: ChatRequest, write: Write) -> None:
        runtime, ids = self._memory.runtime(), [message.id for message in write.messages]
        try:
            saved = self._from_store(lambda: runtime.writer.save_in_order(write), deadline := self._deadline())
            if request.given_turn_id and (
                stale := {request.message_id("user"), request.message_id("assistant")} - set(ids)
            ):
                self._from_store(lambda: runtime.messages.remove(write.scope, list(stale), at=None), deadline)
            request.report.saved = [] if saved.dropped else ids
            return
        except SettingsError:
            raise
        except Exception as error:
            self._degrade(request, "The turn goes to the outbox.", error)
        try:
            runtime.outbox.put(write)
        except StorageError as error:
            request.report.lost, request.report.cause = True, None
            self._degrade(request, "The turn is lost.", error)
        else:
            request.report.queued = ids
            runtime.delivery.wake()
