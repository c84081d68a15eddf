"""The adapter for Gemini CLI.

It has no events for subagents, so the call of its delegating tool marks a subagent's start and end.
"""

from . import BaseAdapter, JsonObject
from .typed import REMINDER_PREFIX

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .transcript import Line, Transcript

DELEGATING_TOOL = "invoke_agent"
_STATUS_LINES = 5


class Adapter(BaseAdapter):
    shell_tool = "run_shell_command"
    before_tool_event = "BeforeTool"
    names_subagents = False
    stop_reminder_is_quiet = False  # Gemini CLI shows it as a failure.
    rewind_markers = (b'"$rewindTo"', b'"removeIds"')

    def __init__(self, runtime: str, event: str, payload: JsonObject) -> None:
        super().__init__(runtime, event, payload)
        if event == "tool" and self.tool == DELEGATING_TOOL and not self.is_tool_result():
            self.event = "subagent-start"

    def prompt(self) -> str:
        # Gemini CLI can put the start hook's output before the first prompt. Remove it.
        text = super().prompt()
        return text.partition("</hook_context>")[2].strip() if text.startswith("<hook_context>") else text

    def is_rewind(self, line: "Line", last_id: str) -> bool:
        return "$rewindTo" in line or bool(line["$patch"]["removeIds"])

    def history(self) -> "list[Line] | None":
        from .transcript import recent_lines

        # Resuming removes the brief, but only after the start hook has run.
        if self.event == "session-start" or not (lines := recent_lines(self.transcript_path)):
            return None
        messages: dict[object, Line] = {}
        for line in lines:
            if "id" in line:
                messages[line["id"]] = line
            while line.get("$rewindTo") in messages:
                messages.popitem()
            for key in line.get("$patch", {}).get("removeIds", ()):
                messages.pop(key, None)
        return list(messages.values())

    def subagent_task(self) -> str | None:
        task = self.mapping("tool_input").get("prompt")
        return task if isinstance(task, str) else None

    def ends_subagent(self) -> bool:
        return self.tool == DELEGATING_TOOL

    def tool_output(self) -> str:
        return super().tool_output().replace("Output: ", "\n", 1)

    def shell_failure(self) -> str | None:
        from .tool_use import as_text

        response = self.mapping("tool_response")
        content = as_text(response.get("llmContent"))
        # Search only the last lines: the command's own output comes first, and may contain anything.
        codes = [line for line in content.split("\n")[-_STATUS_LINES:] if line.startswith("Exit Code: ")]
        if response.get("error") or (codes and codes[-1] != "Exit Code: 0"):
            return as_text(response.get("returnDisplay")) or content
        return None

    def read_line(self, transcript: "Transcript", line: "Line") -> None:
        if "sessionId" in line and "type" not in line:
            transcript.locate(line.get("sessionId"), None)
            transcript.is_headless = line.get("kind") == "subagent"
            return
        # A message is logged again each time that it grows, so use its id to replace the earlier copy.
        key = line.get("id") or transcript.line
        if line["type"] == "user":
            # If the prompt was expanded, `displayContent` is the original. A turn that a stop hook started
            # repeats the previous prompt there.
            is_reminder = REMINDER_PREFIX in str(line["content"])
            content = (not is_reminder and line.get("displayContent")) or line["content"]
            transcript.add_message(content, key, replaces=True)
        for position, tool in enumerate(line.get("toolCalls") or ()):
            failed = tool.get("status") in ("error", "cancelled") or "Exit Code: " in str(tool.get("result"))
            command = tool.get("args", {}).get("command")
            transcript.add_tool((key, position), tool["name"], command, failed=failed)

    def event_name(self) -> str:
        return {"prompt": "BeforeAgent", "tool": "AfterTool"}.get(self.event) or super().event_name()

    def refusal(self, reason: str) -> JsonObject:
        return {"decision": "deny", "reason": reason}

    def subagent_answer(self, texts: list[str]) -> JsonObject:
        # Gemini CLI ignores added context here, so append to the task. It needs all the arguments back.
        prompt = "\n\n".join(filter(None, [self.subagent_task(), *texts]))
        arguments = self.mapping("tool_input") | {"prompt": prompt}
        return {"hookSpecificOutput": {"hookEventName": self.before_tool_event, "tool_input": arguments}}
