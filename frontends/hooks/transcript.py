"""Reads what happened in a session from any runtime's transcript.

No runtime promises its format, so a line that is unknown or half-written is skipped. Text that a runtime
or one of our own hooks put in the user's mouth is removed, or memory would be its own evidence.
"""

import json
import os

from .tool_use import is_editing, is_recording

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Line = dict[str, Any]

REMINDER_PREFIX = "[dreamfold]"
"""Opens our reminder to record, which Gemini and Cursor can keep as if the user had typed it."""

_NOT_TOOLS = ("AgentMessage", "HookPrompt", "Reasoning", "Plan", "ContextCompaction", "SubAgentActivity")
_CODE_MODE_CALLS = ("exec", "wait")
_TAG = r"<(/?)([^\W_]+[-_][\w-]+|timestamp)(?:\s[^<>]*)?>"


class TranscriptMessage:
    def __init__(self, text: str, line: int, time: str) -> None:
        self.text, self.line = text, line
        self.time = time
        """In ISO form; empty where the transcript has none."""


class Session:
    def __init__(self) -> None:
        self.messages: dict[object, TranscriptMessage] = {}
        self.tools: dict[object, str] = {}
        """The name of each tool call, by its id."""
        self.recordings: dict[object, int] = {}
        """The line of each call that recorded something, by its id."""
        self.end = 0
        """Where the last whole line ends."""
        self.line, self.time = 0, ""
        """The number and the time of the line that is being read."""

    @property
    def edits(self) -> int:
        return sum(map(is_editing, self.tools.values()))

    def said(self) -> list[TranscriptMessage]:
        """What the user typed, oldest first."""
        return [message for message in self.messages.values() if message.text]

    def add_message(self, content: object, key: object = None) -> None:
        parts = content if isinstance(content, list) else [{"text": content}]
        texts = [part.get("text") for part in parts if isinstance(part, dict)]
        typed = _typed("\n".join(text for text in texts if isinstance(text, str)))
        self.messages[key or self.line] = TranscriptMessage(typed, self.line, self.time)

    def add_tool(self, key: object, name: str, command: object = "", *, failed: bool = False) -> None:
        self.tools[key] = name
        if not failed and is_recording(name, command):
            self.recordings[key] = self.line
        else:
            self.recordings.pop(key, None)


def read_session(runtime: str, path: str, start: int = 0) -> Session | None:
    """The session from byte `start` on. None if there is no transcript to read."""
    session = Session()
    read_line = {"codex": _read_codex, "gemini": _read_gemini}.get(runtime, _read_claude)
    try:
        with open(path, "rb") as file:
            if 0 < start <= os.fstat(file.fileno()).st_size:
                session.end = file.seek(start)
            for data in file:
                session.line += 1
                session.end += len(data) if data.endswith(b"\n") else 0
                try:
                    line = json.loads(data)
                    session.time = str(line.get("timestamp") or "")
                    read_line(session, line)
                except (ValueError, RecursionError, AttributeError, LookupError, TypeError):
                    continue
    except (OSError, ValueError):
        return None
    return session


def is_codex_headless(path: str) -> bool:
    try:
        with open(path, "rb") as file:
            source = json.loads(file.readline())["payload"]["source"]
    except (OSError, ValueError, LookupError, TypeError):
        return False
    # A subagent's source is an object.
    return source in ("exec", "mcp") or isinstance(source, dict)


def _read_claude(session: Session, line: "Line") -> None:
    """Cursor's lines are like Claude Code's, with `role` in place of `type`."""
    speaker = line.get("type") or line["role"]
    if line.get("isMeta") or line.get("isSidechain"):
        return
    if speaker == "attachment" and _is_typed_meanwhile(line["attachment"]):
        session.add_message(line["attachment"]["prompt"])
    if speaker not in ("user", "assistant"):
        return
    content = line["message"]["content"]
    if speaker == "user" and not line.get("isCompactSummary"):
        session.add_message(content)
    for position, block in enumerate(content if isinstance(content, list) else ()):
        if block["type"] == "tool_use":
            given = block.get("input")
            command = given.get("command") if isinstance(given, dict) else ""
            session.add_tool(block.get("id") or (session.line, position), block["name"], command)
        elif block["type"] == "tool_result" and block.get("is_error"):
            session.recordings.pop(block["tool_use_id"], None)


def _is_typed_meanwhile(attachment: "Line") -> bool:
    """Notices of background tasks and messages from other agents wait in the same queue."""
    origin = (attachment.get("origin") or {}).get("kind", "human")
    is_prompt = attachment.get("commandMode", "prompt") == "prompt"
    return bool(attachment["type"] == "queued_command" and origin == "human" and is_prompt)


def _read_codex(session: Session, line: "Line") -> None:
    payload = line["payload"]
    if payload["type"] == "user_message":
        session.add_message(payload["message"])
    elif payload["type"] in ("function_call", "custom_tool_call"):
        # Older versions write no item for a call; where one follows, it has the same id and wins.
        # In code mode the call is only a script, and each tool that it uses has an item of its own.
        if payload["name"] not in _CODE_MODE_CALLS:
            session.add_tool(payload.get("call_id") or session.line, payload["name"])
    elif payload["type"] == "item_completed":
        item = payload["item"]
        if item["type"] == "UserMessage":
            session.add_message(item["content"])
        elif item["type"] not in _NOT_TOOLS:
            name = f"{item['server']} {item['tool']}" if "server" in item else item["type"]
            failed = bool(item.get("exit_code")) or item.get("status") in ("failed", "declined")
            session.add_tool(item.get("id") or session.line, name, item.get("command"), failed=failed)


def _read_gemini(session: Session, line: "Line") -> None:
    # A message is written again each time that it grows, under the same id.
    key = line.get("id") or session.line
    if line["type"] == "user":
        session.add_message(line["content"], key)
    for position, tool in enumerate(line.get("toolCalls") or ()):
        failed = tool.get("status") in ("error", "cancelled") or "Exit Code: " in str(tool.get("result"))
        session.add_tool((key, position), tool["name"], tool.get("args", {}).get("command"), failed=failed)


def _typed(text: str) -> str:
    if "<" in text:
        # Cursor wraps the user's own words in a tag. Any other such tag holds a runtime's or our own text.
        text = _without_tagged(text.replace("<user_query>", "").replace("</user_query>", ""))
    text = text.partition(REMINDER_PREFIX)[0].strip()
    return "" if text.startswith(("Stop hook feedback", "[Request interrupted", "Caveat:")) else text


def _without_tagged(text: str) -> str:
    """The text outside `<some_tag>...</some_tag>`, in one pass however many tags are never closed."""
    import re

    tags = list(re.finditer(_TAG, text))
    last_closing = {tag[2]: tag.start() for tag in tags if tag[1]}
    kept, position, inside = [], 0, ""
    for tag in tags:
        is_closing, name = tag.groups()
        if not inside and not is_closing and last_closing.get(name, -1) > tag.start():
            kept.append(text[position : tag.start()])
            inside = name
        elif is_closing and name == inside:
            position, inside = tag.end(), ""
    return "".join([*kept, text[position:]])
