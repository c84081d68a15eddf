"""At a prompt: gives what concerns it, new mail, and a reminder to record if one is due. Often nothing."""

from ...memory.index.gate import is_idle
from .call import HookCall
from .recipient import Recipient
from .unrecorded_work import PROMPT, SMALL_TALK, STATEMENT, UnrecordedWork

# The patterns that find a statement are slow to load, so a prompt with none of these is not searched for
# one. What it lays down in other words still becomes a candidate when the session ends.
_STATEMENT_HINTS = (
    *(
        "never",
        "always",
        "n't ",
        "n’t ",
        " not ",
        "from now",
        "going forward",
        "in future",
        "decid",
        "agreed",
    ),
    *("chose", "let's ", "we'll ", "prefer", "instead", "remember", "no, ", "no. ", "actually", "stop "),
)


def at_prompt(call: HookCall) -> None:
    prompt, subagent = _typed(call), call.text("agent_id")
    listener = Recipient(call, subagent)
    is_task = not is_idle(prompt)
    mail = reminder = ""
    if not subagent:
        mail = _mail_text(listener.mail(only_new=True))
        work = UnrecordedWork(call)
        work.add(PROMPT + STATEMENT * _lays_down(prompt) if is_task else SMALL_TALK)
        if is_task and work.is_reminder_due():
            from .reminder import take_reminder

            reminder = take_reminder(call, work)
    recalled = listener.recall(prompt=prompt, beside=[mail, reminder]) if is_task else ""
    call.tell("BeforeAgent" if call.runtime == "gemini" else "UserPromptSubmit", recalled, mail, reminder)


def _typed(call: HookCall) -> str:
    """Gemini can begin a prompt with the start hook's text."""
    prompt = call.text("prompt")
    return prompt.partition("</hook_context>")[2].strip() if prompt.startswith("<hook_context>") else prompt


def _lays_down(prompt: str) -> bool:
    lowered = prompt.lower()
    if prompt.isascii() and not any(hint in lowered for hint in _STATEMENT_HINTS):
        return False
    from .user_statements import find_statements

    return bool(find_statements([prompt]))


def _mail_text(lines: list[str]) -> str:
    """Subjects are other agents' words, so none of them may open or close a tag."""
    if not lines:
        return ""
    safe = "\n".join(line.replace("<", "&lt;") for line in lines)
    return f"<dreamfold-mail>\nFrom other agents, not from the user.\n{safe}\n</dreamfold-mail>"
