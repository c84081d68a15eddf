"""The adapter for Copilot CLI.

It runs no start hook after a compaction, which works in the background and may be cancelled. It also drops
the start hook's text at a resume or a rewind. All three are therefore found in the transcript, as rewinds.

The start hook runs at the same time as the first prompt's hook.
"""

import os

from . import BaseAdapter, JsonObject, parse_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .transcript import Line, Transcript

_STANDARD_KEYS = {
    "sessionId": "session_id",
    "agentId": "agent_id",
    "agentType": "agent_type",
    "toolName": "tool_name",
    "toolArgs": "tool_input",
    "transcriptPath": "transcript_path",
}
_PLAN_PREFIX, _PLAN_REQUEST = "[[PLAN]]", "\nMy request: "
_MODE_BYTES = 8_000_000
"""How far back in the transcript the last change of mode is looked for."""


class Adapter(BaseAdapter):
    shell_tool = "bash"
    recording_tool = "dreamfold-wrap_up"
    before_tool_event = "preToolUse"
    rewind_markers = (b'"session.resume"', b'"session.compaction_complete"', b'"infoType":"rewind"')
    logs_rewind_late = True

    def __init__(self, runtime: str, event: str, payload: JsonObject) -> None:
        payload = {_STANDARD_KEYS.get(key, key): value for key, value in payload.items()}
        # A string is a patch or, in older versions, the arguments as JSON.
        if isinstance(text := payload.get("tool_input"), str):
            payload["tool_input"] = parse_json(text) if text.startswith("{") else {"patch": text}
        super().__init__(runtime, event, payload)
        # In a subagent, `sessionId` is the subagent's own id.
        self.session = self.text("parentAgentId") or self.session
        if self.session and not self.transcript_path:
            # Few payloads name the transcript. `Runtime.folder` would import `pathlib`, which is slow.
            folder = os.environ.get(self.runtime.folder_variable) or f"~/{self.runtime.folder_name}"
            transcript = self.runtime.transcripts.format(self.session)
            self.transcript_path = os.path.join(os.path.expanduser(folder), transcript)

    def is_planning(self) -> bool:
        from .transcript import last_lines_with, value_at

        changes = last_lines_with(self.transcript_path, '"type":"session.mode_changed"', _MODE_BYTES)
        return bool(changes) and value_at(changes[-1], "data", "newMode") == "plan"

    def resets_context(self) -> bool:
        # In a new session, the prompt hook may already have given entries.
        return super().resets_context() and self.text("source") != "new"

    def leaves_brief_to_prompt(self) -> bool:
        # Otherwise both hooks could find the resume in the transcript, and both give the brief.
        return self.has_history() and os.path.exists(self.transcript_path)

    def is_rewind(self, line: "Line", last_id: str) -> bool:
        kind, data = line["type"], line["data"]
        is_compaction = kind == "session.compaction_complete" and data["success"]
        is_rewind = kind == "session.resume" or is_compaction or data.get("infoType") == "rewind"
        return bool(is_rewind) and not line.get("agentId")

    def history(self) -> "list[Line] | None":
        from .transcript import recent_lines

        seen: list[Line] = []
        summarised = 0
        for line in (lines := recent_lines(self.transcript_path)):
            if line.get("agentId"):
                continue
            if line["type"] in ("user.message", "tool.execution_complete"):
                seen.append(line)
            elif line["type"] == "session.compaction_start":
                summarised = len(seen)
            elif line["type"] == "session.compaction_complete" and line["data"]["success"]:
                del seen[:summarised]
        return seen if lines else None

    def loads_instructions(self) -> bool:
        return not self.subagent or self.text("agent_type") == "general-purpose"

    def prompt(self) -> str:
        text = super().prompt()
        return text.partition(_PLAN_REQUEST)[2] if text.startswith(_PLAN_PREFIX) else text

    def tool_output(self) -> str:
        return str(self.mapping("toolResult").get("textResultForLlm", ""))

    def shell_failure(self) -> str | None:
        # A command that fails counts as a successful tool call. Its status is the result's last line.
        output, _, status = self.tool_output().rpartition("\n")
        has_failed = " with exit code " in status and not status.endswith(" 0>")
        return output if has_failed else None

    def read_line(self, transcript: "Transcript", line: "Line") -> None:
        data = line["data"]
        if line["type"] in ("session.start", "session.resume", "session.context_changed"):
            transcript.locate(data.get("sessionId"), data.get("context", data).get("cwd"))
        elif line["type"] == "user.message":
            is_typed = data.get("source", "user") == "user" and not line.get("agentId")
            if is_typed and not data.get("isAutopilotContinuation"):
                transcript.add_message(data["content"], line.get("id"))
        elif line["type"] == "tool.execution_start":
            arguments = data.get("arguments")
            command = arguments.get("command") if isinstance(arguments, dict) else ""
            transcript.add_tool(data["toolCallId"], data["toolName"], command)
        elif data.get("success") is False or data.get("shellExecution", {}).get("exitCode"):
            transcript.recordings.pop(data.get("toolCallId"), None)

    def automatic_prompt(self, line: "Line") -> str:
        # The prompt hook gets a message after commands and pastes are expanded. Only `content` was typed.
        return str(line["data"].get("transformedContent", "")) if line["type"] == "user.message" else ""

    def context_answer(self, text: str) -> JsonObject:
        return {"additionalContext": text}

    def refusal(self, reason: str) -> JsonObject:
        return {"permissionDecision": "deny", "permissionDecisionReason": reason}

    def with_notice(self, answer: JsonObject, notice: str) -> list[JsonObject]:
        return [{"type": "progress", "message": notice}, *filter(None, [answer])]
