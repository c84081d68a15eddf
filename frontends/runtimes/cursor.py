"""The adapter for Cursor."""

import os

from . import BaseAdapter, JsonObject, parse_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .tool_use import ToolUse
    from .transcript import Line, Transcript


class Adapter(BaseAdapter):
    shell_tool = "Shell"
    before_tool_event = "preToolUse"
    may_lack_transcript = True
    shows_messages = False

    def __init__(self, runtime: str, event: str, payload: JsonObject) -> None:
        super().__init__(runtime, event, payload)
        self.session = self.text("conversation_id") or self.session
        self._result = payload.get("tool_output")
        if self.text("tool_output").startswith("{"):
            try:  # noqa: SIM105 (`contextlib` is slow to import)
                self._result = parse_json(self.text("tool_output"))
            except (ValueError, RecursionError):
                pass

    def folder(self) -> str:
        # Never fall back to `os.getcwd()`: Cursor runs hooks in its own folder.
        roots = self.payload.get("workspace_roots")
        if isinstance(roots, list) and roots and isinstance(roots[0], str):
            return roots[0]
        return self.text("cwd") or os.sep

    def resets_context(self) -> bool:
        # Cursor runs no start hook after compaction, so treat the context as lost just before it.
        return self.event == "pre-compact" or super().resets_context()

    def subagent_task(self) -> None:
        return None

    def tool_call(self) -> "ToolUse":
        use = super().tool_call()
        # With several roots, a tool may run in another one than the first.
        use.folder = os.path.join(use.folder, self.text("cwd"))
        return use

    def tool_output(self) -> str:
        from .tool_use import text_in

        return text_in(self._result)

    def takes_context(self) -> bool:
        return self.text("hook_event_name") != "postToolUseFailure"

    def shell_failure(self) -> str | None:
        return self.tool_output() if isinstance(self._result, dict) and self._result.get("exitCode") else None

    def is_repeated_stop(self) -> bool:
        return bool(self.payload.get("loop_count")) or super().is_repeated_stop()

    def has_finished(self) -> bool:
        return self.text("status") == "completed" and super().has_finished()

    def read_line(self, transcript: "Transcript", line: "Line") -> None:
        from .claude import read_claude_line

        read_claude_line(transcript, line)

    def context_answer(self, text: str) -> JsonObject:
        answer: JsonObject = {"continue": True} if self.event == "prompt" else {}
        return answer | {"additional_context": text}

    def refusal(self, reason: str) -> JsonObject:
        return {"permission": "deny", "agent_message": reason, "user_message": reason}

    def continue_answer(self, text: str) -> JsonObject:
        return {"followup_message": text}
