"""A loopback relay in front of PostgreSQL that counts round trips, adds latency, and fails on demand."""

import selectors
import socket
import threading
import time
from contextlib import suppress
from typing import Self

from psycopg.conninfo import conninfo_to_dict, make_conninfo

_LOOPBACK = "127.0.0.1"


class Relay:
    """Connect to `url` in place of `database_url`. Any local user can, so use it only on a throwaway database."""

    def __init__(self, database_url: str, latency: float = 0) -> None:
        self.latency = latency  # seconds added to each round trip
        self.round_trips = 0  # times that a client spoke after its server had
        self.triggered = threading.Event()  # a fault that waited for a marker has happened
        self._server = conninfo_to_dict(database_url)
        self._lock = threading.Lock()
        self._clients: set[socket.socket] = set()
        self._flowing = threading.Event()
        self._trap: tuple[bytes, bool] | None = None
        self._listener: socket.socket | None = None
        # Bound but never listening, so that no other program gets the port while connections are refused.
        self._reservation = socket.socket()
        self._reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        self._reservation.bind((_LOOPBACK, 0))
        self.port: int = self._reservation.getsockname()[1]
        self.url = make_conninfo(database_url, host=_LOOPBACK, port=self.port, sslmode="disable", gssencmode="disable")
        self.restore()

    def restore(self) -> None:
        """Accept connections, and pass on whatever a stall has held back."""
        self._flowing.set()
        if self._listener is None:
            self._listener = socket.create_server((_LOOPBACK, self.port), reuse_port=True)
            threading.Thread(target=self._accept, args=(self._listener,), daemon=True).start()

    def cut(self) -> None:
        """Break the open connections."""
        for client in list(self._clients):
            _shut(client)

    def refuse(self) -> None:
        """Break the open connections and refuse new ones, as a stopped server does."""
        if listener := self._listener:
            self._listener = None
            _shut(listener)
        self.cut()

    def stall(self) -> None:
        """Keep accepting connections, but pass nothing on."""
        self._flowing.clear()

    def lose_acknowledgement(self, marker: bytes) -> None:
        """Let the next request that holds `marker` reach the server, then break its connection instead of answering."""
        self._set_trap(marker, hang_up=True)

    def partition_after(self, marker: bytes) -> None:
        """Let the next request that holds `marker` reach the server, then leave that connection open and silent."""
        self._set_trap(marker, hang_up=False)

    def close(self) -> None:
        self.refuse()
        self._flowing.set()
        self._reservation.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _set_trap(self, marker: bytes, *, hang_up: bool) -> None:
        self.triggered.clear()
        self._trap = marker, hang_up

    def _accept(self, listener: socket.socket) -> None:
        with listener, suppress(OSError):
            while True:
                client, _ = listener.accept()
                self._clients.add(client)
                if listener is not self._listener:  # it slipped in during `refuse`
                    _shut(client)
                threading.Thread(target=self._serve, args=(client,), daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        with client, suppress(OSError), self._connect() as server:
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._carry(client, server)
        self._clients.discard(client)

    def _connect(self) -> socket.socket:
        host, port = str(self._server["host"]), int(self._server.get("port") or 5432)
        if host.startswith("/"):
            server = socket.socket(socket.AF_UNIX)
            server.connect(f"{host}/.s.PGSQL.{port}")
        else:
            server = socket.create_connection((host, port))
            server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return server

    def _carry(self, client: socket.socket, server: socket.socket) -> None:
        last_speaker, trap = server, None
        with selectors.DefaultSelector() as selector:
            selector.register(client, selectors.EVENT_READ, (client, server))
            selector.register(server, selectors.EVENT_READ, (server, client))
            while True:
                for key, _ in selector.select():
                    speaker, listener = key.data
                    if not (data := speaker.recv(1 << 16)):
                        return
                    self._flowing.wait()
                    if speaker is server and trap:
                        self._spring(hang_up=trap[1])
                        return
                    if speaker is client:
                        trap = trap or self._take_trap(data)
                        if last_speaker is server:
                            self._begin_round_trip()
                    last_speaker = speaker
                    listener.sendall(data)

    def _begin_round_trip(self) -> None:
        with self._lock:
            self.round_trips += 1
        if self.latency:
            time.sleep(self.latency)

    def _take_trap(self, request: bytes) -> tuple[bytes, bool] | None:
        with self._lock:
            if (trap := self._trap) and trap[0] in request:
                self._trap = None
                return trap
        return None

    def _spring(self, *, hang_up: bool) -> None:
        self.triggered.set()
        while not hang_up and self._listener:
            time.sleep(0.05)


def _shut(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
