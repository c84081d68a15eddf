"""At a session's end or before compaction, keeps what the user laid down after the last recording.

The statements become candidates for the review: they stay on this machine and out of every brief until a
person accepts them.
"""

import os
import select
from contextlib import suppress
from datetime import datetime

from ...memory.home import Home
from ...memory.session_context import forget_context
from .call import HookCall, log_failure
from .transcript import Session, TranscriptMessage, read_session
from .unrecorded_work import UnrecordedWork
from .user_statements import find_statements

WAIT_SECONDS = 0.9
"""A runtime may kill its end hook after 1.5 seconds."""


def keep_candidates(call: HookCall) -> None:
    """Work in a process of its own, which finishes even if the hook does not wait for it or is killed."""
    if call.runtime == "cursor" and call.event == "pre-compact":
        # The other runtimes start the session again after compaction, and it is forgotten then.
        forget_context(call.root, call.session)
    finished, working = os.pipe()
    if child := os.fork():
        os.close(working)
        if select.select([finished], [], [], WAIT_SECONDS)[0]:
            os.waitpid(child, 0)
        os.close(finished)
        return
    try:
        _detach()
        for step in (_record_statements, _start_daily_job):
            try:
                step(call, Home(call.root))
            except Exception as error:
                log_failure(call, error)
    finally:
        os._exit(0)


def _detach() -> None:
    os.setsid()
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(nowhere, descriptor)


def _record_statements(call: HookCall, home: Home) -> None:
    session = read_session(call.runtime, call.text("transcript_path"))
    statements = find_statements(
        [message.text for message in _unrecorded(session, UnrecordedWork(call))] if session else []
    )
    if not statements:
        return
    from ...memory.events.caller import RUNTIME, identify
    from ...memory.events.item import Item
    from ...memory.events.writing import record_event

    caller = identify(
        home, agent=call.agent, session=call.session, folder=call.folder, via=RUNTIME, claim=True
    )
    for text, kind in statements:
        record_event(home, Item(text, kind), caller, origin="transcript")


def _unrecorded(session: Session, work: UnrecordedWork) -> list[TranscriptMessage]:
    """What was said after the last recording, which the transcript may lack, as it does a subagent's."""
    said = [
        message for message in session.said() if message.line > max(session.recordings.values(), default=0)
    ]
    if work.recorded_at:
        with suppress(ValueError):
            return [one for one in said if datetime.fromisoformat(one.time).timestamp() > work.recorded_at]
    turns = work.turns_since_recording()
    return said if session.recordings or turns is None else said[max(len(said) - turns, 0) :]


def _start_daily_job(call: HookCall, home: Home) -> None:
    if call.event == "session-end":
        from ...jobs.schedule.background import start_in_background

        start_in_background(home)
