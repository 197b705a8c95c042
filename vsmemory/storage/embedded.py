"""A PostgreSQL server for one data folder, shared by the processes that use it.

Three file locks coordinate them, and the kernel frees all three when a holder is killed: `control` is held
while starting or stopping, `clients` is shared by every user, and `running` is held by the server itself.
"""

import fcntl
import logging
import os
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import psutil

from vsmemory.errors import SettingsError, UnavailableError, VSMemoryError
from vsmemory.storage.folder import create_data_folder

logger = logging.getLogger(__name__)

_PATIENCE = 60
_NOBODY = 65534
# PostgreSQL refuses to run as root. This runs it as nobody, still able to enter root's private folders.
_AS_NOBODY = (
    f"setpriv --reuid={_NOBODY} --regid={_NOBODY} --clear-groups --securebits=+no_setuid_fixup "
    "--inh-caps=+dac_override --ambient-caps=+dac_override"
)
_INITDB = "-U vsmemory -A trust -E UTF8 --locale=C --locale-provider=builtin --builtin-locale=C.UTF-8"
# No TCP port, and no statement's values in the log.
_OPTIONS = ["listen_addresses=", "log_error_verbosity=terse", "log_min_error_statement=panic", "jit=off"]
_ENVIRONMENT = {"LC_ALL": "C", "PATH": os.defpath}


class EmbeddedServer:
    def __init__(self, data_dir: Path, binaries: Path) -> None:
        self._data_dir = data_dir
        self._binaries = binaries
        self._home = data_dir / "postgres"
        self._data = self._home / "data"
        self._membership: IO[bytes] | None = None
        self._has_left = False

    def join(self) -> dict[str, str]:
        """Start the server unless it runs, and return what to connect with."""
        try:
            create_data_folder(self._data_dir)
            self._home.mkdir(mode=0o700, exist_ok=True)
            with self._control():
                if self._has_left:
                    raise UnavailableError("This memory is closed.")
                if self._membership is None:
                    self._membership = self._open_lock("clients")
                    fcntl.flock(self._membership, fcntl.LOCK_SH)
                    logger.info("Using the embedded database in %s", self._data_dir)
                return {
                    "host": self._ensure_running(),
                    "port": "5432",
                    "user": "vsmemory",
                    "dbname": "postgres",
                }
        except OSError as error:
            raise self._cannot_run(str(error)) from None

    def leave(self) -> None:
        """Stop the server if nobody else uses it."""
        was_member, self._has_left = not self._has_left, True
        if self._membership is None or not was_member:
            return
        with suppress(FileNotFoundError), self._control(), self._membership:
            fcntl.flock(self._membership, fcntl.LOCK_UN)  # closing is not enough if a fork inherited the file
            if self._is_held("clients") or not self._is_held("running") or not (lines := self._pid_file()):
                return
            with suppress(ProcessLookupError):
                os.kill(int(lines[0]), signal.SIGINT)
            for _ in _polls():
                if not self._is_held("running"):
                    break
            self._remove_socket(lines)

    def _ensure_running(self) -> str:
        launched = None
        for _ in _polls():
            if not self._is_held("running"):
                if launched:
                    log = (self._home / "server.log").read_text(errors="replace").splitlines()
                    raise self._cannot_run(" ".join(log[-3:]), was_killed=launched.wait() < 0)
                launched = self._launch()
            elif len(lines := self._pid_file()) > 7 and not _is_alive(int(lines[0])):
                self._kill_orphans()
            elif len(lines) > 7 and lines[7].strip() == "ready":
                return lines[4]
        raise UnavailableError(f"The embedded database didn't start in {_PATIENCE} s; see {self._home}/server.log.")

    def _kill_orphans(self) -> None:
        """End the backends that outlived a killed server. One that waits for a dead sibling's lock never would."""
        for process in psutil.process_iter(["name", "cwd"]):
            if process.info == {"name": "postgres", "cwd": str(self._data)}:
                with suppress(psutil.Error):
                    process.kill()

    def _launch(self) -> subprocess.Popen[bytes]:
        if not self._data.exists():
            self._initialize()
        self._remove_socket(self._pid_file())
        (self._data / "postmaster.pid").unlink(missing_ok=True)  # its process id may be in use again
        # Only this user can enter the folder, and its path is short enough for a socket.
        socket_dir = tempfile.mkdtemp(prefix="vsmemory-", dir="/tmp")
        options = [f"--{option}" for option in _OPTIONS]
        command = self._command("postgres", "-D", str(self._data), "-k", socket_dir, *options)
        with self._open_lock("running") as running, (self._home / "server.log").open("wb") as log:
            fcntl.flock(running, fcntl.LOCK_EX)
            server = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd="/",
                env=_ENVIRONMENT,
                pass_fds=[running.fileno()],
                start_new_session=True,
            )
        threading.Thread(target=server.wait, name="vsmemory-reaper", daemon=True).start()
        return server

    def _initialize(self) -> None:
        for abandoned in self._home.glob("draft-*"):
            shutil.rmtree(abandoned, ignore_errors=True)
        draft = tempfile.mkdtemp(prefix="draft-", dir=self._home)
        if os.geteuid() == 0:
            os.chown(draft, _NOBODY, _NOBODY)
        command = self._command("initdb", "-D", draft, *_INITDB.split())
        done = subprocess.run(command, capture_output=True, text=True, cwd="/", env=_ENVIRONMENT)
        if done.returncode:
            raise self._cannot_run(done.stderr.strip(), was_killed=done.returncode < 0)
        os.rename(draft, self._data)

    def _cannot_run(self, reason: str, *, was_killed: bool = False) -> VSMemoryError:
        """A server that has never run here is a matter of set-up; one that has is an outage."""
        if was_killed or self._data.exists():
            return UnavailableError(f"The embedded database didn't start ({reason}).")
        return SettingsError(f"The embedded database can't run here ({reason}). Set VSMEMORY_DATABASE_URL to a server.")

    def _command(self, program: str, *arguments: str) -> list[str]:
        return [*(_AS_NOBODY.split() if os.geteuid() == 0 else []), str(self._binaries / program), *arguments]

    def _pid_file(self) -> list[str]:
        try:
            return (self._data / "postmaster.pid").read_text(errors="replace").splitlines()
        except FileNotFoundError:
            return []

    def _remove_socket(self, pid_file: list[str]) -> None:
        if len(pid_file) > 4 and pid_file[4].startswith("/tmp/vsmemory-"):
            shutil.rmtree(pid_file[4], ignore_errors=True)

    def _open_lock(self, name: str) -> IO[bytes]:
        return (self._home / f"{name}.lock").open("ab")

    def _is_held(self, name: str) -> bool:
        with self._open_lock(name) as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
            fcntl.flock(lock, fcntl.LOCK_UN)
            return False

    @contextmanager
    def _control(self) -> Iterator[None]:
        with self._open_lock("control") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            try:
                yield
            finally:
                fcntl.flock(lock, fcntl.LOCK_UN)


def _is_alive(process: int) -> bool:
    try:
        return bool(psutil.Process(process).status() != psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return False


def _polls() -> Iterator[None]:
    give_up = time.monotonic() + _PATIENCE
    while time.monotonic() < give_up:
        yield
        time.sleep(0.01)
