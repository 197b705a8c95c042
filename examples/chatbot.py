"""A terminal chatbot that remembers. Tell it something, quit with Ctrl-D, start it again and ask."""

import argparse
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from uuid import uuid4

from langchain_core.language_models import BaseChatModel

from vsmemory import ChatRequest, VectorStoreRetrieverMemory, VectorStoreRetrieverMemoryAdvisor, VSMemoryError

CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", help="openai:NAME, ollama:NAME or huggingface:NAME (default: none)")
    parser.add_argument("--user", default="me", help="whose memories to use (default: me)")
    parser.add_argument("--conversation", default=str(uuid4()), help="the one to continue (default: a new one)")
    options = parser.parse_args()

    model = load_model(options.model) if options.model else None
    if model is None:
        print("No chat model is set (see --model). Your words are stored, and you see the memories a model would get.")

    with VectorStoreRetrieverMemory() as memory:
        memory.warm_up()  # the first run downloads the embedding model
        advisor = VectorStoreRetrieverMemoryAdvisor(memory, deadline=30)  # a terminal would rather wait than forget
        for text in user_lines():
            request = advisor.before(ChatRequest(text, options.conversation, options.user))
            show_memories(request)
            advisor.after(request, stream_reply(model, request) if model else "")  # an empty reply isn't stored


def show_memories(request: ChatRequest) -> None:
    for result in request.report.recalled:
        about = result.document.metadata
        show(
            f"  recalled [{about['timestamp'][:10]}, score {result.score:.2f}] {about['type']}: {flat(result.snippet)}"
        )
    for message in request.history or []:
        show(f"  recent {message.role}: {flat(message.content)[:80]}")
    if not request.report.recalled:
        show("  nothing recalled")


def stream_reply(model: BaseChatModel, request: ChatRequest) -> str:
    reply = ""
    show("bot> ", end="")
    try:
        for chunk in model.stream(request.messages):
            show(chunk.text, end="")
            reply += chunk.text
    except Exception as error:  # each provider has errors of its own
        sys.exit(f"The chat model failed: {flat(str(error))}")
    finally:
        print()
    return reply


def load_model(name: str) -> BaseChatModel:
    provider = name.partition(":")[0]
    if provider not in ("openai", "ollama", "huggingface"):
        sys.exit("--model must be openai:NAME, ollama:NAME or huggingface:NAME.")
    try:
        from langchain.chat_models import init_chat_model

        return init_chat_model(name)
    except ImportError:
        sys.exit(f"This model needs an extra. Run: pip install -e '.[{provider}]'")
    except Exception as error:  # such as a missing key
        sys.exit(f"The chat model can't be loaded: {flat(str(error))}")


def user_lines() -> Iterator[str]:
    sys.stdin.reconfigure(errors="replace")  # type: ignore[union-attr]
    with suppress(EOFError):
        while True:
            text = input("you> ").strip()
            if not sys.stdin.isatty():
                show(text)
            if text:
                yield text
    print()


def show(text: str, end: str = "\n") -> None:
    """Print text without the characters that a terminal would obey."""
    print(CONTROLS.sub("\ufffd", text), end=end, flush=True)


def flat(text: str) -> str:
    return CONTROLS.sub("\ufffd", " ".join(text.split()))


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        print()
    except VSMemoryError as error:
        sys.exit(str(error))
