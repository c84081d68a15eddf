"""Runs one agent's command against a scripted model on loopback, and prints what happened as JSON.

    python mock_model.py COMMANDS PROGRAM ARGUMENT...

The model works (four shell calls), says that it is done, and answers our request for a wrap-up by running
COMMANDS, a JSON list. A string in it is for the shell; an object holds arguments for our MCP tool
`remember`. With an empty list the model only says that it is done. `{url}` in an argument or in a variable
stands for the server's address.
"""

import json
import os
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

ANSWER = "Checkout now retries."
REQUEST = "[dreamfold] Before you finish"
WORK = ["ls", "pwd", "ls -a", "ls -l"]


def is_mcp(command):
    return isinstance(command, dict)


def claude_events(commands, turn):
    calls = [
        (
            {"type": "tool_use", "id": f"toolu_{turn}_{number}", "name": name, "input": {}},
            {"type": "input_json_delta", "partial_json": json.dumps(given)},
        )
        for number, (name, given) in enumerate(
            ("mcp__dreamfold__remember", one) if is_mcp(one) else ("Bash", {"command": one})
            for one in commands
        )
    ]
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{turn}", "type": "message", "role": "assistant", "model": "mock", "content": []}
    yield {"type": "message_start", "message": message | {"usage": usage}}
    text = ({"type": "text", "text": ""}, {"type": "text_delta", "text": ANSWER})
    for index, (block, delta) in enumerate(calls or [text]):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {
        "type": "message_delta",
        "delta": {"stop_reason": "tool_use" if calls else "end_turn"},
        "usage": usage,
    }
    yield {"type": "message_stop"}


def codex_events(commands, turn):
    calls = [
        {"namespace": "mcp__dreamfold", "name": "remember", "arguments": json.dumps(command)}
        if is_mcp(command)
        else {"name": "exec_command", "arguments": json.dumps({"cmd": command, "yield_time_ms": 30000})}
        for command in commands
    ]
    items = [
        {"type": "function_call", "call_id": f"call_{turn}_{number}"} | call
        for number, call in enumerate(calls)
    ]
    text = {"type": "message", "role": "assistant", "id": f"msg_{turn}"}
    yield {"type": "response.created", "response": {"id": f"response_{turn}"}}
    for item in items or [text | {"content": [{"type": "output_text", "text": ANSWER}]}]:
        yield {"type": "response.output_item.done", "item": item}
    usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
    yield {"type": "response.completed", "response": {"id": f"response_{turn}", "usage": usage}}


def gemini_events(commands, turn):
    calls = [
        {"name": "mcp_dreamfold_remember", "args": command}
        if is_mcp(command)
        else {"name": "run_shell_command", "args": {"command": command}}
        for command in commands
    ]
    parts = [{"functionCall": call} for call in calls]
    candidate = {"content": {"role": "model", "parts": parts or [{"text": ANSWER}]}, "finishReason": "STOP"}
    yield {"candidates": [candidate], "usageMetadata": {"promptTokenCount": 1, "totalTokenCount": 2}}


PROTOCOLS = {
    "/v1/messages": claude_events,
    "/v1/responses": codex_events,
    ":streamGenerateContent": gemini_events,
}


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        path = self.path.partition("?")[0]
        events = next((events for ending, events in PROTOCOLS.items() if path.endswith(ending)), None)
        if events is None:
            self.send_error(404)
            return
        commands = self.next_commands(body)
        self.server.requests.append(body)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events(commands, len(self.server.requests)):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def next_commands(self, body):
        earlier, wrap_up = self.server.requests, self.server.wrap_up
        if not earlier:
            return WORK if wrap_up else []
        return wrap_up if REQUEST in body and REQUEST not in earlier[-1] else []

    def log_message(self, *arguments):
        pass


def main(wrap_up, *command):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    server.requests, server.wrap_up = [], json.loads(wrap_up)
    Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}"
    run = subprocess.run(
        [word.replace("{url}", url) for word in command],
        env={name: value.replace("{url}", url) for name, value in os.environ.items()},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=240,
    )
    print(
        json.dumps(
            {"code": run.returncode, "out": run.stdout, "err": run.stderr, "requests": server.requests}
        )
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
