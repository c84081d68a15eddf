"""Lets in only the browser that holds the link, and lets only the page itself write.

Any site that the user visits can send requests to loopback, under its own name (DNS rebinding) or with
a form. The first fails the Host check, and the second the Origin check.
"""

from hmac import compare_digest

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .rendering import render

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    def __init__(self, app: ASGIApp, port: int, token: str) -> None:
        self._app, self._token = app, token
        self._hosts = {name + f":{port}" * (port != 80) for name in ("127.0.0.1", "localhost")}
        # Cookies ignore ports, so two homes that are open at once need two names.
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
