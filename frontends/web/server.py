"""Serves the page on loopback, under a token that lasts as long as the process."""

import secrets
import socket

import uvicorn
from starlette.applications import Starlette
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

from ...memory.errors import DreamfoldError, InputError
from ...memory.home import Home
from .guard import Guard
from .pages import routes
from .rendering import STATIC
from .site import Site


class Server:
    def __init__(self, home: Home, port: int = 0) -> None:
        """Take the port, or any free one. Requests wait there until `serve` is called."""
        self._socket = _listen(port)
        self.port: int = self._socket.getsockname()[1]
        token = secrets.token_urlsafe(32)
        self.link = f"http://127.0.0.1:{self.port}/?token={token}"
        site = Site(home, self.stop)
        app = Starlette(routes=[Mount("/static", StaticFiles(directory=STATIC)), *routes(site)])
        config = uvicorn.Config(
            Guard(app, self.port, token),
            log_level="error",
            access_log=False,
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=3,
        )
        self._server = uvicorn.Server(config)

    def serve(self) -> None:
        self._server.run([self._socket])

    def stop(self) -> None:
        self._server.should_exit = True


def _listen(port: int) -> socket.socket:
    if not 0 <= port <= 65_535:
        raise InputError(f"{port} is not a port", "name one from 1024 to 65535, or leave --port out")
    # asyncio turns off Nagle's delay only on sockets that name their protocol.
    listener = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    try:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(("127.0.0.1", port))
        listener.listen()
    except OSError as error:
        listener.close()
        hint = "name another with --port, or leave it out for any free one"
        raise DreamfoldError(f"cannot listen on port {port}: {error.strerror}", hint) from None
    return listener
