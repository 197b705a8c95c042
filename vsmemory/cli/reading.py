"""Commands that look inside a memory."""

from dataclasses import asdict
from datetime import tzinfo
from typing import TYPE_CHECKING, Annotated, Any, Literal

from rich.text import Text
from typer import Argument, Option

from vsmemory.cli.options import Conversation, Json, Store, User, with_store
from vsmemory.cli.terminal import count, line, local_time, printable, say, say_json, say_table, tell
from vsmemory.errors import InvalidInputError, SettingsError, UnavailableError

if TYPE_CHECKING:
    from langchain_core.messages import BaseMessage

    from vsmemory import SearchResult, VectorStoreRetrieverMemory

_PREVIEW_CHARACTERS = 60


@with_store
def search(
    store: Store,
    query: Annotated[str, Argument(help="What to look for.")],
    user: User = None,
    conversation: Conversation = None,
    mode: Annotated[Literal["hybrid", "keyword", "semantic"], Option(help="By words, meaning or both.")] = "hybrid",
    top_k: Annotated[int | None, Option("--top-k", "-k", min=1, help="The most results to show.")] = None,
    threshold: Annotated[float | None, Option(min=0, max=1, help="The least similarity to show.")] = None,
    since: Annotated[str | None, Option(help="Only from this ISO 8601 date or time on.")] = None,
    until: Annotated[str | None, Option(help="Only before this date or time.")] = None,
    tag: Annotated[list[str] | None, Option(help="Only messages with this tag. May be repeated.")] = None,
    explain: Annotated[bool, Option("--explain", help="Show what makes up each score.")] = False,
    as_json: Json = False,
) -> None:
    """Find the messages of a user or a conversation that relate to a query."""
    with store.open() as memory:
        if user is None and conversation is None:
            raise InvalidInputError("Give --user, --conversation or both. `vsmemory list` shows who is stored.")
        results = memory.search(
            query,
            user_id=user,
            conversation_id=conversation,
            mode=mode,
            top_k=top_k,
            similarity_threshold=threshold,
            since=since,
            until=until,
            tags=tag,
            explain=explain,
        )
    if as_json:
        say_json([_result_fields(result) for result in results])
    elif not results:
        say("No related memories found")
        tell(f"Mode: {mode}")
    else:
        say(line(f"{count(len(results), 'result')} in {mode} mode", "bold"))
        for result in results:
            _say_result(result, memory.settings.time_zone)


@with_store
def list_(store: Store, user: User = None, conversation: Conversation = None, as_json: Json = False) -> None:
    """List who is stored, a user's conversations, or a conversation's messages."""
    rows: list[dict[str, Any]]
    with store.open() as memory:
        zone = memory.settings.time_zone
        if conversation is not None:
            rows, headings = _messages(memory, conversation, user), ["Message", "Time", "Role", "Text"]
            cells = [
                [row["id"], local_time(row["timestamp"], zone), row["role"], row["content"][:_PREVIEW_CHARACTERS]]
                for row in rows
            ]
        elif user is not None:
            rows = [asdict(one) for one in memory.conversations(user)]
            headings = ["Conversation", "Messages", "Last active", "Title"]
            cells = [
                [row["conversation_id"], row["message_count"], local_time(row["updated_at"], zone), row["title"]]
                for row in rows
            ]
        else:
            owners = sorted(memory.owners(), key=lambda one: (not one.user_id, one.user_id or one.conversation_id))
            rows = [{"user_id": one.user_id, "conversation_id": one.conversation_id} for one in owners]
            headings = ["Kind", "Id"]
            cells = [["user", one.user_id] if one.user_id else ["conversation", one.conversation_id] for one in owners]
    if as_json:
        say_json(rows)
    elif rows:
        say_table(headings, cells)
    else:
        say("Nothing is stored here.")


@with_store
def show(
    store: Store,
    conversation: Annotated[str, Option("--conversation", "-c", help="The conversation's id.")],
    user: User = None,
    message: Annotated[str | None, Option(help="Only this message and its neighbours.")] = None,
    as_json: Json = False,
) -> None:
    """Print a conversation."""
    with store.open() as memory:
        rows = _messages(memory, conversation, user, message)
    if as_json:
        say_json(rows)
        return
    for row in rows:
        details = (local_time(row["timestamp"], memory.settings.time_zone), row["name"], row["id"], *row["tags"])
        say(line(row["role"], "bold cyan") + line("".join(f" · {part}" for part in details if part), "not bold dim"))
        say(Text("".join(f"  {text}\n" for text in printable(row["content"]).split("\n"))))


@with_store
def status(store: Store, as_json: Json = False) -> None:
    """Show what the store holds and what work is pending."""
    with store.open() as memory:
        state = memory.status()
    figures = {"namespace": memory.namespace} | asdict(state)
    if as_json:
        say_json(figures)
    else:
        for name, value in figures.items():
            if value is not None and name not in ("breaker", "error"):  # a breaker belongs to its process
                say(f"{name.replace('_', ' ').capitalize():18}{value}")
    if state.error:
        raise UnavailableError(state.error)


@with_store
def ui(
    store: Store,
    user: User = None,
    conversation: Conversation = None,
    port: Annotated[int, Option(min=0, max=65535, help="The port on this machine; 0 picks a free one.")] = 0,
) -> None:
    """Serve the search page, on this machine only."""
    with store.open() as memory:
        try:
            from vsmemory.web import serve

            serve(memory, port=port, user_id=user, conversation_id=conversation)
        except ModuleNotFoundError as error:
            raise SettingsError(f"The search page needs {error.name}. Install vsmemory with its `ui` extra.") from None


def _result_fields(result: "SearchResult") -> dict[str, Any]:
    document = result.document
    fields = {"id": document.id, "content": document.page_content, "score": result.score, "metadata": document.metadata}
    details = ("similarity", "level", "snippet", "highlighted_terms", "node_id", "signals")
    return fields | {name: value for name in details if (value := getattr(result, name)) is not None}


def _say_result(result: "SearchResult", zone: tzinfo) -> None:
    metadata = result.document.metadata
    details = (
        metadata["type"],
        local_time(metadata["timestamp"], zone),
        metadata["conversationId"],
        result.document.id,
    )
    snippet = line(result.snippet)
    for start, stop in result.highlights:
        snippet.stylize("bold yellow", start, stop)
    say()
    say(Text.assemble(line(f"{result.score:.2f}", "bold cyan"), line("".join(f" · {part}" for part in details), "dim")))
    say(Text("  ") + snippet)
    if result.signals is not None:
        signals = sorted(result.signals.items(), key=lambda signal: -abs(signal[1]))
        parts = ", ".join(f"{name} {value:+.2f}" for name, value in signals if round(value, 2))
        say(line(f"  similarity {result.similarity:.2f}; score from {parts or 'no signal'}", "dim"))


def _messages(
    memory: "VectorStoreRetrieverMemory", conversation: str, user: str | None, around: str | None = None
) -> list[dict[str, Any]]:
    found = memory.around(conversation, around, user_id=user) if around else memory.get(conversation, user_id=user)
    if not found:
        hint = "If it belongs to a user, add --user." if user is None else "`vsmemory list --user` shows the ids."
        raise InvalidInputError(f"There is no such {'message' if around else 'conversation'}. {hint}")
    return [_message_fields(message) for message in found]


def _message_fields(message: "BaseMessage") -> dict[str, Any]:
    role = "user" if message.type == "human" else "assistant"
    fields = {"id": message.id, "role": role, "name": message.name, "content": message.content}
    return fields | {"tags": [], "metadata": {}} | message.additional_kwargs
