"""Serve the page on loopback."""

import os
import secrets
import socket
from contextlib import suppress

import uvicorn

from vsmemory.errors import SettingsError
from vsmemory.memory.vector import VectorStoreRetrieverMemory
from vsmemory.scope import Id, Scope
from vsmemory.web.app import create_app
from vsmemory.web.place import Place

_LOOPBACK = "127.0.0.1"
_LONGEST_REQUEST = 2**21  # bytes; a pasted message travels in the address


def serve(
    memory: VectorStoreRetrieverMemory, port: int = 8765, user_id: Id | None = None, conversation_id: Id | None = None
) -> None:
    """Print the page's address, and serve it until Ctrl-C. Port 0 picks a free one; the ids say where it opens."""
    server = PageServer(memory, port, user_id, conversation_id)
    with suppress(KeyboardInterrupt):
        print(server.address, flush=True)
        server.run()


class PageServer:
    """Listens from the moment it is made, so that its address works as soon as it is known."""

    def __init__(
        self,
        memory: VectorStoreRetrieverMemory,
        port: int,
        user_id: Id | None = None,
        conversation_id: Id | None = None,
    ) -> None:
        start = Place(token=secrets.token_urlsafe(24))
        if (user_id, conversation_id) != (None, None):
            scope = Scope.of(memory.namespace, conversation_id, user_id)
            start = start.model_copy(update={"user": scope.user_id, "conversation": scope.conversation_id})
        memory.migrate()
        self._socket = _listen(port)
        self.address = f"http://{_LOOPBACK}:{self._socket.getsockname()[1]}{start.url()}"
        config = uvicorn.Config(
            create_app(memory, start.token),
            access_log=False,  # it would hold the token and the queries
            log_config=None,
            http="h11",
            h11_max_incomplete_event_size=_LONGEST_REQUEST,
            ws="none",
            timeout_graceful_shutdown=2,
        )
        self._server = uvicorn.Server(config)

    def run(self) -> None:
        with self._socket:
            self._server.run([self._socket])

    def stop(self) -> None:
        self._server.should_exit = True


def _listen(port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise SettingsError("The port must be from 1 to 65535, or 0 for any free one.")
    try:
        return socket.create_server((_LOOPBACK, port))
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise SettingsError(f"Port {port} can't be used: {cause}. Choose another, or 0 for any free one.") from None
