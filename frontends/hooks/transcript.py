"""Reads what happened in a session from any runtime's transcript.

No runtime promises its format, so a line that is unknown or half-written is skipped. Text that a runtime
or one of our own hooks put in the user's mouth is removed, or memory would be its own evidence.
"""

import json
import re
from collections.abc import Iterator

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Line = dict[str, Any]

REQUEST_PREFIX = "[dreamfold]"
"""Opens our request for a wrap-up, which Gemini and Cursor keep as if the user had typed it."""

_EDITING_TOOLS = {"edit", "multiedit", "write", "notebookedit", "strreplace", "delete", "applypatch"}
_EDITING_TOOLS |= {"editfile", "writefile", "searchreplace", "replace", "filechange"}
_NOT_TOOLS = ("AgentMessage", "HookPrompt", "Reasoning", "Plan", "ContextCompaction")
_RECORDING_COMMAND = (
    r"""(?:^|[\s/;&|("'])dreamfold["']?\s+(?:--home[ =]\S+\s+)?(?:remember|wrap-up)\b(?! (?:-h|--help))"""
)
_INJECTED = r"(?s)<(\w+[-_][\w-]+|timestamp)(?:\s[^>]*)?>.*?</\1>"


class Session:
    def __init__(self) -> None:
        self.messages: dict[object, str] = {}
        self.tools: dict[object, str] = {}
        """The name of each tool call, by its id."""
        self.recordings: set[object] = set()
        """The ids of the calls that recorded something."""
        self.is_headless = False

    @property
    def edits(self) -> int:
        return sum(name.lower().replace("_", "") in _EDITING_TOOLS for name in self.tools.values())

    def said(self) -> list[str]:
        """What the user typed, oldest first."""
        return [text for text in map(_typed, self.messages.values()) if text]

    def add_message(self, key: object, content: object) -> None:
        parts = content if isinstance(content, list) else [{"text": content}]
        texts = [part.get("text") for part in parts if isinstance(part, dict)]
        self.messages[key] = "\n".join(text for text in texts if isinstance(text, str))

    def add_tool(self, key: object, name: str, command: object = "", *, failed: bool = False) -> None:
        self.tools[key] = name
        if not failed and _records(name, command):
            self.recordings.add(key)
        else:
            self.recordings.discard(key)


def read_session(runtime: str, path: str) -> Session | None:
    """None if there is no transcript to read."""
    session = Session()
    read_line = {"codex": _read_codex, "gemini": _read_gemini}.get(runtime, _read_claude)
    try:
        for number, line in enumerate(_lines(path)):
            try:
                read_line(session, line, number)
            except (AttributeError, LookupError, TypeError):
                continue
    except (OSError, ValueError):
        return None
    return session


def _lines(path: str) -> "Iterator[Line]":
    with open(path, "rb") as file:
        for line in file:
            try:
                yield json.loads(line)
            except (ValueError, RecursionError):
                continue


def _read_claude(session: Session, line: "Line", number: int) -> None:
    """Cursor's lines are like Claude Code's, with `role` in place of `type`."""
    speaker = line.get("type") or line["role"]
    if speaker not in ("user", "assistant") or line.get("isMeta") or line.get("isSidechain"):
        return
    content = line["message"]["content"]
    if speaker == "user" and not line.get("isCompactSummary"):
        session.add_message(number, content)
    for position, block in enumerate(content if isinstance(content, list) else ()):
        if block["type"] == "tool_use":
            given = block.get("input")
            command = given.get("command") if isinstance(given, dict) else ""
            session.add_tool(block.get("id") or (number, position), block["name"], command)
        elif block["type"] == "tool_result" and block.get("is_error"):
            session.recordings.discard(block["tool_use_id"])


def _read_codex(session: Session, line: "Line", number: int) -> None:
    payload = line["payload"]
    if line["type"] == "session_meta":
        # A subagent's source is an object.
        session.is_headless = payload["source"] in ("exec", "mcp") or isinstance(payload["source"], dict)
    elif payload["type"] == "user_message":
        session.add_message(number, payload["message"])
    elif payload["type"] in ("function_call", "custom_tool_call"):
        # Older versions write no item for a call. Where one follows, it has the same id and wins.
        session.add_tool(payload.get("call_id") or number, payload["name"])
    elif payload["type"] == "item_completed":
        item = payload["item"]
        if item["type"] == "UserMessage":
            session.add_message(number, item["content"])
        elif item["type"] not in _NOT_TOOLS:
            name = f"{item['server']} {item['tool']}" if "server" in item else item["type"]
            failed = bool(item.get("exit_code")) or item.get("status") in ("failed", "declined")
            session.add_tool(item.get("id") or number, name, item.get("command"), failed=failed)


def _read_gemini(session: Session, line: "Line", number: int) -> None:
    # A message is written again each time that it grows, under the same id.
    key = line.get("id") or number
    if line["type"] == "user":
        session.add_message(key, line["content"])
    for position, tool in enumerate(line.get("toolCalls") or ()):
        failed = tool.get("status") in ("error", "cancelled") or "Exit Code: " in str(tool.get("result"))
        session.add_tool((key, position), tool["name"], tool.get("args", {}).get("command"), failed=failed)


def _records(tool: str, command: object) -> bool:
    if "dreamfold" in tool:
        return tool.endswith(("remember", "wrap_up", "wrap-up"))
    text = " ".join(map(str, command)) if isinstance(command, list) else str(command)
    return "dreamfold" in text and re.search(_RECORDING_COMMAND, text) is not None


def _typed(text: str) -> str:
    if "<" in text:
        # Cursor wraps the user's own words in a tag. Any other such tag holds a runtime's or our own text.
        text = re.sub(_INJECTED, "", text.replace("<user_query>", "").replace("</user_query>", ""))
    text = text.partition(REQUEST_PREFIX)[0].strip()
    return "" if text.startswith(("Stop hook feedback", "[Request interrupted", "Caveat:")) else text
