"""A Runnable that calls a model or a chain between an advisor's hooks."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Generator, Iterator
from typing import Any, cast

from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.runnables import Runnable, RunnableConfig, ensure_config
from langchain_core.runnables.config import merge_configs

from vsmemory.advisors.base import Advisor
from vsmemory.advisors.calls import ModelCalls
from vsmemory.advisors.replies import joined
from vsmemory.advisors.request import ChatRequest
from vsmemory.threads import spawn
from vsmemory.twins import in_thread


class _Turn:
    """One call, from `before` to `after`. The sync and async methods differ only in how they wait."""

    def __init__(self, advisor: Advisor, calls: ModelCalls, given: Any, config: RunnableConfig) -> None:
        self._advisor = advisor
        self._calls = calls
        self._request = advisor.before(
            ChatRequest.from_config(calls.messages_in(given), config.get("configurable", {}))
        )
        self._chunks: list[Any] = []
        self._held: AIMessage | None = None
        self.input = calls.advised_input(given, self._request)

    def finish(self, output: Any) -> Any:
        reply = self._calls.reply_in(output)
        advised = self._advisor.after(self._request, reply)
        return self._with_report(advised if reply is output else output)

    def pass_on(self, chunk: Any) -> list[Any]:
        """Return the chunks to yield now. One that closes the stream is held, to carry the report."""
        self._chunks.append(chunk)
        ready, self._held = [self._held] if self._held else [], None
        is_closing = (
            chunk.chunk_position == "last" and not chunk.content
            if isinstance(chunk, AIMessageChunk)
            else isinstance(chunk, AIMessage)
        )
        if is_closing:
            self._held = chunk
        return ready if is_closing else [*ready, chunk]

    def finish_stream(self) -> list[Any]:
        """Return the last chunk, if the stream is one of messages."""
        self.finish(joined(self._chunks))
        if self._chunks and isinstance(self._chunks[-1], AIMessage):
            return [self._with_report(self._held or AIMessageChunk(content="", id=self._chunks[-1].id))]
        return []

    def abandon(self) -> None:
        if self._chunks:
            self._request.incomplete = True
            self.finish(joined(self._chunks))

    def _with_report(self, output: Any) -> Any:
        return with_report(output, self._request.report.to_dict()) if isinstance(output, AIMessage) else output


def with_report(reply: AIMessage, report: dict[str, Any]) -> AIMessage:
    """Return a copy, because a model's cache may hand the same reply to another user."""
    return reply.model_copy(update={"response_metadata": reply.response_metadata | {"vsmemory": report}})


class AdvisedRunnable(Runnable[Any, Any]):
    """Made by `advisor.wrap`. It forwards no unknown attribute, since that would bypass the hooks."""

    def __init__(
        self,
        advisor: Advisor,
        model: Runnable[Any, Any],
        calls: ModelCalls,
        config: RunnableConfig | None = None,
    ) -> None:
        self.advisor = advisor
        self.model = model
        self._calls = calls
        self._config = config

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        config = self._merged(config)
        turn = self._begin(input, config)
        return turn.finish(self.model.invoke(turn.input, config, **kwargs))

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        merged = self._merged(config)
        turn = await in_thread(lambda: self._begin(input, merged))
        output = await self.model.ainvoke(turn.input, merged, **kwargs)
        return await in_thread(lambda: turn.finish(output))

    def stream(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Iterator[Any]:
        config = self._merged(config)
        turn = self._begin(input, config)
        chunks = self.model.stream(turn.input, config, **kwargs)
        try:
            for chunk in chunks:
                yield from turn.pass_on(chunk)
        except GeneratorExit:
            if isinstance(chunks, Generator):
                chunks.close()
            turn.abandon()
            raise
        yield from turn.finish_stream()

    async def astream(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> AsyncIterator[Any]:
        merged = self._merged(config)
        turn = await in_thread(lambda: self._begin(input, merged))
        chunks = self.model.astream(turn.input, merged, **kwargs)
        try:
            async for chunk in chunks:
                for ready in turn.pass_on(chunk):
                    yield ready
        except (GeneratorExit, asyncio.CancelledError):
            saving = spawn(turn.abandon)  # begun first, so that it goes on even if the waits below are cancelled
            if isinstance(chunks, AsyncGenerator):
                await chunks.aclose()
            await asyncio.wrap_future(saving)
            raise
        for ready in await in_thread(turn.finish_stream):
            yield ready

    def bind(self, **kwargs: Any) -> "AdvisedRunnable":
        return self._around(self.model.bind(**kwargs))

    def bind_tools(self, *args: Any, **kwargs: Any) -> "AdvisedRunnable":
        return self._around(cast(Any, self.model).bind_tools(*args, **kwargs))

    def with_structured_output(self, *args: Any, **kwargs: Any) -> "AdvisedRunnable":
        return self._around(cast(Any, self.model).with_structured_output(*args, **kwargs))

    def with_config(self, config: RunnableConfig | None = None, **kwargs: Any) -> "AdvisedRunnable":
        own, new = cast(dict[str, Any], self._config or {}), {**(config or {}), **kwargs}
        configurable = own.get("configurable", {}) | new.get("configurable", {})
        return AdvisedRunnable(
            self.advisor,
            self.model,
            self._calls,
            cast(RunnableConfig, own | new | {"configurable": configurable}),
        )

    def _around(self, model: Runnable[Any, Any]) -> "AdvisedRunnable":
        return AdvisedRunnable(self.advisor, model, self._calls, self._config)

    def _merged(self, config: RunnableConfig | None) -> RunnableConfig:
        given = ensure_config(config)
        if not self._config:
            return given
        # merge_configs would let a bound `configurable` hide the one inherited from the surrounding Runnable.
        layers = (given, self._config, config or {})
        configurable = {key: value for layer in layers for key, value in layer.get("configurable", {}).items()}
        return cast(RunnableConfig, {**merge_configs(self._config, config), "configurable": configurable})

    def _begin(self, given: Any, config: RunnableConfig) -> _Turn:
        return _Turn(self.advisor, self._calls, given, config)
