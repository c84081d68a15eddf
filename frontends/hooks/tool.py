"""After a tool call: gives what concerns its files or its error, and a reminder to record if one is due."""

import os

from ...memory.index.gate import may_concern
from .call import DELEGATING_TOOL, HookCall
from .tool_use import ToolUse
from .unrecorded_work import EDIT, RECORDING, SUBAGENT_END, TOOL, UnrecordedWork

_BEFORE_EVENTS = ("PreToolUse", "BeforeTool", "preToolUse")


def after_tool(call: HookCall) -> None:
    if call.text("hook_event_name") in _BEFORE_EVENTS or not call.text("tool_name"):
        return
    work = UnrecordedWork(call)
    # Knowing that a project is on can be slow, so a session that is being counted asks only before it speaks.
    if (os.environ.get("DREAMFOLD_OFF") or not work.has_begun) and call.is_off():
        return
    use = ToolUse(call)
    if call.text("tool_name") == DELEGATING_TOOL:
        work.add(SUBAGENT_END)
    else:
        work.add(RECORDING if use.is_recording else EDIT if use.is_edit else TOOL)
    subagent = call.text("agent_id") or work.running_subagent()
    has_news = bool(use.error or (use.files and may_concern(call.root, use.files, call.session, subagent)))
    is_due = not subagent and work.is_reminder_due()
    if not (has_news or is_due) or call.is_off():
        return
    recalled = reminder = ""
    if is_due:
        from .reminder import take_reminder

        reminder = take_reminder(call, work)
    if has_news:
        from .recipient import Recipient

        recalled = Recipient(call, subagent).recall(files=use.files, error=use.error, beside=[reminder])
    event = (
        "AfterTool"
        if call.runtime == "gemini"
        else "PostToolUseFailure"
        if call.text("error")
        else "PostToolUse"
    )
    call.tell(event, recalled, reminder)
