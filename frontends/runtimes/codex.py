"""The adapter for Codex."""

import os

from ...memory.limits import REQUEST_BYTES
from . import BaseAdapter, JsonObject, parse_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .tool_use import ToolUse
    from .transcript import Line, Transcript

_NOT_TOOLS = ("AgentMessage", "HookPrompt", "Reasoning", "Plan", "ContextCompaction", "SubAgentActivity")
_CODE_MODE_CALLS = ("exec", "wait")
_TRUST_KEYS = {"prompt": ":user_prompt_submit:", "before-tool": ":pre_tool_use:"}
_MOST_BASES = 20
_MOST_BYTES_PER_CHARACTER = 6  # A JSON escape such as \u001b.


class Adapter(BaseAdapter):
    passes_variables = False
    stop_reminder_is_quiet = False  # Codex collapses the answer that came before the reminder.
    rewind_markers = (b'"thread_rolled_back"',)

    def is_headless(self) -> bool:
        return _is_headless(self._header().get("source"))

    def has_history(self) -> bool:
        is_forked_subagent = self.event == "subagent-start" and self._header().get("id") == self.subagent
        return bool(self.parent_session()) if is_forked_subagent else super().has_history()

    def parent_session(self) -> str:
        return str(self._header().get("forked_from_id") or "")

    def is_rewind(self, line: "Line", last_id: str) -> bool:
        # Older versions log this. Newer ones resume the session with a new transcript.
        return bool(line["payload"]["type"] == "thread_rolled_back")

    def history(self) -> "list[Line] | None":
        from .transcript import value_at

        turns: list[list[Line]] = [[]]
        lines = self._lines_with_base(self.transcript_path)
        for line in lines:
            if (kind := value_at(line, "payload", "type")) == "task_started":
                turns.append([])
            elif kind == "thread_rolled_back":
                del turns[max(len(turns) - int(line["payload"]["num_turns"]), 1) :]
            elif line.get("type") == "compacted":
                turns = [[line]]
            elif line.get("type") == "response_item":
                turns[-1].append(line)
        return [line for turn in turns for line in turn] if lines else None

    def _lines_with_base(self, path: str, end: object = None, depth: int = 0) -> "list[Line]":
        """After a fork or a rewind, a transcript names the part of an earlier one that it continues."""
        from glob import escape

        from .transcript import recent_lines, value_at

        lines = recent_lines(path, end)
        base = value_at(lines[0], "payload", "history_base") if lines else None
        is_compacted = any(line.get("type") == "compacted" for line in lines)
        if not isinstance(base, dict) or is_compacted or depth > _MOST_BASES:
            return lines
        # A rewound session's file has two ids in its name, and the last is its own.
        found = self.runtime.folder.glob(f"sessions/*/*/*/*{escape(base['thread_id'])}.jsonl")
        return self._lines_with_base(str(next(found, "")), base.get("end_byte_offset"), depth + 1) + lines

    def _header(self) -> "Line":
        try:
            with open(self.transcript_path, "rb") as file:
                return dict(parse_json(file.readline(REQUEST_BYTES).decode())["payload"])
        except (OSError, ValueError, LookupError, TypeError):
            return {}

    def distrusts_hook(self, event: str) -> bool:
        # Codex runs only the hooks that the user has trusted, and lists those in its configuration.
        config = self._config()
        return ":session_start:" in config and _TRUST_KEYS[event] not in config

    def _config(self) -> str:
        try:
            return (self.runtime.folder / "config.toml").read_text("utf-8", "replace")
        except OSError:
            return ""

    def runs_hook(self, place: tuple[str, int, int], matcher: str, hook: JsonObject) -> bool:
        import re
        import tomllib

        states = tomllib.loads(self._config()).get("hooks", {}).get("state", {})
        event = re.sub(r"\B([A-Z])", r"_\1", place[0]).lower()
        folders = (self.runtime.folder, self.runtime.folder.resolve())
        keys = (f"{folder / self.runtime.hooks_file}:{event}:{place[1]}:{place[2]}" for folder in folders)
        state: JsonObject = next((states[key] for key in keys if key in states), {})
        if not state.get("enabled", True):
            return False
        # The plugin's hook is running. If its hash is not among the stored ones, Codex may compute them in
        # another way, and a match for `setup`'s proves nothing. It is better to answer twice than never.
        with open(f"{os.environ['CLAUDE_PLUGIN_ROOT']}/hooks/codex.json", encoding="utf-8") as file:
            [own] = parse_json(file.read())["hooks"][place[0]]
        own_hash = _trust_hash(event, own.get("matcher", ""), own["hooks"][0])
        is_reproduced = any(one.get("trusted_hash") == own_hash for one in states.values())
        if is_reproduced and state.get("trusted_hash") == _trust_hash(event, matcher, hook):
            return True
        from ...memory.processes import ancestors

        codex = next((one.arguments for one in ancestors() if one.program.startswith("codex")), [])
        return "--dangerously-bypass-hook-trust" in codex

    def tool_use(self) -> "ToolUse":
        use = super().tool_use()
        # Only the transcript has the exit code and folder.
        if use.is_shell and (item := self._command_item(len(use.output))):
            use.failure = use.output if item["exit_code"] else None
            if os.path.isdir(folder := str(item.get("cwd") or "").removeprefix("file://")):
                use.folder = folder
        return use

    def _command_item(self, output_length: int) -> "Line | None":
        """Find this command's result in the transcript. A longer output makes the search go further back."""
        from .transcript import last_lines_with, value_at

        if not (call_id := self.text("tool_use_id")):
            return None
        lines = last_lines_with(self.transcript_path, call_id, _MOST_BYTES_PER_CHARACTER * output_length)
        for line in reversed(lines):
            item = value_at(line, "payload", "item")
            if isinstance(item, dict) and item.get("id") == call_id and "exit_code" in item:
                return item
        return None

    def read_line(self, transcript: "Transcript", line: "Line") -> None:
        payload = line["payload"]
        if line.get("type") == "session_meta":
            # A fork repeats its parent's header after its own.
            if not transcript.session:
                transcript.is_headless = _is_headless(payload.get("source"))
                transcript.locate(payload.get("id"), payload.get("cwd"))
                transcript.parent = str(payload.get("forked_from_id") or "")
        elif line.get("type") == "turn_context":
            transcript.locate(None, payload.get("cwd"))
        elif payload["type"] == "task_started":
            transcript.is_scripted_turn = (payload.get("turn_attribution") or {}).get(
                "turn_trigger"
            ) == "exec"
        elif payload["type"] == "user_message":
            transcript.add_message(payload["message"])
        elif payload["type"] in ("function_call", "custom_tool_call"):
            # Older Codex versions log only this line. Newer ones add an `item_completed`, which replaces
            # it. Skip a code-mode call (a script that calls tools): each of those tools is logged
            # separately.
            if payload["name"] not in _CODE_MODE_CALLS:
                transcript.add_tool(payload.get("call_id") or transcript.line, payload["name"])
        elif payload["type"] == "item_completed":
            item = payload["item"]
            if item["type"] == "UserMessage":
                transcript.add_message(item["content"])
            elif item["type"] not in _NOT_TOOLS:
                name = f"{item['server']} {item['tool']}" if "server" in item else item["type"]
                failed = bool(item.get("exit_code")) or item.get("status") in ("failed", "declined")
                key = item.get("id") or transcript.line
                transcript.add_tool(key, name, item.get("command"), failed=failed)


def _is_headless(source: object) -> bool:
    # A subagent's source is an object. It counts as headless too.
    return source in ("exec", "mcp") or isinstance(source, dict)


def _trust_hash(event: str, matcher: str, hook: JsonObject) -> str:
    """Return the hash that Codex stores for a trusted hook. It skips a hook that has changed since."""
    import json
    from hashlib import sha256

    group = {"event_name": event, "matcher": matcher, "hooks": [{"async": False, "timeout": 600} | hook]}
    fields = {key: value for key, value in group.items() if value}
    text = json.dumps(fields, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{sha256(text.encode()).hexdigest()}"
