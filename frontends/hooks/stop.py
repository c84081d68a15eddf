"""At the end of a turn, notes that it ended. Where no prompt or tool hook runs, it also reminds.

A reminder at this point makes the agent go on after its answer. Claude Code and Cursor show that as a plain
note. Codex folds the answer away and Gemini shows a failure, so they get one only where nobody is watching.
"""

import os

from .call import HookCall
from .unrecorded_work import EDIT, PROMPT, RECORDING, STOP, TOOL, UNSEEN_TURN, UnrecordedWork


def at_stop(call: HookCall) -> None:
    if not call.session or call.payload.get("stop_hook_active") or call.payload.get("loop_count"):
        return
    work = UnrecordedWork(call)
    if work.was_turn_watched() or not _may_continue(call):
        work.add(STOP)
        return
    if work.add(_unread_work(call, work) + STOP) and work.is_reminder_due():
        from .reminder import take_reminder

        if reminder := take_reminder(call, work, "Before you finish"):
            _continue(call, reminder)


def _may_continue(call: HookCall) -> bool:
    if call.payload.get("background_tasks") or (
        call.runtime == "cursor" and call.text("status") != "completed"
    ):
        return False
    from .reminder import asks_headless, is_headless

    if call.runtime in ("codex", "gemini"):
        return asks_headless(call) and is_headless(call)
    return not is_headless(call) or asks_headless(call)


def _continue(call: HookCall, reminder: str) -> None:
    if call.runtime == "claude":
        call.tell("Stop", reminder)
    elif call.runtime == "cursor":
        call.answer({"followup_message": reminder})
    else:
        call.answer({"decision": "block", "reason": reminder})


def _unread_work(call: HookCall, work: UnrecordedWork) -> str:
    """The letters for what the transcript has gained since the last stop."""
    from .transcript import read_session

    try:
        with open(call.mark("read"), "rb") as mark:
            start = int(mark.read())
    except (OSError, ValueError):
        start = 0
    session = read_session(call.runtime, call.text("transcript_path"), start)
    if session is None:
        return UNSEEN_TURN if call.runtime == "cursor" else ""
    os.makedirs(os.path.dirname(call.mark("read")), exist_ok=True)
    with open(call.mark("read"), "wb") as mark:
        mark.write(b"%d" % session.end)
    if session.recordings or work.has_recorded_this_turn():
        return RECORDING
    return PROMPT * len(session.said()) + EDIT * session.edits + TOOL * (len(session.tools) - session.edits)
