"""A session's transcript in a form that is the same for all runtimes: user messages and tool calls.

No runtime guarantees its format, so unknown and half-written lines are skipped. A user message keeps only
what a person typed, so that an entry never becomes evidence for itself.
"""

import json
import os

from ...memory.limits import REQUEST_BYTES
from .tool_use import is_editing, is_recording
from .typed import REMINDER_PREFIX as REMINDER_PREFIX
from .typed import typed_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Line = dict[str, Any]

_TAIL_BYTES = 200_000


class UserMessage:
    def __init__(self, text: str, line: int, time: str, folder: str) -> None:
        self.text, self.line = text, line
        self.folder = folder
        """Where it was typed; empty if the transcript does not say."""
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
        self.session, self.folder = "", ""
        """The session's id and its latest working directory, if the transcript gives them."""
        self.is_headless = False
        """A script or another agent runs the whole session."""
        self.is_scripted_turn = False
        """A script sent the turn that is being read, as when it resumes a person's session."""
        self.prompt_count = 0
        """The number of prompts, including a script's."""

    def user_messages(self) -> list[UserMessage]:
        """Return what a person typed, oldest first. A headless or subagent's session has none."""
        return [] if self.is_headless else list(self._messages.values())

    def locate(self, session: object, folder: object) -> None:
        """Note the session and the folder that a line names."""
        if isinstance(session, str) and not self.session:
            self.session = session
        if isinstance(folder, str):
            self.folder = folder

    def count_edits(self) -> int:
        return sum(map(is_editing, self.tools.values()))

    def add_message(self, content: object, key: object = None) -> None:
        parts = content if isinstance(content, list) else [{"text": content}]
        texts = [part.get("text") for part in parts if isinstance(part, dict)]
        typed = typed_text("\n".join(text for text in texts if isinstance(text, str)))
        key = key or self.line
        if typed and key not in self._messages:
            self.prompt_count += 1
        if typed and not self.is_scripted_turn:
            self._messages[key] = UserMessage(typed, self.line, self.time, self.folder)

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
