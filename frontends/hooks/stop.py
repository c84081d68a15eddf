"""The stop hook: notes the end of a turn. If no prompt or tool hook ran, it reminds the agent to record.

This reminder makes the agent continue after its answer. Some runtimes display that badly, so they get the
reminder only in headless sessions. The hook also starts a sync, since a session may never end.
"""

import os
import time

from ...memory import local_layout, sessions
from .call import HookCall
from .unrecorded_work import EDIT, PROMPT, RECORDING, STOP, TOOL, UNSEEN_TURN, UnrecordedWork

_FETCH_SECONDS = 600


def at_stop(call: HookCall) -> None:
    _sync_if_due(call)
    if not call.session or call.adapter.subagent or call.adapter.is_repeated_stop():
        return
    work = UnrecordedWork(call)
    if work.is_turn_counted() or not _may_continue(call):
        work.add(STOP)
        return
    is_due = work.add(_work_in_transcript(call, work) + STOP) and work.is_reminder_due()
    if is_due and (reminder := work.take_reminder("Before you finish")):
        call.answer(call.adapter.continue_answer(reminder))


def _sync_if_due(call: HookCall) -> None:
    """Share what the session has recorded. Otherwise fetch now and then, which also retries a failed run."""
    requested = sessions.changed_at(f"{call.root}/{local_layout.FOLDER}/{local_layout.REQUESTED}")
    has_recorded = sessions.changed_at(call.session_file(sessions.RECORDED)) > requested
    if has_recorded or (requested and abs(time.time() - requested) > _FETCH_SECONDS):
        from ...jobs.background import start_in_background
        from ...memory.home import Home

        start_in_background(Home(call.root), shares=True, hourly=False)


def _may_continue(call: HookCall) -> bool:
    adapter = call.adapter
    if not adapter.has_finished():
        return False
    if adapter.stop_reminder_is_quiet:
        return not adapter.is_headless() or call.reminds_headless()
    return call.reminds_headless() and adapter.is_headless()


def _work_in_transcript(call: HookCall, work: UnrecordedWork) -> str:
    """Encode what the transcript gained since the last stop as letters for `UnrecordedWork.add`."""
    offset_file = call.session_file(sessions.TRANSCRIPT_OFFSET)
    offset = sessions.read_text(offset_file).strip()
    transcript = call.adapter.read_transcript(int(offset) if offset.isdecimal() else 0)
    if transcript is None:
        return UNSEEN_TURN if call.adapter.may_lack_transcript else ""
    os.makedirs(os.path.dirname(offset_file), exist_ok=True)
    with open(offset_file, "wb") as file:
        file.write(b"%d" % transcript.end)
    if transcript.recordings or work.has_recorded_this_turn():
        return RECORDING
    edits = transcript.count_edits()
    return PROMPT * len(transcript.prompts()) + EDIT * edits + TOOL * (len(transcript.tools) - edits)
