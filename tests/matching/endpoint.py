"""A scripted OpenAI-compatible endpoint on loopback."""

import json
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread


@contextmanager
def serving(reply=""):
    """A server with a `url`, the `requests` that it got as (path, headers, body), and a changeable `reply`.

    `reply` is a value, or a function from a request's parsed body to one: the reply's text, a whole response
    as a dict or as bytes, an HTTP status to refuse with, or None to close the connection.
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.url, server.requests, server.reply = f"http://127.0.0.1:{server.server_port}", [], reply
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def completion(text, finish_reason="stop", **usage):
    return {
        "choices": [{"message": {"content": text}, "finish_reason": finish_reason}],
        "usage": usage or None,
    }


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, self.headers, body))
        status, reply = 200, self.server.reply(body) if callable(self.server.reply) else self.server.reply
        if reply is None:
            return
        if isinstance(reply, int):
            status, reply = (
                reply,
                {"error": {"message": f"no such model for {self.headers['Authorization']}"}},
            )
        elif isinstance(reply, str):
            reply = completion(reply)
        self.send_response(status)
        self.send_header("Retry-After", "0")
        self.end_headers()
        self.wfile.write(reply if isinstance(reply, bytes) else json.dumps(reply).encode())

    def log_message(self, *arguments):
        pass
