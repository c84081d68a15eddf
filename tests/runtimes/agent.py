"""A fake runtime: it runs the hooks as separate processes, from a repository named `shop`."""

import json
import subprocess

import pytest
from dreamfold.frontends.hooks.call import LOG, RUNTIMES
from runtimes.transcripts import Edit, payload, prompt_payload, tool_payload, write_transcript
from support import DREAMFOLD, git

WORK = ["Make checkout retry.", Edit()]
CORRECTION = "Never call the payment API without an idempotency key."
each_runtime = pytest.mark.parametrize("runtime", RUNTIMES)


class Agent:
    def __init__(self, machine, tmp_path):
        self.machine, self.folder, self.transcript = machine, tmp_path / "shop", tmp_path / "transcript.jsonl"
        self.folder.mkdir()
        git(self.folder, "init", "--quiet")
        machine.home.configure(background=False)

    def command(self, event, runtime):
        return [DREAMFOLD, "hook", event, "--runtime", runtime, "--home", str(self.machine.root)]

    def payload(self, runtime, steps=None, session="s1", started_by="cli", **changes):
        transcript = steps and write_transcript(self.transcript, runtime, steps, started_by)
        return json.dumps(payload(runtime, self.folder, transcript, session) | changes).encode()

    def hook(self, event, runtime, steps=None, **changes):
        """The hook's answer, if any."""
        printed = run(self.command(event, runtime), self.payload(runtime, steps, **changes))
        return json.loads(printed) if printed else None

    def told(self, event, runtime, steps=None, **changes):
        """Return the text that the hook adds to the context, and assert that the user is shown nothing."""
        answer = self.hook(event, runtime, steps, **changes)
        assert not (self.machine.home.local / LOG).exists(), self.machine.read(f".dreamfold/{LOG}")
        if answer is None:
            return ""
        if runtime == "copilot":
            assert answer.keys() == {"additionalContext"}
            return answer["additionalContext"]
        if runtime == "cursor":
            text = answer.pop("additional_context")
            assert answer == ({"continue": True} if event == "prompt" else {})
            return text
        text = answer["hookSpecificOutput"].pop("additionalContext")
        assert answer == {"hookSpecificOutput": {"hookEventName": changes["hook_event_name"]}}
        return text

    def brief(self, runtime="claude", **changes):
        return self.told("session-start", runtime, hook_event_name="SessionStart", **changes)

    def take(self, runtime, step, **changes):
        """What the agent is told at a prompt, or after a tool call."""
        if isinstance(step, str):
            return self.told("prompt", runtime, **prompt_payload(runtime, step) | changes)
        return self.told("tool", runtime, [step], **tool_payload(runtime, step, self.folder) | changes)

    def events(self):
        return [path.read_text() for path in self.machine.root.glob("**/events/*.md")]


def run(command, given=b""):
    result = subprocess.run(command, input=given, capture_output=True, timeout=60)
    assert (result.returncode, result.stderr) == (0, b"")
    return result.stdout
