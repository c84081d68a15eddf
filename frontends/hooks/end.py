"""The end and pre-compact hooks: save the rules and decisions that the user typed since the last recording.

They become candidates for the review, and are neither synced nor briefed until a person accepts them.
"""

import os
import select
from contextlib import suppress
from datetime import datetime

from ...memory.home import Home
from ...memory.sessions import forget_context
from ..runtimes.transcript import Transcript, UserMessage
from .call import HookCall, log_failure
from .unrecorded_work import UnrecordedWork
from .user_statements import find_statements

WAIT_SECONDS = 0.9
"""How long the hook waits for its child process. A runtime may kill an end hook after 1.5 seconds."""


def keep_candidates(call: HookCall) -> None:
    """Record the user's statements in a child process, which finishes even if the hook is killed."""
    if call.adapter.resets_context():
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
    transcript = call.adapter.read_transcript()
    messages = _unrecorded(transcript, UnrecordedWork(call)) if transcript else []
    statements = find_statements([message.text for message in messages])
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


def _unrecorded(transcript: Transcript, work: UnrecordedWork) -> list[UserMessage]:
    """Return the user's messages since the session last ran `remember` or `wrap-up`."""
    last_recording = max(transcript.recordings.values(), default=0)
    messages = [message for message in transcript.user_messages() if message.line > last_recording]
    # The transcript lacks some recordings, such as a subagent's, so also filter by time or by turn.
    if work.recorded_at:
        with suppress(ValueError):
            return [m for m in messages if datetime.fromisoformat(m.time).timestamp() > work.recorded_at]
    turns = work.turns_since_recording()
    return messages if transcript.recordings or turns is None else messages[max(len(messages) - turns, 0) :]


def _start_daily_job(call: HookCall, home: Home) -> None:
    if call.event == "session-end":
        from ...jobs.background import start_in_background

        start_in_background(home)
