"""Threads that never hold up the exit of a process, as those of `concurrent.futures` would."""

import atexit
import contextvars
import logging
import os
import queue
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import Any, Generic, TypeVar

from vsmemory.errors import SettingsError, describe

logger = logging.getLogger(__name__)

T = TypeVar("T")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

_LINGER = 0.01  # seconds: whoever woke the background gets to return first

_Inbox = queue.SimpleQueue[tuple[Future[Any], Callable[[], Any]]]
_idle: list[_Inbox] = []
native_calls: list[None] = []  # one entry for each under way
_exiting = threading.Event()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)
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


def spawn(work: Callable[[], T]) -> Future[T]:
    """Start work at once on a reused daemon thread, so that the caller can stop waiting for it."""
    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = _Inbox()
        threading.Thread(target=_serve, args=(inbox,), name="vsmemory-worker", daemon=True).start()
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()  # from here on, it can't be cancelled under the worker
    context = contextvars.copy_context()
    inbox.put((future, lambda: context.run(work)))
    return future


def _serve(inbox: _Inbox) -> None:
    while True:
        future, work = inbox.get()
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)
        del future, work
        _idle.append(inbox)


class Background:
    """Repeats a step while it finds work, then sleeps until it is woken or `interval` has passed.

    After a failure it pauses a little longer each time.
    """

    def __init__(self, name: str, step: Callable[[], bool], interval: float | None, longest_pause: float) -> None:
        self._step = step
        self._interval = interval
        self._longest_pause = longest_pause
        self._woken = threading.Event()
        self._stopped = threading.Event()
        self._starting = threading.Lock()
        self._thread = threading.Thread(target=self._run, name=f"vsmemory-{name}", daemon=True)

    def wake(self) -> None:
        self._woken.set()
        if self._starting.acquire(blocking=False):  # never released: only the first call starts the thread
            self._thread.start()

    def stop(self, timeout: float) -> None:
        self._stopped.set()
        self._woken.set()
        if self._thread.is_alive():
            self._thread.join(timeout)

    def _run(self) -> None:
        failures = 0
        while not self._stopped.is_set():
            self._woken.clear()
            try:
                if not self._step():
                    self._woken.wait(self._interval)
                    self._stopped.wait(_LINGER)
                failures = 0
            except Exception as error:
                if not failures and not self._stopped.is_set():
                    logger.warning("%s failed and will try again. %s", self._thread.name, describe(error))
                failures += 1
                self._stopped.wait(min(failures / 4, self._longest_pause))


class Breaker:
    """Once tripped, fails calls at once until a probe in the background succeeds. No caller waits for the probe."""

    def __init__(self, name: str, probe: Callable[[], object]) -> None:
        self.cause: Exception | None = None
        self._probe = probe
        self._prober = Background(f"{name}-probe", self._try_to_close, interval=None, longest_pause=1)

    def check(self) -> None:
        if cause := self.cause:
            raise type(cause)(*cause.args)

    def trip(self, cause: Exception) -> None:
        self.cause = type(cause)(*cause.args)  # without the traceback, which holds on to a turn
        self._prober.wake()

    def stop(self) -> None:
        self._prober.stop(timeout=0)

    def _try_to_close(self) -> bool:
        if self.cause:
            with suppress(SettingsError):  # callers must see that one for themselves
                self._probe()
            self.cause = None
        return False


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
