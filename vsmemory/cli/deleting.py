"""Commands that delete. Each asks first."""

from typing import Annotated

from typer import BadParameter, Option

from vsmemory.cli.options import Conversation, Store, User, Yes, with_store
from vsmemory.cli.terminal import confirm, count, say
from vsmemory.errors import SettingsError


@with_store
def clear(
    store: Store,
    conversation: Conversation = None,
    user: User = None,
    message: Annotated[list[str] | None, Option(help="Only this message. May be repeated.")] = None,
    everything: Annotated[bool, Option("--all", help="Empty the whole namespace instead.")] = False,
    yes: Yes = False,
) -> None:
    """Delete a conversation, some of its messages, or a whole namespace."""
    if everything and (conversation, user, message) != (None, None, None):
        raise BadParameter("--all empties the namespace, so it takes no --user, --conversation or --message")
    if not everything and conversation is None:
        raise BadParameter("give --conversation or --all; `vsmemory forget` deletes a user")
    with store.open() as memory:
        which = f"conversation {conversation!r}" + ("" if user is None else f" of user {user!r}")
        if conversation is None:
            confirm(f"Delete every message in namespace {memory.namespace!r}?", yes)
            deleted = memory.empty_namespace()
        elif message:
            confirm(f"Delete {count(len(message))} from {which}?", yes)
            deleted = memory.delete(conversation, message, user_id=user)
        else:
            confirm(f"Delete {which}?", yes)
            deleted = memory.clear(conversation, user_id=user)
    _say_deleted(deleted)


@with_store
def forget(store: Store, user: Annotated[str, Option("--user", "-u", help="The user's id.")], yes: Yes = False) -> None:
    """Delete everything that a user has in the namespace."""
    with store.open() as memory:
        confirm(f"Delete everything of user {user!r} in namespace {memory.namespace!r}?", yes)
        _say_deleted(memory.forget(user))


@with_store
def prune(
    store: Store,
    retention_days: Annotated[float | None, Option(help="Delete messages older than this.")] = None,
    max_messages_per_user: Annotated[int | None, Option(help="Keep only each user's newest messages.")] = None,
    yes: Yes = False,
) -> None:
    """Delete the namespace's messages that are too old or too many."""
    with store.open(retention_days=retention_days, max_messages_per_user=max_messages_per_user) as memory:
        days, most = memory.settings.retention_days, memory.settings.max_messages_per_user
        rules = filter(None, [days and f"older than {days:g} days", most and f"beyond each user's newest {most:,}"])
        if not (rule := " or ".join(map(str, rules))):
            raise SettingsError("No limit is set. Give --retention-days or --max-messages-per-user.")
        confirm(f"Delete the messages of namespace {memory.namespace!r} that are {rule}?", yes)
        _say_deleted(memory.prune())


def _say_deleted(number: int) -> None:
    say(f"Deleted {count(number)}.")
