"""The prompt hook: gives newly synced and relevant entries, new mail and at times a reminder to record."""

from ...memory.sessions import take_arrivals
from ..runtimes.typed import request_text
from .call import TEXT_BYTES, HookCall, log_failure
from .recipient import Recipient
from .unrecorded_work import PROMPT, SMALL_TALK, STATEMENT, UnrecordedWork

_LONGEST_REPLY = 15
"""A prompt of so few characters, such as "yes, go on", does not count as work."""

# The patterns in `phrases.py` are slow to compile, so an ASCII prompt is searched only if it contains
# one of these. A statement that is missed here is still found when the session ends.
_STATEMENT_HINTS = (
    *("never", "always", "n't ", "n’t ", " not ", "from now", "going forward", "in future", "decid"),
    *("agreed", "chose", "let's ", "we'll ", "prefer", "instead", "remember", "no, ", "no. "),
    *("actually", "stop "),
)


def at_prompt(call: HookCall) -> None:
    prompt, subagent = request_text(call.adapter.prompt()), call.adapter.subagent
    recipient = Recipient(call, subagent)
    synced = mail = reminder = ""
    if not subagent:
        synced = _synced_text(call, recipient)
        mail = _mail_text(recipient.mail(only_new=True))
        work = UnrecordedWork(call)
        if prompt and call.session:
            from .quotes import note_prompt

            note_prompt(call)
        has_statement = _has_statement(prompt)
        if has_statement or len(prompt) > _LONGEST_REPLY:
            work.add(PROMPT + STATEMENT if has_statement else PROMPT)
            reminder = work.take_reminder() if work.is_reminder_due() else ""
        else:
            work.add(SMALL_TALK)
    recalled = recipient.recall(prompt=prompt, beside=[synced, mail, reminder])
    call.add_context(synced, recalled, mail, reminder)


def _synced_text(call: HookCall, recipient: Recipient) -> str:
    try:
        if call.session and (arrived := take_arrivals(call.root, call.session)):
            from ...memory.recall.arrivals import arrivals_text

            return arrivals_text(recipient.home, recipient.reader, arrived, TEXT_BYTES * 2 // 3)
    except Exception as failure:
        log_failure(call, failure)
    return ""


def _has_statement(prompt: str) -> bool:
    lowered = prompt.lower()
    if prompt.isascii() and not any(hint in lowered for hint in _STATEMENT_HINTS):
        return False
    from ...jobs.candidates.phrases import find_statements

    return bool(find_statements(prompt))


def _mail_text(lines: list[str]) -> str:
    if not lines:
        return ""
    # Other agents wrote the subjects, so escape them: they must not open or close a tag.
    safe = "\n".join(line.replace("<", "&lt;") for line in lines)
    return f"<dreamfold-mail>\nFrom other agents, not from the user.\n{safe}\n</dreamfold-mail>"
