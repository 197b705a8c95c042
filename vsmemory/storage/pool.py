"""Connections that give up on a silent server, and a pool of them.

psycopg_pool connects in the background, where a wrong password and a stopped server both look like a long
wait. This pool connects in the caller's thread, so a failure is immediate and has its cause.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import psycopg
from psycopg.abc import PQGen
from psycopg.pq import TransactionStatus

from vsmemory.errors import UnavailableError

T = TypeVar("T")

LONG_WORK = 3600.0  # seconds for a statement whose work grows with the store


class SilenceError(UnavailableError):
    """The time ran out, so there is none left for a retry."""


class Connection(psycopg.Connection[tuple[Any, ...]]):
    patience: float | None = None

    def wait(self, gen: PQGen[T], interval: float = 0.1, timeout: float | None = None) -> T:
        try:
            return super().wait(gen, interval, timeout or self.patience)
        except psycopg.errors._WaitTimeout:
            self.close()
            raise SilenceError(f"The database didn't answer within {self.patience:g} s.") from None


class Pool:
    def __init__(self, connect: Callable[[], Connection], size: int, timeout: float) -> None:
        self._connect = connect
        self._timeout = timeout
        self._places = threading.BoundedSemaphore(size)
        self._idle: list[Connection] = []
        self._closed = False

    @contextmanager
    def connection(self) -> Iterator[Connection]:
        if not self._places.acquire(timeout=self._timeout):
            raise SilenceError(f"No database connection came free within {self._timeout:g} s; see pool_size.")
        try:
            connection = self._take()
            try:
                yield connection
            finally:
                self._give_back(connection)
        finally:
            self._places.release()

    def close(self) -> None:
        self._closed = True
        self._drop_idle()

    def _take(self) -> Connection:
        with suppress(IndexError):
            return self._idle.pop()
        return self._connect()

    def _give_back(self, connection: Connection) -> None:
        if connection.pgconn.transaction_status == TransactionStatus.IDLE and not self._closed:
            self._idle.append(connection)
        else:
            connection.close()
            self._drop_idle()  # what broke one has most likely broken them all

    def _drop_idle(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().close()
