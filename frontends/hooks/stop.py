"""At a stop after real work with nothing recorded, asks the agent to wrap up: once in a session."""

import os
import sys

from .call import Call
from .transcript import REQUEST_PREFIX, read_session

TOOL_CALLS = 4
TURNS = 4
"""Real work is one edited file, or this many tool calls, or this many turns."""

_HEADLESS_FLAGS = {"-p", "--prompt", "--print"}


def ask_for_wrap_up(call: Call) -> None:
    if not _may_continue(call) or os.path.exists(call.mark("asked")) or os.path.exists(call.mark("recorded")):
        return
    session = read_session(call.runtime, call.text("transcript_path"))
    if session is None:
        if call.runtime != "cursor" or _count_turn(call) < TURNS:
            return
    elif not (session.edits or len(session.tools) >= TOOL_CALLS or len(session.said()) >= TURNS):
        return
    if session and session.recordings:
        _mark_asked(call)
        return
    if ((session and session.is_headless) or _is_headless(call)) and not _asks_headless(call):
        return
    # The mark goes first, and without it nothing is asked: Gemini's own guard against loops is unreliable.
    if _mark_asked(call):
        request = _request(call.session)
        is_cursor = call.runtime == "cursor"
        call.answer({"followup_message": request} if is_cursor else {"decision": "block", "reason": request})


def _may_continue(call: Call) -> bool:
    if call.runtime == "cursor" and (call.text("status") != "completed" or call.payload.get("loop_count")):
        return False
    is_planning = call.text("permission_mode") == "plan"
    return bool(call.session) and not call.payload.get("stop_hook_active") and not is_planning


def _count_turn(call: Call) -> int:
    """How many turns the session has had, for when Cursor keeps no transcript."""
    os.makedirs(os.path.dirname(call.mark("turns")), exist_ok=True)
    with open(call.mark("turns"), "ab") as turns:
        turns.write(b".")
        return turns.tell()


def _mark_asked(call: Call) -> bool:
    """False if another hook of this session was first."""
    os.makedirs(os.path.dirname(call.mark("asked")), exist_ok=True)
    try:
        open(call.mark("asked"), "x").close()
    except FileExistsError:
        return False
    return True


def _is_headless(call: Call) -> bool:
    """Whether a script is reading the agent's last message, which a wrap-up would replace."""
    if call.runtime == "claude":
        attended = os.environ.get("CLAUDE_CODE_SESSION_ATTENDED")
        return attended == "0" if attended else os.environ.get("CLAUDE_CODE_ENTRYPOINT", "").startswith("sdk")
    if call.runtime == "codex":
        return False  # Its transcript says so.
    from ...memory.processes import ancestors

    programs = ("gemini", "gemini.js") if call.runtime == "gemini" else ("cursor-agent", "agent")
    agent = next((process for process in ancestors() if process.program in programs), None)
    if agent is None:
        return False
    flags = {argument.partition("=")[0] for argument in agent.arguments}
    return not agent.has_terminal or not flags.isdisjoint(_HEADLESS_FLAGS) or _is_piped(agent.id)


def _is_piped(process: str) -> bool:
    """Only Linux tells where another process reads and writes."""
    try:
        places = [os.readlink(f"/proc/{process}/fd/{descriptor}") for descriptor in (0, 1)]
    except OSError:
        return False
    return not all(place.startswith(("/dev/pts/", "/dev/tty")) for place in places)


def _asks_headless(call: Call) -> bool:
    from ...memory.home import Home

    return Home(call.root).settings.ask_headless


def _program() -> str:
    """The bare name, which allow-lists match, unless the agent's shell would not find it."""
    is_found = any(os.access(f"{folder}/dreamfold", os.X_OK) for folder in os.get_exec_path())
    return "dreamfold" if is_found or not sys.argv[0].endswith("/dreamfold") else os.path.abspath(sys.argv[0])


def _request(session: str) -> str:
    import shlex

    # One single-quoted argument is the only spelling that every runtime's allow-list lets through.
    items = '[{"text": "...", "kind": "decision", "why": "..."}]'
    return (
        f"{REQUEST_PREFIX} Before you finish, record what a later session would need and could not read "
        "from the code: decisions and their reasons, corrections from the user, facts that took work to "
        "find, and what is still open. Give each as one sentence that stands alone.\n"
        f"{shlex.quote(_program())} wrap-up --session {shlex.quote(session)} --items '{items}'\n"
        "A kind is fact, decision, rule, thread or debt. Keep quotes and apostrophes out of the texts, and "
        "leave out secrets and what your brief already said. If nothing is worth keeping, record nothing. "
        "This is asked only once, so record later findings as they come."
    )
