"""A fake runtime that asks the hook before each tool call. It runs none of the commands."""

import os
from contextlib import contextmanager
from unittest.mock import patch
from uuid import uuid4

from dreamfold.frontends.hooks.call import LOG
from runtimes.agent import Agent

RULE = "Never force a push to a shared branch."
PUSH = "git push --force"
RULES = "projects/shop/memory/rules.md"

_EVENTS = {"gemini": "BeforeTool", "cursor": "preToolUse"}
_SHELLS = {"gemini": "run_shell_command", "cursor": "Shell", "copilot": "bash"}
_EDITORS = {"claude": "Edit", "gemini": "write_file", "cursor": "Write"}


def patch_of(*files):
    return "".join(["*** Begin Patch\n", *(f"*** Add File: {one}\n+new\n" for one in files), "*** End Patch"])


@contextmanager
def as_agent():
    with patch.dict(os.environ, CLAUDECODE="1", CLAUDE_CODE_SESSION_ID=str(uuid4())):
        yield


class Caller(Agent):
    """Each method returns the reason for a refusal, or "". Without `session`, each call is a new session."""

    def runs(self, command, runtime="claude", **changes):
        return self.calls(runtime, _SHELLS.get(runtime, "Bash"), {"command": command}, **changes)

    def edits(self, file, runtime="claude", **changes):
        if runtime == "codex":
            return self.calls(runtime, "apply_patch", {"command": patch_of(file)}, **changes)
        if runtime == "copilot":
            return self.calls(runtime, "apply_patch", patch_of(file), **changes)
        return self.calls(runtime, _EDITORS[runtime], {"file_path": str(file)}, **changes)

    def calls(self, runtime, tool, arguments, **changes):
        call = {"hook_event_name": _EVENTS.get(runtime, "PreToolUse"), "tool_name": tool}
        call["tool_input"] = arguments
        if runtime == "copilot":
            call = {"toolName": tool, "toolArgs": arguments}
        changes = {"session": str(uuid4())} | call | changes
        answer = self.hook("before-tool", runtime, **changes)
        assert not (self.machine.home.local / LOG).exists(), self.machine.read(f".dreamfold/{LOG}")
        if answer is None:
            return ""
        if runtime == "gemini":
            assert answer.keys() == {"decision", "reason"} and answer["decision"] == "deny"
            return answer["reason"]
        if runtime == "copilot":
            assert answer.pop("permissionDecision") == "deny" and len(answer) == 1
            return answer["permissionDecisionReason"]
        if runtime == "cursor":
            assert answer["permission"] == "deny"
            return answer["agent_message"]
        reason = answer["hookSpecificOutput"].pop("permissionDecisionReason")
        assert answer == {"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "deny"}}
        return reason
