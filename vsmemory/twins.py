"""Async twins of synchronous methods, so that logic is written once and no event loop owns a connection."""

import asyncio
from collections.abc import Callable, Coroutine
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from vsmemory.threads import spawn

P = ParamSpec("P")
S = TypeVar("S")
T = TypeVar("T")


async def in_thread(work: Callable[[], T]) -> T:
    return await asyncio.wrap_future(spawn(work))


def twin(method: Callable[Concatenate[S, P], T]) -> Callable[Concatenate[S, P], Coroutine[Any, Any, T]]:
    """Return a coroutine method that runs `method`, or a subclass's override of it, in a thread."""

    @wraps(method)
    async def run(self: S, /, *args: P.args, **kwargs: P.kwargs) -> T:
        bound: Callable[P, T] = getattr(self, method.__name__)
        return await in_thread(lambda: bound(*args, **kwargs))

    return run
