"""Runs one agent's command against a scripted model on loopback, and prints what happened as JSON.

    python mock_model.py SCRIPT PROGRAM ARGUMENT...

SCRIPT is JSON: `{"steps": [...], "subagent": [...], "wrap_up": [...]}`. The model takes one of the `steps` in
each request, and says that it is done at a `null` or when they run out. Its subagent does the same with
`subagent`. When a request brings a new reminder to record, the model first takes the `wrap_up` steps.

A step is a shell command, or one of `{"read": PATH}`, `{"write": PATH}`, `{"delegate": TASK}`, `{"wait": ""}`
(for Codex's subagent), `{"fork": TASK}` and `{"explore": TASK}` (other kinds of subagent), `{"remember":
ARGUMENTS}` (our MCP tool) and `{"fill": COMMAND}`, which reports a full context so that the agent compacts
it. `{url}` in an argument or in a variable stands for the server's address.
"""

import json
import os
import subprocess
import sys
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

ANSWER = "Checkout now retries."
REMINDER = "[dreamfold] Before you"
DELEGATED = "Delegated task:"
DELEGATING_ARGUMENTS = ('"subagent_type":"', r"\"task_name\"", '"agent_name":"', '"agent_type":"')
"""How the call that starts a subagent shows in a request of Claude Code, Codex, Gemini and Copilot."""
SUBAGENT_MARKERS = ("cc_is_subagent=true", "collab_spawn")
SUMMARY_REQUESTS = ("Respond with TEXT ONLY", "CONTEXT CHECKPOINT COMPACTION", "only with the summary text")


def input_tokens(step):
    return 990_000 if step and step[0] == "fill" else 1


