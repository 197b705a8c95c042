"""What the speed benchmarks share: a server, real chat text, a clock and a table."""

import argparse
import tempfile
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import quantiles
from typing import Any

import psycopg
from psycopg.conninfo import make_conninfo

from benchmarks.datasets import History, locomo


@dataclass(frozen=True)
class Workload:
    users: list[History]  # the two LoCoMo histories nearest to 600 messages
    questions: list[str]  # all different, about those and the other histories
    exchanges: list[tuple[str, str]]  # from the other histories


def parser(description: str | None) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("data", type=Path, help="the folder that holds locomo/locomo10.json")
    arguments.add_argument("--database-url", help="a server where this role may create databases; default: embedded")
    return arguments


def read_workload(data: Path) -> Workload:
    histories = sorted(locomo(data), key=lambda history: abs(len(history.messages) - 600))
    questions = dict.fromkeys(question.text for history in histories for question in history.questions)
    lines = list(dict.fromkeys(message["content"] for history in histories[2:] for message in history.messages))
    return Workload(histories[:2], list(questions), list(zip(lines[::2], lines[1::2], strict=False)))


@contextmanager
def server(url: str | None) -> Iterator[str]:
    from vsmemory import VectorStoreRetrieverMemory

    with ExitStack() as stack:
        if url is None:
            host = VectorStoreRetrieverMemory(data_dir=stack.enter_context(tempfile.TemporaryDirectory()))
            url = make_conninfo(**stack.enter_context(host).runtime().database.address())
        yield url


@contextmanager
def empty_database(url: str) -> Iterator[str]:
    name = f"benchmark_{uuid.uuid4().hex}"
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
        try:
            yield make_conninfo(url, dbname=name)
        finally:
            connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


def timed(work: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    """Return milliseconds, and the result."""
    start = time.perf_counter()
    result = work(*arguments)
    return (time.perf_counter() - start) * 1000, result


def percentiles(times: Iterable[float]) -> tuple[float, float]:
    """Return p50 and p95."""
    cuts = quantiles(times, n=20, method="inclusive")
    return cuts[9], cuts[18]


def time_each(work: Callable[[Any], Any], inputs: Iterable[Any]) -> tuple[float, float]:
    return percentiles([timed(work, one)[0] for one in inputs])


def print_row(*cells: object) -> None:
    shown = (
        f"{cell:.3g}" if isinstance(cell, float) and cell < 100 else f"{cell:,.0f}" if isinstance(cell, float) else cell
        for cell in cells
    )
    print("| " + " | ".join(map(str, shown)) + " |", flush=True)


def print_header(*cells: str) -> None:
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))
