"""Start a memory's runtime on first use, and refuse use after closing."""

from typing import TYPE_CHECKING

from vsmemory.errors import InvalidInputError
from vsmemory.process import PerProcess
from vsmemory.settings import Settings

if TYPE_CHECKING:
    from langchain_core.documents import BaseDocumentCompressor
    from langchain_core.embeddings import Embeddings

    from vsmemory.memory.runtime import Runtime


class Handle:
    def __init__(
        self, settings: Settings, embeddings: "Embeddings | None", reranker: "BaseDocumentCompressor | None"
    ) -> None:
        def make() -> "Runtime":
            from vsmemory.memory.runtime import Runtime

            return Runtime(settings, embeddings, reranker)

        self._runtime = PerProcess(make)
        self._closed = False

    def __call__(self) -> "Runtime":
        if self._closed:
            raise InvalidInputError("This memory is closed. Make a new one.")
        return self._runtime()

    def close(self) -> None:
        self._closed = True
        if runtime := self._runtime.peek():
            runtime.close()
