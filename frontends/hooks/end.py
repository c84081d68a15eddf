"""The end and pre-compact hooks: keep the prompts that no recording covers. The end also starts a sync."""

import os
import select

from ...memory import clock
from ...memory.errors import InputError
from ...memory.home import Home
from ...memory.sessions import ever_switched_off, has_recorded, session_hash
from .call import HookCall, log_failure

WAIT_SECONDS = 0.9
"""How long the hook waits for its child process. A runtime may kill an end hook after 1.5 seconds."""


def keep_candidates(call: HookCall) -> None:
    """Store the prompts in a child process, which finishes even if the hook is killed."""
    finished, working = os.pipe()
    if child := os.fork():
        os.close(working)
        if select.select([finished], [], [], WAIT_SECONDS)[0]:
            os.waitpid(child, 0)
        os.close(finished)
        return
    try:
        _detach()
        for step in (_keep_prompts, _share):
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


def _keep_prompts(call: HookCall, home: Home) -> None:
    transcript = call.adapter.read_transcript()
    if transcript is None or call.adapter.subagent:
        return
    # A person may have typed a headless run's prompt. What is found in it counts only once they accept it.
    if not (messages := transcript.prompts() if transcript.is_headless else transcript.user_messages()):
        return
    from pathlib import Path

    from ...jobs.candidates.fallback import keep_session
    from ...memory.projects.detect import detect_project
    from ...memory.projects.off import closed_projects
    from ...memory.prompts import Prompt

    project = detect_project(home.require(), Path(call.folder), claim=True)
    session = call.session or transcript.session
    # The session may have moved here from a project that is private or off.
    closed = closed_projects(home) - {project}
    folders = {one.folder for one in messages if one.folder and closed}
    apart = {folder for folder in folders if detect_project(home, Path(folder)) in closed}
    own = (one for one in messages if one.folder not in apart)
    prompts = [Prompt(project, call.runtime, session, _time(one.time), one.text) for one in own]
    if prompts and session_hash(session) not in ever_switched_off(call.root):
        is_recorded = bool(transcript.recordings) or has_recorded(call.root, session)
        keep_session(home, prompts, has_recorded=is_recorded)


def _time(spelled: str) -> str:
    try:
        return spelled and clock.parse(spelled)
    except InputError:
        return ""


def _share(call: HookCall, home: Home) -> None:
    if call.event == "session-end":
        from ...jobs.background import start_in_background

        start_in_background(home, shares=True)
