"""A scripted model behind the real agent CLIs, for any reply.

`run` starts this file as a program, without a network where Linux allows it. That program serves the model
on loopback, and passes each request to the test's process over its standard streams.
"""

import json
import os
import re
import subprocess
import sys
from http.server import ThreadingHTTPServer
from pathlib import Path
from threading import Lock, Thread

from runtimes import mock_model
from runtimes import test_real_agents as real

REFUSAL = "no such model"
REFRESHED = {"access_token": "new-access", "refresh_token": "new-refresh"}


def run(desk, reply, *command):
    """Runs a command at a `real.Desk`, and returns a `real.Run`.

    `reply` is a value, or a function from a request's parsed body to one: the reply's text, a step of
    `mock_model` such as `{"read": PATH}`, an HTTP status to refuse with, or None for no answer.
    """
    variables = desk.variables | {"PYTHONPATH": str(Path(__file__).parents[1])}
    server = [*real.without_network(), sys.executable, "-m", "matching.scripted_agent", *command]
    pipes, requests = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}, []
    with subprocess.Popen(server, cwd=desk.folder, env=variables, text=True, **pipes) as process:
        while isinstance(message := json.loads(process.stdout.readline()), str):
            requests.append(message)
            answer = reply(json.loads(message)) if callable(reply) else reply
            if answer is not None:
                print(json.dumps(answer), file=process.stdin, flush=True)
    return real.Run(*message, requests, [])


def texts_in(request):
    """Every string in a request, since each protocol keeps the prompt in another place."""
    if isinstance(request, str):
        return [request]
    parts = request.values() if isinstance(request, dict) else request if isinstance(request, list) else ()
    return [text for part in parts for text in texts_in(part)]


class _Refusal(Exception):
    pass


class _Relay(mock_model.Script):
    lock = Lock()

    def next_step(self, body):
        with self.lock:
            self.requests.append(body)
            print(json.dumps(body), flush=True)
            answer = json.loads(sys.stdin.readline())
        if isinstance(answer, int):
            raise _Refusal(answer)
        if isinstance(answer, dict):
            return next(iter(answer.items()))
        mock_model.ANSWER = answer
        # Claude Code takes a JSON object through a tool, and the others take it as text.
        is_structured = '"StructuredOutput"' in body and answer.startswith("{")
        return ("answer", json.loads(answer)) if is_structured else None


class _Model(mock_model.Model):
    def do_POST(self):
        if self.path == "/token":
            self.rfile.read(int(self.headers["Content-Length"]))
            self._send(200, REFRESHED)
            return
        try:
            super().do_POST()
        except _Refusal as refusal:
            self._send(*refusal.args, {"error": {"type": "invalid_request_error", "message": REFUSAL}})

    def _send(self, status, body):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


def _serve(*command):
    tool_call = mock_model.claude_call
    mock_model.claude_call = lambda action, value: (
        ("StructuredOutput", value) if action == "answer" else tool_call(action, value)
    )
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Model)
    server.script = _Relay()
    Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}"
    config = Path.home() / ".codex/config.toml"
    config.write_text(
        re.sub("(base_url.*\n)?wire_api", f'base_url = "{url}/v1"\nwire_api', config.read_text())
    )
    variables = {name: value.replace("{url}", url) for name, value in os.environ.items()}
    variables["CODEX_REFRESH_TOKEN_URL_OVERRIDE"] = f"{url}/token"
    done = subprocess.run(command, env=variables, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    print(json.dumps([done.returncode, done.stdout, done.stderr]), flush=True)
    # A normal exit would wait for the standard input that an unanswered request is reading.
    os._exit(0)


if __name__ == "__main__":
    _serve(*sys.argv[1:])
