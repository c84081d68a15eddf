"""Tells an MCP server which session it serves, where its runtime tells it wrongly.

Claude Code keeps its server through `/clear` and `/resume`, with the first session in its environment. Codex
names the calling thread, which for a subagent is not the session. Hooks know better, and leave a note.
"""

import os
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

from ...memory.files import write_file
from ...memory.home import Home
from .call import HookCall, mark_path

_LAUNCHERS = ("sh", "bash", "dash", "zsh", "fish", "env", "uv", "uvx")
_STARTED = time.time()


def current_session(home: Home, session: str | None) -> str | None:
    """The session that calls an MCP server, given the one that the request or the environment names."""
    with suppress(OSError, ValueError):
        return Path(mark_path(str(home.root), session or "", "parent")).read_text()
    with suppress(OSError, ValueError):
        note = _switch_note(str(home.root))
        # An older note is from another process that had the same number.
        if note.stat().st_mtime >= _STARTED:
            return note.read_text()
    return session


def note_switch(call: HookCall) -> None:
    """Note that the runtime's process has gone over to this session."""
    _write(_switch_note(call.root), call.session)


def note_subagent(call: HookCall) -> None:
    if subagent := call.text("agent_id"):
        _write(Path(mark_path(call.root, subagent, "parent")), call.session)


def _write(note: Path, session: str) -> None:
    if session:
        with suppress(OSError):
            write_file(note, session.encode(errors="replace"), durable=False)


def _switch_note(root: str) -> Path:
    return Path(mark_path(root, f"process {_runtime_process()}", "present"))


@cache
def _runtime_process() -> str:
    """The process that started this hook or server, past any shell between them."""
    from ...memory.processes import ancestors

    above = (process.id for process in ancestors() if process.program.lstrip("-") not in _LAUNCHERS)
    return next(above, str(os.getppid()))
