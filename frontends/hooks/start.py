"""At a session's start, and again after compaction, hands the agent its brief."""

import json
import os
from pathlib import Path

from ...memory.home import Home
from ...memory.projects.detect import detect_project
from ...memory.recall.brief import brief
from .call import PROBE, Call, log_failure

BRIEF_BYTES = 9500
"""Claude Code and Codex cut a hook's text at 10,000. The rest is room for the JSON around it."""
_ESCAPE_BYTES = 500


def give_brief(call: Call) -> None:
    home, folder, is_real = Home(call.root), Path(call.folder), not os.environ.get(PROBE)
    project = detect_project(home, folder)
    if is_real and project in home.projects():
        # A project that was only ever named with --project would else pass to any repository of its name.
        detect_project(home, folder, claim=True)
    text = _fitting_brief(home, project, call.session, _waiting(call, home, project))
    if call.runtime == "cursor":
        call.answer({"additional_context": text})
    else:
        call.answer({"hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": text}})
    if is_real:
        from ...jobs.schedule.background import start_in_background

        start_in_background(home)


def _fitting_brief(home: Home, project: str | None, session: str, extra: list[str]) -> str:
    """A brief that is within the limit even as JSON, where a quote or a backslash takes two bytes."""
    room = BRIEF_BYTES - _ESCAPE_BYTES
    while True:
        text = brief(home, project, session=session or None, max_bytes=room, extra=extra).text
        size = len(json.dumps(text, ensure_ascii=False).encode("utf-8", "replace"))
        if size <= BRIEF_BYTES:
            return text
        room = room * (BRIEF_BYTES - _ESCAPE_BYTES) // size


def _waiting(call: Call, home: Home, project: str | None) -> list[str]:
    """What other agents have left for this one. Trouble in the fleet must not cost the brief."""
    try:
        from ...fleet.waiting import waiting_lines

        agent = os.environ.get("DREAMFOLD_AGENT", "").strip() or call.runtime
        return waiting_lines(home, project, agent) if project else []
    except Exception as error:
        log_failure(call, error)
        return []
