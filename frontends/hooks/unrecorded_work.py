"""Counts a session's work since it last recorded, and says when a reminder is due.

The count is a file with one letter for each thing that happened. Hooks only append to it, so those that run
side by side need no lock, and it holds no word of the session.
"""

import os

from .call import HookCall

PROMPT = "p"
SMALL_TALK = "."
STATEMENT = "!"  # the prompt laid something down, such as "never ..." or "we decided ..."
TOOL = "t"
EDIT = "e"
UNSEEN_TURN = "u"  # a turn of which neither a hook nor a transcript tells
STOP = "/"
RECORDING = "R"
REMINDER = "?"
SUBAGENT_START, SUBAGENT_END = "(", ")"

_POINTS = {TOOL: 2, UNSEEN_TURN: 3, PROMPT: 4, EDIT: 6}
_FIRST_POINTS = 12
"""A prompt and four tool calls. The first edit is enough too, since many sessions have only one turn."""
_LATER_POINTS = 60
"""About three turns that change code. It doubles with each reminder that brought no recording."""
_MOST_DOUBLINGS = 2
_QUIET_PROMPTS = 3
"""A statement brings no reminder while an unanswered one is at most so many prompts old."""


class UnrecordedWork:
    def __init__(self, call: HookCall) -> None:
        self._path = call.mark("work") if call.session else ""
        self._letters, counted_at = _read(self._path)
        self.recorded_at = _changed_at(call.mark("recorded"))
        """When the session last recorded, in seconds of the epoch; 0 if it never did."""
        self._unwritten = RECORDING if self.recorded_at > counted_at else ""
        self._letters += self._unwritten

    @property
    def has_begun(self) -> bool:
        return bool(self._letters)

    def add(self, letters: str) -> bool:
        """False if it could not be noted, as in a read-only home."""
        self._letters += letters
        if not self._path:
            return False
        try:
            os.makedirs(os.path.dirname(self._path), exist_ok=True)
            with open(self._path, "ab") as file:
                file.write((self._unwritten + letters).encode())
        except OSError:
            return False
        self._unwritten = ""
        return True

    def is_reminder_due(self) -> bool:
        unrecorded = self._letters.rpartition(RECORDING)[2]
        _, ignored, recent = unrecorded.rpartition(REMINDER)
        if STATEMENT in recent and (not ignored or recent.count(PROMPT) >= _QUIET_PROMPTS):
            return True
        # Talk alone is no work.
        if not any(letter in recent for letter in (TOOL, EDIT, UNSEEN_TURN)):
            return False
        points = sum(recent.count(letter) * points for letter, points in _POINTS.items())
        if recent == self._letters:
            return EDIT in recent or points >= _FIRST_POINTS
        return points >= _LATER_POINTS << min(unrecorded.count(REMINDER), _MOST_DOUBLINGS)

    def was_turn_watched(self) -> bool:
        """Whether a prompt or tool hook has run since the last stop."""
        turn = self._letters.rpartition(STOP)[2]
        return any(letter in turn for letter in (PROMPT, SMALL_TALK, TOOL, EDIT))

    def has_recorded_this_turn(self) -> bool:
        return RECORDING in self._letters.rpartition(STOP)[2]

    def turns_since_recording(self) -> int | None:
        """None if nothing was recorded."""
        _, recorded, since = self._letters.rpartition(RECORDING)
        return max(since.count(PROMPT) + since.count(SMALL_TALK), since.count(STOP)) if recorded else None

    def running_subagent(self) -> str:
        """A name for the subagent that is at work, where the runtime's payloads give none."""
        turn = self._letters[max(map(self._letters.rfind, (PROMPT, SMALL_TALK, STOP))) + 1 :]
        is_running = turn.count(SUBAGENT_START) > turn.count(SUBAGENT_END)
        return f"subagent-{self._letters.count(SUBAGENT_START)}" if is_running else ""


def _read(path: str) -> tuple[str, float]:
    try:
        with open(path, "rb") as file:
            return file.read().decode(errors="replace"), os.fstat(file.fileno()).st_mtime
    except OSError:
        return "", 0


def _changed_at(path: str) -> float:
    try:
        return os.stat(path).st_mtime
    except OSError:
        return 0
