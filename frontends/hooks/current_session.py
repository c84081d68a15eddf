"""Finds the session that an MCP server is serving, when the runtime reports the wrong one.

Claude Code keeps its server running through `/clear` and `/resume`, with the first session's id in its
environment. Codex sends a subagent's thread id in place of the session's. Hooks get the right id and save it.
"""

import os
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

from ...memory.files import read_existing, write_file
from ...memory.home import Home
from ...memory.sessions import CURRENT, PARENT, session_file
from .call import HookCall

_LAUNCHERS = ("sh", "bash", "dash", "zsh", "fish", "env", "uv", "uvx")
_STARTED = time.time()


def current_session(home: Home, session: str | None) -> str | None:
    """Return the real session of an MCP call, given the id in the request or the environment."""
    with suppress(OSError, ValueError):
        return read_existing(Path(session_file(home.root, session or "", PARENT))).decode()
    with suppress(OSError, ValueError):
        note = _switch_note(str(home.root))
        # Ignore a file older than this server: an earlier runtime process with the same pid left it.
        if note.stat().st_mtime >= _STARTED:
            return read_existing(note).decode()
    return session


def note_switch(call: HookCall) -> None:
    """Save this session's id under the runtime's pid, where `current_session` looks for it."""
    _write(_switch_note(call.root), call.session)


def note_subagent(call: HookCall) -> None:
    if subagent := call.adapter.subagent:
        _write(Path(session_file(call.root, subagent, PARENT)), call.session)


def _write(note: Path, session: str) -> None:
    if session:
        with suppress(OSError):
            write_file(note, session.encode(errors="replace"), durable=False)


def _switch_note(root: str) -> Path:
    return Path(session_file(root, f"process {_runtime_process()}", CURRENT))


@cache
def _runtime_process() -> str:
    """Return the pid of the runtime that started this hook or server, skipping shells in between."""
    from ...memory.processes import ancestors

    above = (process.id for process in ancestors() if process.program.lstrip("-") not in _LAUNCHERS)
    return next(above, str(os.getppid()))
