"""Corrects the session's id and its off switch, where a runtime passes on the wrong ones.

Claude Code keeps its server running through `/clear` and `/resume`, with the first session's id in its
environment. Codex sends a subagent's thread id in place of the session's. Hooks get the right id and save it.

Interactive Codex runs all its sessions in one background server, which has the first window's environment.
The start hook therefore reads the off switch from the window's process, and saves it for the session.
"""

import os
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

from ...memory.files import read_existing, write_file
from ...memory.home import Home
from ...memory.processes import ancestors, values_in_windows
from ...memory.sessions import CURRENT, OFF_VARIABLE, PARENT, means_off, note_switched_off, session_file
from .call import PROBE, HookCall

_LAUNCHERS = ("sh", "bash", "dash", "zsh", "fish", "env", "uv", "uvx")
_STARTED = time.time()
_SERVER = "app-server"
_NOT_SHARED = {_SERVER, "exec", "--no-daemon"}
_FOR_ONE_SESSION = f"To switch off exactly one session, start it with `{OFF_VARIABLE}=1 codex --no-daemon`."
_OFF_IN_A_WINDOW = (
    f"Dreamfold is off in this session, because a Codex window has {OFF_VARIABLE} set. "
    f"Codex does not tell hooks which window a session is in. {_FOR_ONE_SESSION}"
)
_OFF_IN_THE_SERVER = (
    f"Dreamfold is off in this session, because Codex's background server has {OFF_VARIABLE} set. "
    f"To switch it on, run `codex app-server daemon restart` without that variable. {_FOR_ONE_SESSION}"
)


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


def note_start(call: HookCall) -> None:
    """Save what Codex does not pass on: a subagent's session, or whether a session is switched off."""
    if subagent := call.adapter.subagent:
        _write(Path(session_file(call.root, subagent, PARENT)), call.session)
    elif call.session and call.adapter.text("source") != "compact" and not os.environ.get(PROBE):
        is_shared = _is_in_shared_server(call.runtime)
        values = values_in_windows(call.runtime, OFF_VARIABLE, call.folder, _NOT_SHARED) if is_shared else []
        is_off = any(map(means_off, values or [os.environ.get(OFF_VARIABLE, "")]))
        note_switched_off(call.root, call.session, is_off=is_off)
        if is_shared and call.is_session_off():
            call.answer({"systemMessage": _OFF_IN_A_WINDOW if values else _OFF_IN_THE_SERVER})


def _is_in_shared_server(program: str) -> bool:
    runtime = next((process for process in ancestors() if process.program == program), None)
    return runtime is not None and _SERVER in runtime.arguments


def _write(note: Path, session: str) -> None:
    if session:
        with suppress(OSError):
            write_file(note, session.encode(errors="replace"), durable=False)


def _switch_note(root: str) -> Path:
    return Path(session_file(root, f"process {_runtime_process()}", CURRENT))


@cache
def _runtime_process() -> str:
    """Return the pid of the runtime that started this hook or server, skipping shells in between."""
    above = (process.id for process in ancestors() if process.program.lstrip("-") not in _LAUNCHERS)
    return next(above, str(os.getppid()))
