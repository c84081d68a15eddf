"""Serves the page on loopback. Requests need a secret token, which is new for each process."""

import secrets
import socket
from hmac import compare_digest

import uvicorn
from starlette.applications import Starlette
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ...memory.errors import DreamfoldError, InputError
from ...memory.home import Home
from .pages import routes
from .rendering import STATIC, render
from .site import Site

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class PageServer:
    def __init__(self, home: Home, port: int = 0) -> None:
        """Bind the port, or any free one. Requests are queued until `serve` is called."""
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
    # asyncio sets TCP_NODELAY only on sockets that were created with IPPROTO_TCP.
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


class Guard:
    """Middleware that requires the link's token, and refuses requests from other sites.

    Any site that the user visits can reach loopback, by DNS rebinding or by posting a form. The first fails
    the Host check, and the second the Origin check.
    """

    def __init__(self, app: ASGIApp, port: int, token: str) -> None:
        self._app, self._token = app, token
        self._hosts = {name if port == 80 else f"{name}:{port}" for name in ("127.0.0.1", "localhost")}
        # Browsers share cookies across ports, so put the port in the name to keep two servers apart.
        self._cookie = f"dreamfold-{port}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        refusal, is_static = self._refusal(request), scope["path"].startswith("/static/")

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update({**_HEADERS, "Cache-Control": "no-cache" if is_static else "no-store"})
                if not refusal and self._is_token(request.query_params.get("token", "")):
                    headers["Set-Cookie"] = f"{self._cookie}={self._token}; Path=/; HttpOnly; SameSite=Lax"
            await send(message)

        await (refusal or self._app)(scope, receive, send_with_headers)

    def _refusal(self, request: Request) -> Response | None:
        host = request.headers.get("host", "").lower()
        if host not in self._hosts:
            return _refused("This page does not answer to that address")
        is_foreign = request.headers.get("origin", f"http://{host}") != f"http://{host}"
        is_write = request.method not in ("GET", "HEAD")
        if is_foreign or (is_write and request.headers.get("sec-fetch-site", "same-origin") != "same-origin"):
            return _refused("Another site may not use this page")
        given = (request.query_params.get("token", ""), request.cookies.get(self._cookie, ""))
        if not (any(map(self._is_token, given)) or request.scope["path"].startswith("/static/")):
            return _refused("This page needs its private link")
        return None

    def _is_token(self, text: str) -> bool:
        return compare_digest(text.encode(errors="replace"), self._token.encode())


def _refused(title: str) -> Response:
    return HTMLResponse(render("refused.html", title=title), 403)
