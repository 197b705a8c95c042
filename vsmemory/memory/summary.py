"""The memory that keeps a conversation short by summarising its older part."""

import contextvars
import logging
import math
import threading
from concurrent.futures import Future, wait
from typing import TYPE_CHECKING, Any

from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage
from pydantic import BaseModel, ConfigDict, Field, PositiveInt, ValidationError

from vsmemory.errors import SettingsError, VSMemoryError, describe, list_faults
from vsmemory.memory.vector import VectorStoreRetrieverMemory
from vsmemory.messages import Message, Messages, text_of
from vsmemory.scope import Id, Scope
from vsmemory.text.cleaning import clean
from vsmemory.text.passages import both_ends, count_tokens
from vsmemory.text.quoting import Block, Item, quoting
from vsmemory.threads import spawn
from vsmemory.twins import twin

if TYPE_CHECKING:
    from langchain_core.runnables import Runnable

logger = logging.getLogger(__name__)

SUMMARY_TEMPLATE = quoting("summary", "A summary of this conversation so far.")
_MESSAGES_TEMPLATE = quoting("messages", "The messages that came next.")


class SummarySettings(BaseModel):
    """See docs/settings.md."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    max_messages: int = Field(20, ge=2)
    max_tokens: PositiveInt = 4000
    keep: float = Field(0.25, ge=0, lt=1)
    instructions: str = (
        "Write one updated summary of this conversation, in its own language and under 300 words. Keep names, "
        "dates, numbers, decisions, preferences and open questions. Reply with the summary alone."
    )


class ConversationSummaryMemory:
    """Past a threshold, a chat model folds the older messages into a running summary. The originals stay stored."""

    def __init__(self, memory: VectorStoreRetrieverMemory, llm: "Runnable[Any, Any]", **settings: Any) -> None:
        try:
            self.settings = SummarySettings(**settings)
        except ValidationError as error:
            raise SettingsError(f"Wrong summary settings. {list_faults(error)}") from None
        self.store = memory
        self._llm = llm
        self._folding: dict[Scope, Future[None]] = {}
        self._lock = threading.Lock()

    def add(self, conversation_id: Id, messages: Messages, *, user_id: Id | None = None) -> list[str]:
        """Store messages, then summarise if it is time. A failed summary is logged and tried again next time."""
        ids = self.store.add(conversation_id, messages, user_id=user_id)
        self._fold_or_log(Scope.of_conversation(self.store.namespace, conversation_id, user_id))
        return ids

    def get(self, conversation_id: Id, query: str | None = None, *, user_id: Id | None = None) -> list[BaseMessage]:
        """Return the summary as a system message and the messages since, or the originals relevant to a query."""
        if query is not None:
            return self.store.get(conversation_id, query, user_id=user_id)
        state = self.store.runtime().messages.summarized(
            Scope.of_conversation(self.store.namespace, conversation_id, user_id)
        )
        summary = (
            [SystemMessage(Block(SUMMARY_TEMPLATE, [Item("", state.summary.text)]).render())] if state.summary else []
        )
        return [
            *summary,
            *(message.to_langchain() for message in sorted(state.messages, key=lambda message: message.timestamp)),
        ]

    def clear(self, conversation_id: Id, *, user_id: Id | None = None) -> int:
        return self.store.clear(conversation_id, user_id=user_id)

    def flush(self, timeout: float | None = None) -> None:
        """Wait for the summaries that are being written, then flush the store."""
        if wait(list(self._folding.values()), timeout).not_done:
            raise VSMemoryError(f"A summary wasn't finished within {timeout:g} s. No message is lost.")
        self.store.flush(timeout)

    aadd = twin(add)
    aget = twin(get)
    aclear = twin(clear)
    aflush = twin(flush)

    def fold_later(self, scope: Scope) -> None:
        with self._lock:
            self._folding = {other: work for other, work in self._folding.items() if not work.done()}
            if scope not in self._folding:
                self._folding[scope] = spawn(lambda: self._fold_or_log(scope))

    def folding(self, scope: Scope) -> Future[None] | None:
        return self._folding.get(scope)

    def _fold_or_log(self, scope: Scope) -> None:
        try:
            # In an empty context, so that the summary's tokens don't reach the caller's stream or callbacks.
            contextvars.Context().run(self._fold, scope)
        except Exception as error:
            logger.warning("The conversation isn't summarised yet; its messages are kept. %s", describe(error))

    def _fold(self, scope: Scope) -> None:
        from vsmemory.storage.messages import Summary

        runtime = self.store.runtime()
        state = runtime.messages.summarized(scope)
        older, text = self._older(state.messages), state.summary.text if state.summary else None
        if older:
            for batch in self._batches(older):
                text = self._summarise(text, batch)
            runtime.writer.save_summary(scope, Summary(str(text), older[-1].id), state.version)

    def _older(self, messages: list[Message]) -> list[Message]:
        """Return what to fold: nothing under the threshold, else all but the latest share, in whole turns."""
        settings = self.settings
        tokens = sum(count_tokens(message.content) for message in messages)
        if len(messages) <= settings.max_messages and tokens <= settings.max_tokens:
            return []
        cut = len(messages) - math.ceil(len(messages) * settings.keep)
        while 0 < cut < len(messages) and messages[cut].role != "user":
            cut -= 1
        return messages[:cut]

    def _batches(self, messages: list[Message]) -> list[list[Item]]:
        """Keep each call to the model within twice the threshold, however long the backlog."""
        batches: list[list[Item]] = []
        room = 0
        for message in messages:
            text = both_ends(message.content, 2 * self.settings.max_tokens)
            if (room := room - count_tokens(text)) < 0:
                batches.append([])
                room = 2 * self.settings.max_tokens - count_tokens(text)
            batches[-1].append(
                Item(
                    f"[{message.timestamp.astimezone(self.store.settings.time_zone):%Y-%m-%d}] {message.role}: ",
                    text,
                )
            )
        return batches

    def _summarise(self, summary: str | None, items: list[Item]) -> str:
        blocks = [
            *([Block(SUMMARY_TEMPLATE, [Item("", summary)])] if summary else []),
            Block(_MESSAGES_TEMPLATE, items),
        ]
        prompt = [
            SystemMessage(self.settings.instructions),
            HumanMessage("\n\n".join(block.render() for block in blocks)),
        ]
        reply = self._llm.invoke(prompt, {"tags": ["nostream"]})
        if not (text := clean(reply if isinstance(reply, str) else text_of(reply)).strip()):
            raise VSMemoryError("The model's summary was empty.")
        return text