def claude_events(step, turn, call=None):
    usage = {"input_tokens": input_tokens(step), "output_tokens": 1}
    message = {"id": f"msg_{turn}", "type": "message", "role": "assistant", "model": "mock", "content": []}
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": ANSWER}
    if step:
        name, given = (call or claude_call)(*step)
        block = {"type": "tool_use", "id": f"toolu_{turn}", "name": name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(given)}
    yield {"type": "message_start", "message": message | {"usage": usage}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    reason = "tool_use" if step else "end_turn"
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
    yield {"type": "message_stop"}


def claude_call(action, value):
    task = {"description": "Help", "prompt": f"{DELEGATED} {value}", "run_in_background": False}
    return {
        "shell": ("Bash", {"command": value}),
        "fill": ("Bash", {"command": value}),
        "read": ("Read", {"file_path": os.path.abspath(str(value))}),
        "write": ("Write", {"file_path": os.path.abspath(str(value)), "content": "new\n"}),
        "delegate": ("Agent", task | {"subagent_type": "general-purpose"}),
        "fork": ("Agent", task | {"subagent_type": "fork"}),
        "explore": ("Agent", task | {"subagent_type": "Explore"}),
        "remember": ("mcp__dreamfold__remember", value),
        "plugin_remember": ("mcp__plugin_dreamfold_dreamfold__remember", value),
    }[action]


def copilot_call(action, value):
    task = {"name": "helper", "description": "Help", "prompt": f"{DELEGATED} {value}", "mode": "sync"}
    return {
        "shell": ("bash", {"command": value, "description": "Run"}),
        "fill": ("bash", {"command": value, "description": "Run"}),
        "read": ("view", {"path": os.path.abspath(str(value))}),
        "write": ("create", {"path": os.path.abspath(str(value)), "file_text": "new\n"}),
        "delegate": ("task", task | {"agent_type": "general-purpose"}),
        "explore": ("task", task | {"agent_type": "explore"}),
        "remember": ("dreamfold-remember", value),
    }[action]


def codex_events(step, turn):
    content = [{"type": "output_text", "text": ANSWER}]
    item = {"type": "message", "role": "assistant", "id": f"msg_{turn}", "content": content}
    yield {"type": "response.created", "response": {"id": f"response_{turn}"}}
    done = codex_call(*step) | {"call_id": f"call_{turn}"} if step else item
    yield {"type": "response.output_item.done", "item": done}
    usage = {"input_tokens": input_tokens(step), "output_tokens": 1, "total_tokens": input_tokens(step) + 1}
    yield {"type": "response.completed", "response": {"id": f"response_{turn}", "usage": usage}}


def codex_call(action, value):
    """In code mode the model sends JavaScript that calls the tools."""
    if action in ("delegate", "fork", "wait"):
        turns = "all" if action == "fork" else "none"
        task = {"task_name": "helper", "message": f"{DELEGATED} {value}", "fork_turns": turns}
        name, given = ("wait_agent", {"timeout_ms": 60000}) if action == "wait" else ("spawn_agent", task)
        call = {"type": "function_call", "namespace": "collaboration", "name": name}
        return call | {"arguments": json.dumps(given)}
    name, given = {
        "shell": ("exec_command", {"cmd": value, "yield_time_ms": 30000}),
        "fill": ("exec_command", {"cmd": value, "yield_time_ms": 30000}),
        "read": ("exec_command", {"cmd": f"sed -n '1,200p' {value}", "yield_time_ms": 30000}),
        "write": ("apply_patch", f"*** Begin Patch\n*** Add File: {value}\n+new\n*** End Patch"),
        "remember": ("mcp__dreamfold__remember", value),
    }[action]
    script = f'// @exec: {{"yield_time_ms": 60000}}\ntext(await tools.{name}({json.dumps(given)}));'
    return {"type": "custom_tool_call", "name": "exec", "input": script}


def gemini_events(step, turn):
    part = {"functionCall": gemini_call(*step)} if step else {"text": ANSWER}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    yield {"candidates": [candidate], "usageMetadata": {"promptTokenCount": 1, "totalTokenCount": 2}}


def gemini_call(action, value):
    name, given = {
        "shell": ("run_shell_command", {"command": value}),
        "read": ("read_file", {"file_path": value}),
        "write": ("write_file", {"file_path": value, "content": "new\n"}),
        "delegate": ("invoke_agent", {"agent_name": "generalist", "prompt": f"{DELEGATED} {value}"}),
        "complete": ("complete_task", {"result": {"response": ANSWER}}),
        "remember": ("mcp_dreamfold_remember", value),
    }[action]
    return {"name": name, "args": given}


PROTOCOLS = {
    "/copilot/v1/messages": partial(claude_events, call=copilot_call),
    "/v1/messages": claude_events,
    "/v1/responses": codex_events,
    ":streamGenerateContent": gemini_events,
}


class Script:
    def __init__(self, steps=(), subagent=(), wrap_up=()):
        self.steps, self.subagent, self.wrap_up = list(steps), list(subagent), list(wrap_up)
        self.requests, self.subagent_requests, self.reminders = [], [], 0

    def next_step(self, body):
        """An action and its value, or None for the answer."""
        if any(request in body for request in SUMMARY_REQUESTS):
            return None
        # Gemini's subagent has no marker. Its request contains its task, but not the call that started it.
        is_delegated = DELEGATED in body and not any(argument in body for argument in DELEGATING_ARGUMENTS)
        if is_delegated or any(marker in body for marker in SUBAGENT_MARKERS):
            self.subagent_requests.append(body)
            is_gemini = '"complete_task"' in body
            return self._take(self.subagent) or (("complete", "") if is_gemini else None)
        self.requests.append(body)
        if body.count(REMINDER) > self.reminders:
            self.steps[:0] = self.wrap_up
        self.reminders = body.count(REMINDER)
        return self._take(self.steps)

    @staticmethod
    def _take(steps):
        step = steps.pop(0) if steps else None
        return ("shell", step) if isinstance(step, str) else step and next(iter(step.items()))


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        path, script = self.path.partition("?")[0], self.server.script
        events = next((events for ending, events in PROTOCOLS.items() if path.endswith(ending)), None)
        if events is None:
            self.send_error(404)
            return
        step = script.next_step(body)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events(step, len(script.requests) + 1000 * len(script.subagent_requests)):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *arguments):
        pass


def main(script, *command):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    server.script = Script(**json.loads(script))
    Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}"
    # At a terminal, let the person interact with the agent.
    streams = {} if sys.stdout.isatty() else {"stdin": subprocess.DEVNULL, "capture_output": True}
    run = subprocess.run(
        [word.replace("{url}", url) for word in command],
        env={name: value.replace("{url}", url) for name, value in os.environ.items()},
        text=True,
        timeout=400 if streams else None,
        **streams,
    )
    told = {"requests": server.script.requests, "subagent_requests": server.script.subagent_requests}
    if streams:
        print(json.dumps({"code": run.returncode, "out": run.stdout, "err": run.stderr} | told))


if __name__ == "__main__":
    main(*sys.argv[1:])
