"""The adapter for Claude Code."""

import os

from ...memory.runtimes import COPILOT
from . import BaseAdapter, JsonObject

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .transcript import Line, Transcript

_SCRIPTED_ENTRYPOINTS = ("sdk", "mcp", "claude-code-github-action")
# A line with one of these fields was written by Claude Code, a hook or a subagent.
_GENERATED_FIELDS = ("isCompactSummary", "planContent", "hookText", "sourceToolUseID", "scheduledTaskId")
_REFUSAL = "The user doesn't want to proceed with this tool use. The tool use was rejected"
_REFUSAL_WORDS = "To tell you how to proceed, the user said:\n"


class Adapter(BaseAdapter):
    rewind_markers = (b'"parentUuid"',)
    logs_rewind_late = True

    def is_duplicate(self) -> bool:
        # Cursor runs Claude Code's hooks as well as its own, and Copilot CLI runs a repository's or plugin's.
        # Copilot's variable alone proves nothing: Claude Code inherits it if Copilot starts it.
        is_copilot = "timestamp" in self.payload and COPILOT.shell_variable in os.environ
        return is_copilot or "cursor_version" in self.payload

    def is_headless(self) -> bool:
        attended = os.environ.get("CLAUDE_CODE_SESSION_ATTENDED")
        return attended == "0" if attended else os.environ.get("CLAUDE_CODE_ENTRYPOINT", "").startswith("sdk")

    def switches_session(self) -> bool:
        return self.text("source") in ("clear", "resume", "fork")

    def loads_instructions(self) -> bool:
        return not (self.subagent and self.text("agent_type") in ("Explore", "Plan"))

    def has_history(self) -> bool:
        is_forked_subagent = self.event == "subagent-start" and self.text("agent_type") == "fork"
        return is_forked_subagent or super().has_history()

    def parent_session(self) -> str:
        from pathlib import Path

        from ...memory.processes import ancestors
        from .transcript import last_lines_with, value_at

        for line in last_lines_with(self.transcript_path, '"forkedFrom"'):
            if parent := value_at(line, "forkedFrom", "sessionId"):
                return str(parent)
        # With `--fork-session` there is no transcript yet, and only the command line names the parent.
        words = next((one.arguments for one in ancestors() if "--fork-session" in one.arguments), [])
        names = {word.rpartition("=")[2] for word in words}
        paths = Path(self.transcript_path).parent.glob("*.jsonl")
        named = (path for path in paths if names & {path.stem, "-c", "--continue"})
        return max(named, key=os.path.getmtime, default=Path()).stem

    def is_rewind(self, line: "Line", last_id: str) -> bool:
        # Each message names the one before it. Results of parallel tool calls may name an earlier one.
        is_start = (line.get("attachment") or {}).get("hookEvent") == "SessionStart"
        return bool(last_id) and line["parentUuid"] != last_id and (is_start or _starts_turn(line))

    def history(self) -> "list[Line] | None":
        from .transcript import recent_lines

        lines = (line for line in recent_lines(self.transcript_path) if not line.get("isSidechain"))
        messages = {str(line["uuid"]): line for line in lines if "uuid" in line}
        seen, key = set(), next(reversed(messages), "")
        while key in messages and key not in seen:  # The chain ends at the last compaction.
            seen.add(key)
            key = str(messages[key].get("parentUuid"))
        for key, line in messages.items():
            if str(line.get("parentUuid")) in seen and line.get("type") != "assistant":
                seen.update([] if _starts_turn(line) else [key])
        return [line for key, line in messages.items() if key in seen] or None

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

    def automatic_prompt(self, line: "Line") -> str:
        sent = line.get("attachment") or line
        content = sent.get("prompt") or sent["message"]["content"]
        is_automatic = line["type"] != "assistant" and (sent.get("isMeta") or not _is_from_person(sent))
        return content if is_automatic and isinstance(content, str) else ""

    def continue_answer(self, text: str) -> JsonObject:
        return self.context_answer(text)


def read_claude_line(transcript: "Transcript", line: "Line") -> None:
    """Read a line of Claude Code's transcript, or of Cursor's, which has `role` in place of `type`."""
    speaker = line.get("type") or line["role"]
    if line.get("isMeta") or line.get("isSidechain"):
        return
    transcript.locate((line.get("forkedFrom") or line).get("sessionId"), line.get("cwd"))
    transcript.is_scripted_turn = str(line.get("entrypoint")).startswith(_SCRIPTED_ENTRYPOINTS)
    if speaker == "attachment" and _is_queued_prompt(line["attachment"]):
        transcript.add_message(line["attachment"]["prompt"], line.get("uuid"))
    if speaker not in ("user", "assistant"):
        return
    content = line["message"]["content"]
    is_result = any(block["type"] == "tool_result" for block in _blocks(content))
    if speaker == "user" and not is_result and _is_from_person(line):
        transcript.add_message(content, line.get("uuid"))
    for position, block in enumerate(_blocks(content)):
        if block["type"] == "tool_use":
            arguments = block.get("input")
            command = arguments.get("command") if isinstance(arguments, dict) else ""
            transcript.add_tool(block.get("id") or (transcript.line, position), block["name"], command)
        elif block["type"] == "tool_result" and block.get("is_error"):
            transcript.recordings.pop(block["tool_use_id"], None)
            words = _refusal_words(line, block, transcript.tools.get(block["tool_use_id"], ""))
            transcript.add_message(words, block["tool_use_id"])


def _blocks(content: object) -> "list[Line]":
    return content if isinstance(content, list) else []


def _starts_turn(line: "Line") -> bool:
    if line.get("type") != "user" or line.get("isMeta") or line.get("isSidechain"):
        return False
    return not any(block["type"] == "tool_result" for block in _blocks(line["message"]["content"]))


def _is_from_person(line: "Line") -> bool:
    origin = (line.get("origin") or {}).get("kind", "human")
    is_suggested = line.get("promptSource") in ("system", "suggestion_accepted")
    return origin == "human" and not is_suggested and not any(map(line.get, _GENERATED_FIELDS))


def _is_queued_prompt(attachment: "Line") -> bool:
    """Return whether the user typed this. Task notices and other agents' messages share the queue."""
    is_prompt = attachment["type"] == "queued_command" and attachment.get("commandMode", "prompt") == "prompt"
    return is_prompt and not attachment.get("isMeta") and _is_from_person(attachment)


def _refusal_words(line: "Line", result: "Line", tool: str) -> str:
    """Return what the user typed when refusing a tool call, which Claude Code stores as the call's error."""
    text = result.get("content")
    if not isinstance(text, str) or not text.startswith(_REFUSAL):
        return ""
    # A tool that ran can imitate the wording. Only an MCP server controls how its error begins.
    was_allowed = (line.get("permissionDecision") or {}).get("decision") == "accept"
    has_run = was_allowed or isinstance(line.get("toolUseResult"), dict)
    if has_run or (tool.startswith("mcp__") and not line.get("toolDenialKind")):
        return ""
    return str(line.get("userFeedback") or text.partition(_REFUSAL_WORDS)[2])
