"""The list of commands, and how a run ends."""

import sys
from collections.abc import Sequence

import typer

from vsmemory.cli import deleting, moving, reading, upkeep
from vsmemory.cli.terminal import tell
from vsmemory.errors import VSMemoryError

_INTERRUPTED = 130
_COMMANDS = {
    "Look inside": {
        "search": reading.search,
        "list": reading.list_,
        "show": reading.show,
        "status": reading.status,
        "ui": reading.ui,
    },
    "Move": {"import": moving.import_, "export": moving.export},
    "Delete": {"clear": deleting.clear, "forget": deleting.forget, "prune": deleting.prune},
    "Set up and maintain": {
        "prepare": upkeep.prepare,
        "migrate": upkeep.migrate,
        "reindex": upkeep.reindex,
        "distribute": upkeep.distribute,
    },
}

app = typer.Typer(
    help="Search, move and manage the long-term memory of an LLM chat.",
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for panel, commands in _COMMANDS.items():
    for name, command in commands.items():
        app.command(name, rich_help_panel=panel)(command)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    try:
        given = sys.argv[1:] if arguments is None else arguments
        status = app(given or ["--help"], "vsmemory", standalone_mode=False) or 0
    except (VSMemoryError, OSError) as error:
        tell(f"Error: {error}")
        return 1
    except typer.Abort:
        tell("Nothing was deleted. To go on without the question, add --yes.")
        return 1
    except typer.TyperException as error:
        tell(f"Error: {error.format_message()} (see --help)")
        return error.exit_code
    if status == _INTERRUPTED:
        tell("Interrupted. Run the same command again to go on.")
    return status
