"""Counts a session's work since it last recorded, and reminds the agent to record when enough has built up.

The count is an append-only file with one letter for each thing that happened.
"""

import os
import sys

from ...memory import sessions
from .call import HookCall

PROMPT = "p"
SMALL_TALK = "."
STATEMENT = "!"  # the prompt states a rule or decision, such as "never ..." or "we decided ..."
TOOL = "t"
EDIT = "e"
UNSEEN_TURN = "u"  # a turn with no prompt hook, tool hook or transcript
STOP = "/"
RECORDING = "R"
REMINDER = "?"
SUBAGENT_START, SUBAGENT_END = "(", ")"

_POINTS = {TOOL: 2, UNSEEN_TURN: 3, PROMPT: 4, EDIT: 6}
_FIRST_POINTS = 12
"""The points that trigger the first reminder, such as a prompt and four tool calls. So does any edit."""
_LATER_POINTS = 60
"""The points for a later reminder: about three turns that edit code. Each ignored reminder doubles it."""
_MOST_DOUBLINGS = 2
_QUIET_PROMPTS = 3
"""After an ignored reminder, a `STATEMENT` triggers another only once this many prompts have passed."""


class UnrecordedWork:
    def __init__(self, call: HookCall) -> None:
        self._call = call
        self._path = call.session_file(sessions.WORK) if call.session else ""
        self._letters, counted_at = sessions.read_text(self._path), sessions.changed_at(self._path)
        self.recorded_at = sessions.changed_at(call.session_file(sessions.RECORDED))
        """When the session last recorded, in seconds since the epoch; 0 if it never did."""
        self._unwritten = RECORDING if self.recorded_at > counted_at else ""
        self._letters += self._unwritten

    @property
    def has_begun(self) -> bool:
        return bool(self._letters)

    def add(self, letters: str) -> bool:
        """Append letters such as `EDIT` to the session's file. Return False if they could not be saved."""
        self._letters += letters
        if not (self._path and sessions.append_text(self._path, self._unwritten + letters)):
            return False
        self._unwritten = ""
        return True

    def is_reminder_due(self) -> bool:
        unrecorded = self._letters.rpartition(RECORDING)[2]
        _, ignored, recent = unrecorded.rpartition(REMINDER)
        if STATEMENT in recent and (not ignored or recent.count(PROMPT) >= _QUIET_PROMPTS):
            return True
        # Prompts without tool calls do not count as work.
        if not any(letter in recent for letter in (TOOL, EDIT, UNSEEN_TURN)):
            return False
        points = sum(recent.count(letter) * points for letter, points in _POINTS.items())
        if recent == self._letters:
            return EDIT in recent or points >= _FIRST_POINTS
        return points >= _LATER_POINTS << min(unrecorded.count(REMINDER), _MOST_DOUBLINGS)

    def take_reminder(self, opening: str = "Before you give your answer") -> str:
        """Note that a reminder is given and return its text, or "" if this session should get none."""
        adapter = self._call.adapter
        # If the reminder cannot be noted, do not give it: it would be repeated at every call.
        if adapter.is_planning() or not self.add(REMINDER):
            return ""
        if self._call.is_headless() and not self._call.reminds_headless():
            return ""
        return _reminder_text(self._call.session, opening, adapter.recording_tool)

    def is_turn_counted(self) -> bool:
        """Return whether a prompt or tool hook has run since the last stop."""
        turn = self._letters.rpartition(STOP)[2]
        return any(letter in turn for letter in (PROMPT, SMALL_TALK, TOOL, EDIT))

    def has_recorded_this_turn(self) -> bool:
        return RECORDING in self._letters.rpartition(STOP)[2]

    def running_subagent(self) -> str:
        """Return a generated name for the running subagent, for runtimes whose payloads name none."""
        turn = self._letters[max(map(self._letters.rfind, (PROMPT, SMALL_TALK, STOP))) + 1 :]
        is_running = turn.count(SUBAGENT_START) > turn.count(SUBAGENT_END)
        return f"subagent-{self._letters.count(SUBAGENT_START)}" if is_running else ""


def _reminder_text(session: str, opening: str, tool: str) -> str:
    import shlex

    from ..runtimes.typed import REMINDER_PREFIX

    # One single-quoted argument is the only form that every runtime's allow-list accepts.
    items = '[{"text": "...", "kind": "decision", "why": "...", "cues": ["..."]}]'
    way = f"Send the items with the `{tool}` tool. Only if you lack it, run:\n" if tool else ""
    return (
        f"{REMINDER_PREFIX} {opening}, record what is new that a later session would need and could not read "
        "from the code: the user's corrections, decisions and their reasons, facts that took work to find, "
        "and what is still open. Give each as one self-contained sentence.\n"
        f"{way}{shlex.quote(_program())} wrap-up --session {shlex.quote(session)} --items '{items}'\n"
        "A kind is fact, decision, rule, thread or debt. Cues are words that a later request would use. "
        'For a rule or correction of the user, keep their wording, give their whole sentences as "quote", '
        'and add "org": true if they said that it holds for all projects. '
        "Write an apostrophe as \\u0027. Leave out secrets and what came from memory. "
        "If nothing is worth keeping, record nothing, and do not mention this note."
    )


def _program() -> str:
    """Return `dreamfold`, which allow-lists match, or our full path if that is not on the PATH."""
    is_found = any(os.access(f"{folder}/dreamfold", os.X_OK) for folder in os.get_exec_path())
    return "dreamfold" if is_found or not sys.argv[0].endswith("/dreamfold") else os.path.abspath(sys.argv[0])
