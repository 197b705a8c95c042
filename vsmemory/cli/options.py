"""The options that commands share, and the memory that they name."""

import functools
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import vsmemory

if TYPE_CHECKING:
    from vsmemory import VectorStoreRetrieverMemory

Command = Callable[..., None]

User = Annotated[str | None, Option("--user", "-u", help="The user's id.")]
Conversation = Annotated[str | None, Option("--conversation", "-c", help="The conversation's id.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Yes = Annotated[bool, Option("--yes", "-y", help="Delete without asking.")]


def setting(help: str) -> Any:
    return Option(help=help, rich_help_panel="Store (each is also a VSMEMORY_* variable)")


Model = Annotated[str | None, setting("The embedding model's name or folder.")]


@dataclass(frozen=True)
class Store:
    """Each field is an option, named as the setting that it overrides."""

    database_url: Annotated[str | None, setting("A PostgreSQL URL. Without one, the data folder is used.")] = None
    data_dir: Annotated[Path | None, setting("The data folder, by default .vsmemory.")] = None
    schema_name: Annotated[str | None, setting("The schema that holds the tables.")] = None
    namespace: Annotated[str | None, setting("The tenant or bot.")] = None
    embedding_model: Model = None

    @contextmanager
    def open(self, *, create: bool = False, **overrides: Any) -> Iterator["VectorStoreRetrieverMemory"]:
        given: dict[str, Any] = {"background_indexing": False} | vars(self) | overrides
        with vsmemory.VectorStoreRetrieverMemory(**{k: v for k, v in given.items() if v is not None}) as memory:
            settings = memory.settings
            if not (create or settings.database_url or (settings.data_dir / "postgres").exists()):
                raise vsmemory.SettingsError(
                    f"There is no store in {settings.data_dir}. Name one with --data-dir or --database-url, or "
                    "start one with `vsmemory import FILE`."
                )
            yield memory


def with_store(command: Command) -> Command:
    """Give a command the fields of `Store` as options, in place of its first parameter."""
    own = list(inspect.signature(command).parameters.values())[1:]
    shared = inspect.signature(Store).parameters

    @functools.wraps(command)
    def run(**options: Any) -> None:
        command(Store(**{name: options.pop(name) for name in shared}), **options)

    parameters = [*own, *shared.values()]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
