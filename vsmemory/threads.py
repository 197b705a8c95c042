"""Threads that never hold up the exit of a process, as those of `concurrent.futures` would."""

import contextvars
import os
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


_MOST_IDLE = 64

_Inbox = queue.SimpleQueue[tuple[Future[Any], Callable[[], Any]]]
_idle: list[_Inbox] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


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
        if len(_idle) >= _MOST_IDLE:
            return
        _idle.append(inbox)
