"""Work that goes on between calls, and a breaker that recovers by it."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress

from vsmemory.errors import SettingsError, describe

logger = logging.getLogger(__name__)

_LINGER = 0.01  # seconds: whoever woke the background gets to return first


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
