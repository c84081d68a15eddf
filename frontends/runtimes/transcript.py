"""A session's transcript in a form that is the same for all runtimes: user messages and tool calls.

No runtime guarantees its format, so unknown and half-written lines are skipped. A user message keeps only
what a person typed, so that an entry never becomes evidence for itself.
"""

import json
import os
from itertools import takewhile

from ...memory.limits import REQUEST_BYTES
from .tool_use import is_editing, is_recording
from .typed import typed_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from typing import Any

    Line = dict[str, Any]
    LineReader = Callable[["Transcript", Line], None]

_TAIL_BYTES = 200_000
_HISTORY_BYTES = 32_000_000
_MOST_TOOLS = 10_000


class UserMessage:
    def __init__(self, text: str, message_id: str, transcript: "Transcript") -> None:
        """Take the message's place from the line that `transcript` is reading. Unknown values are empty."""
        self.text, self.id, self.line = text, message_id, transcript.line
        self.session, self.folder = transcript.session, transcript.folder
        self.is_scripted = transcript.is_scripted_turn
        self.time = transcript.time
        """In ISO form."""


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
        self.session, self.folder = "", ""
        """The session's id and its latest working directory, if the transcript gives them."""
        self.parent = ""
        """The session that this one was forked from."""
        self.is_headless = False
        """A script or another agent runs the whole session."""
        self.is_scripted_turn = False
        """A script sent the turn that is being read, as when it resumes a person's session."""

    def read(self, lines: "Iterable[tuple[Any, int]]", read_line: "LineReader") -> "Iterator[None]":
        """Pass each of the `json_lines` to `read_line`, and yield after it."""
        for line, self.end in lines:
            self.line += 1
            try:
                self.time = str(line.get("timestamp") or "")
                read_line(self, line)
            except (ValueError, RecursionError, AttributeError, LookupError, TypeError):
                continue
            yield

    def take_messages(self) -> list[UserMessage]:
        """Remove and return the `user_messages`, so that a transcript of any size fits in memory."""
        messages, self._messages = self.user_messages(), {}
        if len(self.tools) > _MOST_TOOLS:
            self.tools, self.recordings = dict([self.tools.popitem()]), {}
        return messages

    def user_messages(self) -> list[UserMessage]:
        """Return what a person typed, oldest first. A headless or subagent's session has none."""
        return [] if self.is_headless else [one for one in self.prompts() if not one.is_scripted]

    def prompts(self) -> list[UserMessage]:
        """Return every prompt, including a script's."""
        return list(self._messages.values())

    def locate(self, session: object, folder: object) -> None:
        """Note the session and the folder that a line names."""
        if isinstance(session, str):
            self.session = session
        if isinstance(folder, str):
            self.folder = folder

    def count_edits(self) -> int:
        return sum(map(is_editing, self.tools.values()))

    def add_message(self, content: object, message_id: object = None, *, replaces: bool = False) -> None:
        """Add a user message. With `replaces`, it takes the place of an earlier one with the same id."""
        parts = content if isinstance(content, list) else [{"text": content}]
        texts = [part.get("text") for part in parts if isinstance(part, dict)]
        typed = typed_text("\n".join(text for text in texts if isinstance(text, str)))
        place = message_id if replaces else self.line
        if typed:
            self._messages[place] = UserMessage(typed, str(message_id or ""), self)

    def add_tool(self, key: object, name: str, command: object = "", *, failed: bool = False) -> None:
        self.tools[key] = name
        if not failed and is_recording(name, command):
            self.recordings[key] = self.line
        else:
            self.recordings.pop(key, None)


def read_transcript(path: str, read_line: "LineReader", start: int) -> Transcript | None:
    """Pass each JSON line from byte `start` on to `read_line`. Return None if `path` cannot be read."""
    transcript = Transcript()
    try:
        transcript.end = start if start <= os.stat(path).st_size else 0
        for _ in transcript.read(json_lines(path, transcript.end), read_line):
            pass
    except (OSError, ValueError):
        return None
    return transcript


def json_lines(
    path: "str | os.PathLike[str]", start: int = 0, most_bytes: int = REQUEST_BYTES
) -> "Iterator[tuple[Any, int]]":
    """Yield each line's value, or None if it is invalid or too long, and the end of the last whole line."""
    with open(path, "rb") as file:
        position = end = start and file.seek(start)
        while data := file.readline(most_bytes):
            starts_line, position = position == end, position + len(data)
            if data.endswith(b"\n"):
                end = position
            yield _parsed(data) if starts_line and len(data) < most_bytes else None, end


def recent_lines(path: "str | os.PathLike[str]", end: object = None) -> "list[Line]":
    """Parse as many of the lines before byte `end` as a context can span. Empty if they cannot be read."""
    try:
        last = end if isinstance(end, int) else os.stat(path).st_size
        lines = takewhile(lambda one: one[1] <= last, json_lines(path, max(last - _HISTORY_BYTES, 0)))
        return [line for line, _ in lines if isinstance(line, dict)]
    except (OSError, ValueError):
        return []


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
