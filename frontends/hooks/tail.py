"""Looks up the latest lines of a transcript, for what a hook's payload leaves out."""

import json
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_TAIL_BYTES = 200_000


def codex_command(path: str, call_id: str, output_length: int) -> "dict[str, Any] | None":
    """The finished command of this call, with its `exit_code` and `cwd`."""
    # Its line holds the output, escaped.
    for line in _lines_with(path, call_id, _TAIL_BYTES + 6 * output_length) if call_id else ():
        item = _at(line, "payload", "item")
        if isinstance(item, dict) and item.get("id") == call_id and "exit_code" in item:
            return item
    return None


def claude_task(path: str, agent_type: str) -> str:
    """The task of the subagent that is starting. Of several that start together, nothing says which it is."""
    tasks: dict[str, str] = {}
    for line in reversed(_lines_with(path, '"tool_use', _TAIL_BYTES)):
        content = _at(line, "message", "content")
        for block in content if isinstance(content, list) else ():
            tasks.pop(str(_at(block, "tool_use_id")), None)
            kind = _at(block, "input", "subagent_type") or "general-purpose"
            if _at(block, "name") in ("Agent", "Task") and kind == agent_type:
                tasks[str(_at(block, "id"))] = str(_at(block, "input", "prompt") or "")
    return next(iter(tasks.values())) if len(tasks) == 1 else ""


def _lines_with(path: str, text: str, most_bytes: int) -> list[object]:
    """The latest first."""
    try:
        with open(path, "rb") as file:
            file.seek(max(os.fstat(file.fileno()).st_size - most_bytes, 0))
            lines = file.read().split(b"\n")
    except (OSError, ValueError):
        return []
    wanted = text.encode(errors="replace")
    return [_parsed(line) for line in reversed(lines) if wanted in line]


def _parsed(line: bytes) -> object:
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return None


def _at(value: object, *keys: str) -> object:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
