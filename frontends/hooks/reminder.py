"""The reminder to record. It joins the context while the agent works, so the answer still comes last."""

import os
import sys

from .call import HookCall
from .transcript import REMINDER_PREFIX, is_codex_headless
from .unrecorded_work import REMINDER, UnrecordedWork

_HEADLESS_FLAGS = {"-p", "--prompt", "--print"}


def take_reminder(call: HookCall, work: UnrecordedWork, moment: str = "Before you give your answer") -> str:
    """The text of a reminder that is due, or nothing where it must not be given."""
    # It is noted first, and is not given otherwise: a reminder that is not noted would come at every call.
    if call.text("permission_mode") == "plan" or not work.add(REMINDER):
        return ""
    return "" if is_headless(call) and not asks_headless(call) else _text(call.session, moment)


def is_headless(call: HookCall) -> bool:
    """Whether a script runs the agent, rather than a person."""
    if call.runtime == "claude":
        attended = os.environ.get("CLAUDE_CODE_SESSION_ATTENDED")
        return attended == "0" if attended else os.environ.get("CLAUDE_CODE_ENTRYPOINT", "").startswith("sdk")
    if call.runtime == "codex":
        return is_codex_headless(call.text("transcript_path"))
    from ...memory.processes import ancestors

    programs = ("gemini", "gemini.js") if call.runtime == "gemini" else ("cursor-agent", "agent")
    agent = next((process for process in ancestors() if process.program in programs), None)
    if agent is None:
        return False
    flags = {argument.partition("=")[0] for argument in agent.arguments}
    return not agent.has_terminal or not flags.isdisjoint(_HEADLESS_FLAGS) or _is_piped(agent.id)


def asks_headless(call: HookCall) -> bool:
    from ...memory.home import Home

    return Home(call.root).settings.ask_headless


def _is_piped(process: str) -> bool:
    """Only Linux tells where another process reads and writes."""
    try:
        places = [os.readlink(f"/proc/{process}/fd/{descriptor}") for descriptor in (0, 1)]
    except OSError:
        return False
    return not all(place.startswith(("/dev/pts/", "/dev/tty")) for place in places)


def _program() -> str:
    """The bare name, which allow-lists match, unless the agent's shell would not find it."""
    is_found = any(os.access(f"{folder}/dreamfold", os.X_OK) for folder in os.get_exec_path())
    return "dreamfold" if is_found or not sys.argv[0].endswith("/dreamfold") else os.path.abspath(sys.argv[0])


def _text(session: str, moment: str) -> str:
    import shlex

    # One single-quoted argument is the only spelling that every runtime's allow-list lets through.
    items = '[{"text": "...", "kind": "decision", "why": "...", "cues": ["..."]}]'
    return (
        f"{REMINDER_PREFIX} {moment}, record what is new that a later session would need and could not read "
        "from the code: the user's corrections, decisions and their reasons, facts that took work to find, "
        "and what is still open. Give each as one sentence that stands alone.\n"
        f"{shlex.quote(_program())} wrap-up --session {shlex.quote(session)} --items '{items}'\n"
        "A kind is fact, decision, rule, thread or debt. Cues are words that a later request would use. "
        "Write an apostrophe as \\u0027. Leave out secrets and what the memory told you. "
        "If nothing is worth keeping, record nothing, and do not mention this note."
    )
