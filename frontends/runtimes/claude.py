"""The adapter for Claude Code."""

import os

from . import BaseAdapter, JsonObject

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .transcript import Line, Transcript


class Adapter(BaseAdapter):
    def is_duplicate(self) -> bool:
        # Cursor runs Claude Code's hooks as well as its own, so skip a call that comes from Cursor.
        return "cursor_version" in self.payload

    def is_headless(self) -> bool:
        attended = os.environ.get("CLAUDE_CODE_SESSION_ATTENDED")
        return attended == "0" if attended else os.environ.get("CLAUDE_CODE_ENTRYPOINT", "").startswith("sdk")

    def switches_session(self) -> bool:
        return self.text("source") in ("clear", "resume", "fork")

    def subagent_task(self) -> str:
        """Find the subagent's task in the transcript. Return "" if several of its type start together."""
        from .transcript import last_lines_with, value_at

        pending: dict[str, str] = {}
        for line in last_lines_with(self.transcript_path, '"tool_use'):
            for block in _blocks(value_at(line, "message", "content")):
                pending.pop(str(value_at(block, "tool_use_id")), None)
                kind = value_at(block, "input", "subagent_type") or "general-purpose"
                if value_at(block, "name") in ("Agent", "Task") and kind == self.text("agent_type"):
                    pending[str(value_at(block, "id"))] = str(value_at(block, "input", "prompt") or "")
        return next(iter(pending.values())) if len(pending) == 1 else ""

    def read_line(self, transcript: "Transcript", line: "Line") -> None:
        read_claude_line(transcript, line)

    def continue_answer(self, text: str) -> JsonObject:
        return self.context_answer(text)


def read_claude_line(transcript: "Transcript", line: "Line") -> None:
    """Read a line of Claude Code's transcript, or of Cursor's, which has `role` in place of `type`."""
    speaker = line.get("type") or line["role"]
    if line.get("isMeta") or line.get("isSidechain"):
        return
    if speaker == "attachment" and _is_queued_prompt(line["attachment"]):
        transcript.add_message(line["attachment"]["prompt"])
    if speaker not in ("user", "assistant"):
        return
    content = line["message"]["content"]
    if speaker == "user" and not line.get("isCompactSummary"):
        transcript.add_message(content)
    for position, block in enumerate(_blocks(content)):
        if block["type"] == "tool_use":
            arguments = block.get("input")
            command = arguments.get("command") if isinstance(arguments, dict) else ""
            transcript.add_tool(block.get("id") or (transcript.line, position), block["name"], command)
        elif block["type"] == "tool_result" and block.get("is_error"):
            transcript.recordings.pop(block["tool_use_id"], None)


def _blocks(content: object) -> "list[Line]":
    return content if isinstance(content, list) else []


def _is_queued_prompt(attachment: "Line") -> bool:
    """Return whether the user typed this. Task notices and other agents' messages share the queue."""
    origin = (attachment.get("origin") or {}).get("kind", "human")
    is_prompt = attachment.get("commandMode", "prompt") == "prompt"
    return bool(attachment["type"] == "queued_command" and origin == "human" and is_prompt)
