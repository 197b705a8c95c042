"""Print text, tables and progress. Whatever is printed stays text: no markup, and no escape code."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, tzinfo
from typing import Any

import typer
from rich.console import Console
from rich.progress import Progress
from rich.table import Column, Table
from rich.text import Text

# Control characters but for tab and newline, direction overrides, and surrogates.
_UNPRINTABLE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Replace what a terminal would obey, keeping every position."""
    return _UNPRINTABLE.sub("\ufffd", text.replace("\r\n", " \n"))


def line(text: str, style: str = "") -> Text:
    return Text(re.sub("[\n\t]", " ", printable(text)), style)


def say(text: Text | str = "") -> None:
    """Print a result."""
    Console(soft_wrap=True).print(line(text) if isinstance(text, str) else text)


def tell(text: str) -> None:
    """Print a remark or an error, which a pipe shouldn't get."""
    Console(soft_wrap=True, stderr=True).print(line(text))


def say_json(value: Any) -> None:
    text = json.dumps(value, ensure_ascii=False, indent=2, default=datetime.isoformat)
    typer.echo(_UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", text).encode())


def say_table(headings: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    table = Table(*(Column(heading, overflow="fold") for heading in headings), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(line("" if cell is None else str(cell)) for cell in row))
    console = Console()
    (console if console.is_terminal else Console(width=10_000)).print(table)  # a pipe gets each row on one line


def confirm(question: str, yes: bool) -> None:
    if not yes:
        typer.confirm(line(question).plain, abort=True, err=True)


@contextmanager
def progress_bar(label: str, *, shown: bool = True) -> Iterator[Callable[[int, int], None]]:
    console = Console(stderr=True)
    with Progress(
        console=console, transient=True, redirect_stdout=False, disable=not (shown and console.is_terminal)
    ) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def count(number: int, noun: str = "message") -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def local_time(moment: datetime | str, zone: tzinfo) -> str:
    moment = datetime.fromisoformat(moment) if isinstance(moment, str) else moment
    return f"{moment.astimezone(zone):%Y-%m-%d %H:%M}"
