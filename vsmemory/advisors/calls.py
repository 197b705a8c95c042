"""How a request and a reply are found in what a wrapped model, or a wrapped chain, takes and gives."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from langchain_core.documents import Document
from langchain_core.prompt_values import PromptValue

from vsmemory.advisors.prompt import alternating, without_repeats
from vsmemory.advisors.request import ChatRequest
from vsmemory.errors import InvalidInputError
from vsmemory.messages import Messages
from vsmemory.text.quoting import Block, Item, quoting

_ANSWER_KEYS = ("answer", "output", "result", "text")


class ModelCalls:
    def messages_in(self, given: Any) -> Messages:
        if isinstance(given, Mapping) and "content" not in given:
            raise InvalidInputError(
                "To wrap a chain that takes a dict, name the user's text: wrap(chain, input_key=...)."
            )
        messages: Messages = given.to_messages() if isinstance(given, PromptValue) else given
        return messages

    def advised_input(self, given: Any, request: ChatRequest) -> Any:
        return request.messages

    def reply_in(self, output: Any) -> Any:
        return output


@dataclass(frozen=True)
class ChainCalls(ModelCalls):
    input_key: str
    memory_key: str
    history_key: str | None
    output_key: str | None

    def messages_in(self, given: Any) -> Messages:
        if not isinstance(given, Mapping) or self.input_key not in given:
            raise InvalidInputError(f"The wrapped chain takes a dict with the key {self.input_key!r}.")
        return super().messages_in(given[self.input_key])

    def advised_input(self, given: Any, request: ChatRequest) -> Any:
        history = request.history or []
        blocks = without_repeats(
            request.blocks.values(), [request.user_text, *(message.content for message in history)]
        )
        if history and not self.history_key:
            lines = [Item(f"{message.role}: ", message.content) for message in history]
            blocks.append(Block(quoting("recent", "The last messages of this conversation."), lines))
        added: dict[str, Any] = {self.history_key: alternating(history)} if self.history_key else {}
        return {**given, **added, self.memory_key: "\n\n".join(block.render() for block in blocks)}

    def reply_in(self, output: Any) -> Any:
        """A chain may pass its inputs and documents along with the answer. They aren't the reply."""
        if not isinstance(output, Mapping):
            return output
        if self.output_key:
            return output.get(self.output_key)
        passed_on = (self.input_key, self.memory_key, self.history_key, "context")
        own = {key: value for key, value in output.items() if key not in passed_on and not _is_documents(value)}
        if len(own) == len(output):
            return output
        return next((own[key] for key in (*_ANSWER_KEYS, *reversed(own)) if key in own), None)


def _is_documents(value: object) -> bool:
    return any(isinstance(item, Document) for item in (value if isinstance(value, list | tuple) else [value]))
