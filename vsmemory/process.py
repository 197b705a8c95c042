"""Survive a fork, and exit cleanly."""

import atexit
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

T = TypeVar("T")

native_calls: list[None] = []  # one entry for each under way
_exiting = threading.Event()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=native_calls.clear)


@contextmanager
def native_call() -> Iterator[None]:
    """Make the exit wait for one call into C++, which aborts the process if it returns to a finalised interpreter."""
    native_calls.append(None)
    try:
        if _exiting.is_set():
            raise SystemExit  # ends a thread quietly
        yield
    finally:
        native_calls.pop()


@atexit.register  # on import, so that it runs after the application's own handlers
def _await_native_calls() -> None:
    _exiting.set()
    while native_calls:
        time.sleep(0.005)


def fork_safe_lock() -> threading.Lock:
    """Return a module's lock that a fork waits for, so that no child inherits work that is half done."""
    lock = threading.Lock()
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)
    return lock


class PerProcess(Generic[T]):
    """Makes a value on first use, and again in a forked child, where the parent's threads and sockets are no use."""

    def __init__(self, make: Callable[[], T]) -> None:
        self._make = make
        self._values: dict[int, T] = {}  # a child keeps its parent's: closing it could break the parent
        self._locks: dict[int, threading.Lock] = {}

    def __call__(self) -> T:
        if (process := os.getpid()) not in self._values:
            with self._locks.setdefault(process, threading.Lock()):
                if process not in self._values:
                    self._values[process] = self._make()
        return self._values[process]

    def peek(self) -> T | None:
        return self._values.get(os.getpid())
