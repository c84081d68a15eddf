"""Adapters: one module per runtime, which reads its hook payloads and transcripts and formats our answers.

A hook loads only its own runtime's adapter. An adapter imports nothing slow at module level.
"""

import os

from ...memory.runtimes import RUNTIMES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .tool_use import ToolUse
    from .transcript import Line, Transcript

JsonObject = dict[str, object]

_HEADLESS_FLAGS = {"-p", "--prompt", "--print"}
_MOST_SEARCHED_BYTES = 2_000_000


def load_adapter(runtime: str, event: str = "", payload: JsonObject | None = None) -> "BaseAdapter":
    """Import a runtime's module, and return its `Adapter` for one hook call."""
    module = __import__(f"{__name__}.{runtime.replace('-', '_')}", fromlist=["Adapter"])
    adapter: BaseAdapter = module.Adapter(runtime, event, payload or {})
    return adapter


class BaseAdapter:
    """One hook's payload. The defaults follow Claude Code's protocol, which most runtimes copied."""

    shell_tool = "Bash"
    recording_tool = ""
    """The MCP tool that reminders recommend, if `setup` cannot allow the `wrap-up` command."""
    before_tool_event = "PreToolUse"
    names_subagents = True
    """The runtime's payloads say which subagent is calling."""
    passes_variables = True
    """The session's hooks, shell and MCP server have the environment that the user started it with."""
    stop_reminder_is_quiet = True
    """A reminder from the stop hook neither hides the agent's answer nor looks like an error."""
    shows_messages = True
    """The runtime shows a hook's notice to the user."""
    may_lack_transcript = False
    """True if transcripts are optional. A turn without one then counts towards the reminder to record."""
    rewind_markers: tuple[bytes, ...] = ()
    """Only the transcript's lines that contain one of these are passed to `is_rewind`."""
    logs_rewind_late = False
    """A rewind shows in the transcript only after the next prompt's hook has run."""

    def __init__(self, runtime: str, event: str, payload: JsonObject) -> None:
        self.runtime, self.payload = RUNTIMES[runtime], payload
        self.event = event
        """Our name for the event, as on the hook's command line."""
        self.session = self.text("session_id")
        self.subagent = self.text("agent_id")
        self.tool = self.text("tool_name")
        self.transcript_path = self.text("transcript_path")

    def text(self, key: str) -> str:
        value = self.payload.get(key)
        return value if isinstance(value, str) else ""

    def mapping(self, key: str) -> JsonObject:
        value = self.payload.get(key)
        return value if isinstance(value, dict) else {}

    def folder(self) -> str:
        """Return the agent's working directory."""
        return self.text("cwd") or os.getcwd()

    def is_duplicate(self) -> bool:
        """Return whether another runtime's hook handles the same event."""
        return False

    def is_planning(self) -> bool:
        return self.text("permission_mode") == "plan"

    def is_headless(self) -> bool:
        """Return whether a script runs the agent, rather than a person."""
        from ...memory.processes import ancestors

        agent = next((process for process in ancestors() if process.program in self.runtime.processes), None)
        if agent is None:
            return False
        flags = {argument.partition("=")[0] for argument in agent.arguments}
        return not agent.has_terminal or not flags.isdisjoint(_HEADLESS_FLAGS) or _is_piped(agent.id)

    def distrusts_hook(self, event: str) -> bool:
        """Return whether the runtime runs our start hook, but refuses to run the hook for `event`."""
        return False

    def runs_hook(self, place: tuple[str, int, int], matcher: str, hook: JsonObject) -> bool:
        """Return whether this session runs a hook of the settings. `place` is its event and position."""
        return True

    def resets_context(self) -> bool:
        """Return whether this event clears the agent's context, so that entries must be given again."""
        if self.event == "pre-compact":
            return bool(self.subagent)  # Codex runs no start hook after a subagent's compaction.
        return self.event == "session-start" and not self.has_history()

    def has_history(self) -> bool:
        """Return whether a starting session or subagent continues an earlier conversation."""
        return self.text("source") in ("resume", "fork")

    def leaves_brief_to_prompt(self) -> bool:
        """Return whether the prompt hook gives this starting session its brief."""
        return False

    def parent_session(self) -> str:
        """Return the session that a starting fork was copied from, if it can be found."""
        return ""

    def history(self) -> "list[Line] | None":
        """Return the transcript's lines that the model still sees, or None if that cannot be known now."""
        return None

    def find_rewind(self, position: str) -> tuple[bool, str]:
        """Search the lines after `position` for a rewind. Also return the position for the next search."""
        offset, _, last_id = position.partition(" ")
        start, found = int(offset) if offset.isdecimal() else 0, False
        try:
            with open(self.transcript_path, "rb") as file:
                size = os.fstat(file.fileno()).st_size
                if not 0 <= size - start <= _MOST_SEARCHED_BYTES:
                    start, last_id = max(size - _MOST_SEARCHED_BYTES, 0), ""
                file.seek(start)
                *lines, unfinished = file.read(size - start).split(b"\n")
        except (OSError, ValueError):
            return False, position or "0"
        for data in lines:
            if any(marker in data for marker in self.rewind_markers):
                try:
                    line = parse_json(data.decode())
                    found = found or self.is_rewind(line, last_id)
                    last_id = "".join(line.get("uuid", last_id).split())
                except (ValueError, RecursionError, AttributeError, LookupError, TypeError):
                    continue
        return found, f"{size - len(unfinished)} {last_id}"

    def is_rewind(self, line: "Line", last_id: str) -> bool:
        """Return whether a transcript's line discards messages. `last_id` is the `uuid` before it."""
        return False

    def loads_instructions(self) -> bool:
        """Return whether this context gets the runtime's instruction files, such as CLAUDE.md."""
        return True

    def switches_session(self) -> bool:
        """Return whether this session replaces another one and keeps that one's MCP server."""
        return False

    def prompt(self) -> str:
        """Return the prompt, with any pastes and editor context."""
        return self.text("prompt")

    def typed_prompt(self) -> str:
        """Return the part of the prompt that a person typed: "" in a headless or subagent's session."""
        from .typed import typed_text

        typed = "" if self.subagent else typed_text(self.prompt())
        return "" if typed and self.is_headless() else typed

    def subagent_task(self) -> str | None:
        """Return a starting subagent's task: "" if it is unknown, None if the subagent cannot be briefed."""
        return ""

    def ends_subagent(self) -> bool:
        """Return whether this tool call ran a subagent. Needed only if `names_subagents` is False."""
        return False

    def is_tool_result(self) -> bool:
        return bool(self.tool) and self.text("hook_event_name") != self.before_tool_event

    def tool_call(self) -> "ToolUse":
        """Return the tool call without its outcome."""
        from .tool_use import ToolUse

        return ToolUse(self.tool, self.mapping("tool_input"), self.folder(), self.tool == self.shell_tool)

    def tool_use(self) -> "ToolUse":
        use = self.tool_call()
        use.output = self.tool_output() if use.is_shell or use.reads_a_log() else ""
        if use.is_shell and not self.payload.get("is_interrupt"):
            use.failure = self.text("error") or self.text("error_message") or self.shell_failure()
        is_error = "Failure" in self.text("hook_event_name") or self.mapping("tool_response").get("error")
        use.has_failed = bool(is_error)
        return use

    def tool_output(self) -> str:
        from .tool_use import text_in

        return text_in(self.payload.get("tool_response"))

    def takes_context(self) -> bool:
        """Return whether the runtime gives this event's answer to the agent."""
        return True

    def shell_failure(self) -> str | None:
        """Return the output of a command that failed without an `error` in the payload, else None."""
        return None

    def is_repeated_stop(self) -> bool:
        """Return whether the agent is stopping again after a stop hook made it continue."""
        return bool(self.payload.get("stop_hook_active"))

    def has_finished(self) -> bool:
        """Return whether the agent stopped because its work is complete."""
        return not self.payload.get("background_tasks")

    def read_transcript(self, start: int = 0) -> "Transcript | None":
        """Parse the transcript from byte `start` on. Return None if it cannot be read."""
        from .transcript import read_transcript

        transcript = read_transcript(self.transcript_path, self.read_line, start)
        if transcript and self.is_headless():
            transcript.is_headless = True
        return transcript

    def read_line(self, transcript: "Transcript", line: "Line") -> None:
        """Add the user's messages and the tool calls in one JSON line to `transcript`."""
        raise NotImplementedError

    def automatic_prompt(self, line: "Line") -> str:
        """Return a transcript line's prompt if no person typed it, which the prompt hook cannot tell."""
        return ""

    def event_name(self) -> str:
        """Return the runtime's name for the event, for a payload that does not include it."""
        if self.event == "tool":
            return "PostToolUseFailure" if self.text("error") else "PostToolUse"
        return "UserPromptSubmit" if self.event == "prompt" else self.event.title().replace("-", "")

    def context_answer(self, text: str) -> JsonObject:
        """Return the answer that adds `text` to the agent's context."""
        name = self.text("hook_event_name") or self.event_name()
        return {"hookSpecificOutput": {"hookEventName": name, "additionalContext": text}}

    def subagent_answer(self, texts: list[str]) -> JsonObject:
        """Return the answer that gives `texts` to a starting subagent."""
        return self.context_answer(join_texts(*texts))

    def refusal(self, reason: str) -> JsonObject:
        """Return the answer that stops a tool call, and gives the agent the reason."""
        decision = {"permissionDecision": "deny", "permissionDecisionReason": reason}
        return {"hookSpecificOutput": {"hookEventName": self.before_tool_event, **decision}}

    def continue_answer(self, text: str) -> JsonObject:
        """Return the stop hook's answer that makes the agent continue with `text`."""
        return {"decision": "block", "reason": text}

    def with_notice(self, answer: JsonObject, notice: str) -> list[JsonObject]:
        """Return what to print, one object to a line, to give `answer` and show `notice` to the user."""
        return [answer | {"systemMessage": notice}]


class _JsonOptions:
    strict, object_hook, object_pairs_hook = True, None, None
    parse_int, parse_float, parse_constant = int, float, float


def parse_json(text: str) -> "Any":
    """Like `json.loads`, but call its C scanner directly: importing `json` would add 5% to a hook's time."""
    try:
        from _json import make_scanner

        value, end = make_scanner(_JsonOptions)(text, 0)  # type: ignore[arg-type]
        if not text[end:].strip():
            return value
    except Exception:
        pass  # Let `json` report the error.
    import json

    return json.loads(text)


def join_texts(*texts: str) -> str:
    return "\n\n".join(text.strip("\n") for text in texts if text)


def _is_piped(process: str) -> bool:
    """Return whether a process's input or output is redirected. Always False outside Linux."""
    try:
        targets = [os.readlink(f"/proc/{process}/fd/{descriptor}") for descriptor in (0, 1)]
    except OSError:
        return False
    return not all(target.startswith(("/dev/pts/", "/dev/tty")) for target in targets)
