"""A session's transcript in a form that is the same for all runtimes: user messages and tool calls.

No runtime guarantees its format, so unknown and half-written lines are skipped. Text that a runtime or our
hooks added to a user message is removed, so that an entry never becomes evidence for itself.
"""

import json
import os

from ...memory.limits import REQUEST_BYTES
from .tool_use import is_editing, is_recording

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Line = dict[str, Any]

REMINDER_PREFIX = "[dreamfold]"
"""Starts our reminder to record, which Gemini CLI and Cursor can store as a user message."""

_TAG = r"<(/?)([^\W_]+[-_][\w-]+|timestamp)(?:\s[^<>]*)?>"
_TAIL_BYTES = 200_000


class UserMessage:
    def __init__(self, text: str, line: int, time: str) -> None:
        self.text, self.line = text, line
        self.time = time
        """In ISO form; empty if the transcript has no times."""


class Transcript:
    def __init__(self) -> None:
        self._messages: dict[object, UserMessage] = {}
        self.tools: dict[object, str] = {}
        """The name of each tool call, by its id."""
        self.recordings: dict[object, int] = {}
        """The line number of each call that recorded something, by its id."""
        self.end = 0
        """The byte offset after the last complete line."""
        self.line, self.time = 0, ""
        """The number and the time of the line that is being read."""

    def user_messages(self) -> list[UserMessage]:
        """Return what the user typed, oldest first."""
        return [message for message in self._messages.values() if message.text]

    def count_edits(self) -> int:
        return sum(map(is_editing, self.tools.values()))

    def add_message(self, content: object, key: object = None) -> None:
        parts = content if isinstance(content, list) else [{"text": content}]
        texts = [part.get("text") for part in parts if isinstance(part, dict)]
        typed = _typed("\n".join(text for text in texts if isinstance(text, str)))
        self._messages[key or self.line] = UserMessage(typed, self.line, self.time)

    def add_tool(self, key: object, name: str, command: object = "", *, failed: bool = False) -> None:
        self.tools[key] = name
        if not failed and is_recording(name, command):
            self.recordings[key] = self.line
        else:
            self.recordings.pop(key, None)


def read_transcript(
    path: str, read_line: "Callable[[Transcript, Line], None]", start: int
) -> Transcript | None:
    """Pass each JSON line from byte `start` on to `read_line`. Return None if `path` cannot be read."""
    transcript = Transcript()
    try:
        with open(path, "rb") as file:
            if 0 < start <= os.fstat(file.fileno()).st_size:
                transcript.end = file.seek(start)
            while data := file.readline(REQUEST_BYTES):
                transcript.line += 1
                if data.endswith(b"\n"):
                    transcript.end += len(data)
                try:
                    line = json.loads(data)
                    transcript.time = str(line.get("timestamp") or "")
                    read_line(transcript, line)
                except (ValueError, RecursionError, AttributeError, LookupError, TypeError):
                    continue
    except (OSError, ValueError):
        return None
    return transcript


def last_lines_with(path: str, text: str, extra_bytes: int = 0) -> list[object]:
    """Parse the lines near the end of a transcript that contain `text`, oldest first."""
    try:
        with open(path, "rb") as file:
            file.seek(max(os.fstat(file.fileno()).st_size - _TAIL_BYTES - extra_bytes, 0))
            lines = file.read().split(b"\n")
    except (OSError, ValueError):
        return []
    wanted = text.encode(errors="replace")
    return [_parsed(line) for line in lines if wanted in line]


def value_at(value: object, *keys: str) -> object:
    """Follow `keys` through nested objects. Return None if one is missing."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _parsed(line: bytes) -> object:
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return None


def _typed(text: str) -> str:
    """Return the part of a user message that the user really typed."""
    if "<" in text:
        # Cursor wraps the prompt in <user_query>. Any other tag contains a runtime's text or ours.
        text = _without_tagged(text.replace("<user_query>", "").replace("</user_query>", ""))
    text = text.partition(REMINDER_PREFIX)[0].strip()
    return "" if text.startswith(("Stop hook feedback", "[Request interrupted", "Caveat:")) else text


def _without_tagged(text: str) -> str:
    """Remove each `<some_tag>...</some_tag>`, in linear time even if many tags are never closed."""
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
