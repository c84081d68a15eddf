"""Brings the record of a context up to date after a compaction, a rewind or a fork."""

import os

from ...memory import sessions
from .call import HookCall
from .recipient import Recipient

_PROMPT_BYTES = 2_000_000
"""How far back in the transcript the current turn's prompt is looked for."""


def before_compaction(call: HookCall) -> None:
    """For a context that may get no start hook afterwards: its next hook then gives the brief."""
    sessions.forget_context(call.root, call.session, call.adapter.subagent)
    Recipient(call, call.adapter.subagent).expect_brief()


def rebuild(call: HookCall, subagent: str = "") -> bool:
    """Find out what a rewound or forked context has. Return False if that is still unknown."""
    from ...memory.recall.rebuilding import rebuild_context

    adapter, mark = call.adapter, call.session_file(sessions.REWOUND)
    try:
        messages = adapter.history()
    except (ValueError, AttributeError, LookupError, TypeError):
        messages = None  # The runtime has changed its format.
    # A fork's transcript can be written as late as its first turn, so keep the mark until then.
    if not subagent and (messages is not None or adapter.event not in ("session-start", "prompt")):
        sessions.delete_file(mark)
    is_bare_fork = adapter.text("source") == "fork" and "<dreamfold-" not in str(messages)
    if is_bare_fork and (parent := adapter.parent_session()):
        sessions.copy_context(call.root, parent, call.session)
    elif messages is not None:
        recipient = Recipient(call, subagent)
        rebuild_context(recipient.home, recipient.reader, messages)
        recipient.expect_brief()
    else:
        return False
    return True


def last_prompt(call: HookCall) -> str:
    start = max(os.path.getsize(call.adapter.transcript_path) - _PROMPT_BYTES, 0)
    transcript = call.adapter.read_transcript(start)
    return "".join(prompt.text for prompt in transcript.prompts()[-1:]) if transcript else ""
