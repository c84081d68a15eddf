"""What the hooks answer through one session of each runtime."""

import json
from pathlib import Path

from runtimes.transcripts import Edit, Read, Shell, payload, prompt_payload, tool_payload, write_transcript

QUESTION = "Why is the voucher discount a cent off?"
CORRECTIONS = {
    "claude": "Never call the payment API without an idempotency key.",
    "codex": "Always run the linter before you commit.",
    "gemini": "Never put customer addresses in test fixtures.",
    "cursor": "We decided to use Postgres for the order history.",
}
FAILURE = Shell("make test", failed=True, output="sqlite3.OperationalError: no such table: parcels_v2")
EVENT_NAMES = {
    "session-start": {"cursor": "sessionStart", "": "SessionStart"},
    "stop": {"gemini": "AfterAgent", "cursor": "stop", "": "Stop"},
    "pre-compact": {"gemini": "PreCompress", "cursor": "preCompact", "": "PreCompact"},
    "session-end": {"cursor": "sessionEnd", "": "SessionEnd"},
}


class Session:
    def __init__(self, terminal, runtime, name):
        self.terminal, self.runtime, self.name, self.steps = terminal, runtime, f"{runtime}-{name}", []

    def hook(self, event, **fields):
        transcript = write_transcript(self.terminal.folder / f"{self.name}.jsonl", self.runtime, self.steps)
        self.terminal.wait(seconds=1)
        if names := EVENT_NAMES.get(event):
            fields["hook_event_name"] = names.get(self.runtime, names[""])
        given = payload(self.runtime, Path.cwd(), transcript, self.name) | fields
        answer = self.terminal.run(f"hook {event} --runtime {self.runtime}", stdin=json.dumps(given))
        if answer:
            # The answer is one long line, in which a diff would be hard to read.
            self.terminal.add("# Its text:", "\n".join(_long_texts(json.loads(answer))) + "\n")

    def take(self, step):
        self.steps.append(step)
        if isinstance(step, str):
            self.hook("prompt", **prompt_payload(self.runtime, step))
        else:
            call = {"tool_use_id": f"call{len(self.steps) - 1}"}
            self.hook("tool", **tool_payload(self.runtime, step, Path.cwd()) | call)

    def start_subagent(self):
        if self.runtime == "gemini":
            task = {"agent_name": "generalist", "prompt": QUESTION}
            self.hook("tool", hook_event_name="BeforeTool", tool_name="invoke_agent", tool_input=task)
        elif self.runtime != "cursor":
            self.hook("subagent-start", hook_event_name="SubagentStart", agent_id="a1", agent_type="Plan")


def _long_texts(value):
    if isinstance(value, dict):
        return [text for inner in value.values() for text in _long_texts(inner)]
    return [value] if isinstance(value, str) and "\n" in value else []


def test_hooks(example):
    # Hooks after the start give only what the brief had no room for.
    example.quietly("config brief_budget 400")
    for runtime, correction in CORRECTIONS.items():
        example.quietly(f"setup --runtime {runtime} --no-schedule --no-input")
        example.start(f"hooks/{runtime}")
        session = Session(example, runtime, "watched")
        session.hook("session-start", source="startup")
        for step in (QUESTION, Shell("ls"), Read("src/totals.py"), FAILURE):
            session.take(step)
        session.start_subagent()
        session.take(Edit("src/pages.py"))
        session.take(correction)
        session.hook("stop")
        example.run(f"told {session.name}")
        session.hook("pre-compact", trigger="auto")
        session.hook("session-end", reason="exit")
        example.add("# A session in which no prompt or tool hook ran.")
        session = Session(example, runtime, "unwatched")
        session.steps = ["Make checkout retry.", Edit("src/totals.py")]
        session.hook("stop")
    example.start("hooks/candidates")
    example.run("dream")
    example.run("review")
    assert not list(example.machine.root.rglob("hooks.log"))
    example.compare()
