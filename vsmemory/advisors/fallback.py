"""Keep the chat going when something that an advisor needs is slow or broken."""

import logging
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import Any, Generic, TypeVar

from vsmemory.advisors.base import Advisor
from vsmemory.advisors.request import ChatRequest, Report
from vsmemory.advisors.settings import AdvisorSettings
from vsmemory.background import Breaker
from vsmemory.errors import InvalidInputError, ModelReplacedError, SettingsError, UnavailableError, describe
from vsmemory.threads import spawn

logger = logging.getLogger(__name__)

T = TypeVar("T")
S = TypeVar("S", bound=AdvisorSettings)
OnTurn = Callable[[Report], object]

START_UP_SECONDS = 10


def wait_until(deadline: float, future: Future[Any]) -> bool:
    """Return whether a future is done by a moment of `time.monotonic`."""
    with suppress(TimeoutError):
        future.exception(max(deadline - time.monotonic(), 0))
    return future.done()


def attempt(work: Callable[[], T], deadline: float, breaker: Breaker, late: Exception) -> T:
    breaker.check()
    return outcome(spawn(work), deadline, breaker, late)


def outcome(future: Future[T], deadline: float, breaker: Breaker, late: Exception) -> T:
    """Return a result by a deadline, or raise `late`. Either that or an outage trips the breaker."""
    if not wait_until(deadline, future):
        breaker.trip(late)
        raise late
    if isinstance(error := future.exception(), UnavailableError):
        breaker.trip(error)
    return future.result()


class FallingBackAdvisor(Advisor, Generic[S]):
    def __init__(self, settings: S, on_turn: OnTurn | None) -> None:
        self.settings = settings
        self.order = settings.order
        self._on_turn = on_turn

    @contextmanager
    def _falling_back(self, request: ChatRequest, consequence: str) -> Iterator[None]:
        """Report a failure and go on, unless it is the caller's mistake or wrong settings."""
        try:
            yield
        except Exception as error:
            if isinstance(error, InvalidInputError | SettingsError) and not isinstance(error, ModelReplacedError):
                raise
            self._degrade(request, consequence, error)

    def _degrade(self, request: ChatRequest, consequence: str, error: Exception) -> None:
        if self.settings.strict:
            raise error
        request.report.cause = request.report.cause or describe(error)
        logger.log(logging.ERROR if request.report.lost else logging.WARNING, "%s %s", consequence, describe(error))

    def _finish(self, request: ChatRequest) -> None:
        request.finished = True
        try:
            if self._on_turn:
                self._on_turn(request.report)
        except Exception as error:
            logger.error("The on_turn callback failed. %s", describe(error))
