"""Recall before the call, and store after it."""

import time
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Any

from vsmemory import limits
from vsmemory.advisors.fallback import START_UP_SECONDS, OnTurn, attempt, outcome, wait_until
from vsmemory.advisors.prompt import window
from vsmemory.advisors.remembering import RememberingAdvisor
from vsmemory.advisors.request import ChatRequest
from vsmemory.advisors.settings import MemoryAdvisorSettings
from vsmemory.errors import EmbeddingError
from vsmemory.memory.vector import VectorStoreRetrieverMemory
from vsmemory.messages import role_of, text_of
from vsmemory.nodes import Node
from vsmemory.retrieval.options import SearchOptions
from vsmemory.scope import Scope
from vsmemory.telemetry import span
from vsmemory.text.cleaning import clean
from vsmemory.text.passages import both_ends, shorten
from vsmemory.text.quoting import Block, Item, fit
from vsmemory.text.traits import fingerprint, refers_back
from vsmemory.threads import spawn

if TYPE_CHECKING:
    from vsmemory.retrieval.cache import Reading
    from vsmemory.retrieval.index import Mask, OwnerIndex
    from vsmemory.retrieval.results import SearchResult

_KEPT_FOR_RANKING = 0.25  # of the deadline, so that a slow embedder leaves time to recall by keywords
_TOPIC_TOKENS = 40


class VectorStoreRetrieverMemoryAdvisor(RememberingAdvisor[MemoryAdvisorSettings]):
    """Puts the relevant earlier messages into the prompt. If the memory fails, the chat goes on."""

    def __init__(self, memory: VectorStoreRetrieverMemory, *, on_turn: OnTurn | None = None, **settings: Any) -> None:
        super().__init__(memory, MemoryAdvisorSettings.of(settings), on_turn)
        self.memory = memory
        searching = self.settings.model_dump(include={"mode", "top_k", "similarity_threshold", "types"})
        self._options = SearchOptions.of(memory.settings, searching)

    def before(self, request: ChatRequest) -> ChatRequest:
        request.reopen()
        scope = self._scope(request)
        if request.recall:
            with span("recall") as current:
                self._recall(request, scope)
                report = request.report
                current.set_attributes({"vsmemory.results": len(report.recalled), "vsmemory.degraded": report.degraded})
        return request

    def _recall(self, request: ChatRequest, scope: Scope) -> None:
        settings = self.settings
        most = settings.window_messages if request.wants_history and request.history is None else 0
        deadline, reading = self._deadline(with_model=self._options.mode != "keyword"), None
        with self._falling_back(request, "The chat goes on without memories."):
            reading, deadline = self._read(scope, most and most + 2, deadline)  # two more, in case a turn is replaced
        if most:
            earlier = self._earlier(request, scope, reading.recent if reading else [], most, deadline)
            request.history = window(earlier, most, settings.window_tokens)
        if reading and request.user_text.strip():
            with self._falling_back(request, "The chat goes on without memories."):
                reading = (
                    replace(reading, scope=scope.whole())
                    if (settings.recall_from or self.memory.settings.recall_from) == "user"
                    else reading
                )
                self._inject(request, self._search(request, reading, deadline), reading.index)

    def _read(self, scope: Scope, recent: int, deadline: float) -> tuple["Reading", float]:
        """Return the owner's index, and the hook's deadline: loading a large index counts as start-up."""
        runtime = self.memory.runtime()
        runtime.store_breaker.check()
        reading = spawn(lambda: runtime.searcher.read(scope, self._options, recent))
        is_large = not wait_until((time.monotonic() + deadline) / 2, reading) and runtime.cache.is_loading(scope.owner)
        if is_large and wait_until(time.monotonic() + START_UP_SECONDS, reading):
            deadline = time.monotonic() + self.settings.deadline
        return outcome(reading, deadline, runtime.store_breaker, self._late()), deadline

    def _search(self, request: ChatRequest, reading: "Reading", deadline: float) -> list["SearchResult"]:
        runtime, options = self.memory.runtime(), self._options
        searcher, query, unseen, meaning = runtime.searcher, _query(request), _Unseen(request), None
        if options.mode != "keyword":
            sooner = deadline - _KEPT_FOR_RANKING * self.settings.deadline
            late = EmbeddingError("The embedding model isn't ready, or didn't answer in time.")
            with self._falling_back(request, "Recall goes on by keywords."):
                meaning = attempt(partial(searcher.understand, query, reading), sooner, runtime.model_breaker, late)
                if searcher.awaits_vectors(reading, options, unseen):
                    catching_up = spawn(partial(searcher.catch_up, reading, options))
                    reading = catching_up.result() if wait_until(sooner, catching_up) else reading
            options = options if meaning else options.model_copy(update={"mode": "hybrid"})
        return self._from_store(partial(searcher.rank, reading, query, meaning, options, unseen), deadline)

    def _inject(self, request: ChatRequest, results: list["SearchResult"], index: "OwnerIndex") -> None:
        settings = self.settings
        times = [datetime.fromisoformat(result.document.metadata["timestamp"]) for result in results]
        items = [self._item(result, said) for result, said in zip(results, times, strict=True)]
        kept = fit(items, settings.template, settings.max_tokens)
        oldest_first = sorted(kept, key=lambda at: (times[at], index.find(Node.parse(results[at].node_id)) or 0))
        request.blocks["memory"] = Block(settings.template, [kept[at] for at in oldest_first], settings.position)
        request.report.recalled = [results[at] for at in kept]

    def _item(self, result: "SearchResult", said: datetime) -> Item:
        about = result.document.metadata
        notes = [
            note
            for note in (
                about.get("name"),
                result.level == "passage" and "excerpt",
                about.get("incomplete") and "cut off",
            )
            if note
        ]
        speaker = about["type"] + (f" ({', '.join(notes)})" if notes else "")
        return Item(f"[{said.astimezone(self.memory.settings.time_zone):%Y-%m-%d %H:%M}] {speaker}: ", result.passage)


def _query(request: ChatRequest) -> str:
    """Return the user's words. A short follow-up such as "which one?" takes its topic from the message before."""
    text = clean(both_ends(request.user_text, limits.QUERY_CHARACTERS // 3))
    if refers_back(text):
        said = [
            text_of(message)
            for message in request.original
            if message is not request.user_message and role_of(message) == "user"
        ]
        if earlier := [message.content for message in request.history or [] if message.role == "user"] or said:
            return clean(f"{shorten(earlier[-1], _TOPIC_TOKENS)}\n{text}")
    return text


class _Unseen:
    """Narrows a search to the messages that aren't in the prompt, nor in the turn that this one replaces."""

    def __init__(self, request: ChatRequest) -> None:
        texts = [
            request.user_text,
            *map(text_of, request.original),
            *(message.content for message in request.history or []),
        ]
        self._fingerprints = [fingerprint(text) for text in texts if len(text) <= limits.MESSAGE_CHARACTERS]
        self._replaced = [
            Node.of(str(request.conversation_id), request.message_id(role)) for role in ("user", "assistant")
        ]

    def __call__(self, index: "OwnerIndex") -> "Mask":
        unseen = ~index.with_fingerprints(self._fingerprints)
        unseen[[message for node in self._replaced if (message := index.find(node)) is not None]] = False
        return unseen
