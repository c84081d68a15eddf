"""The tool hook: gives entries about a tool call's files or error and, if due, a reminder to record."""

from ...memory.index.gate import may_concern
from ..runtimes.tool_use import is_editing
from .call import HookCall
from .unrecorded_work import EDIT, RECORDING, SUBAGENT_END, TOOL, UnrecordedWork


def after_tool(call: HookCall) -> None:
    if not call.adapter.is_tool_result():
        return
    work = UnrecordedWork(call)
    # `is_off` can be slow. Once the session has counted some work, call it only before printing (below).
    if call.is_session_off() or (not work.has_begun and call.is_off()):
        return
    use = call.adapter.tool_use()
    if call.adapter.ends_subagent():
        work.add(SUBAGENT_END)
    else:
        work.add(RECORDING if use.has_recorded() else EDIT if is_editing(use.name) else TOOL)
    files, error = use.files(), use.error()
    subagent = call.adapter.subagent or work.running_subagent()
    may_recall = bool(error or (files and may_concern(call.root, files, call.session, subagent)))
    is_due = not subagent and work.is_reminder_due()
    if not (may_recall or is_due) or call.is_off():
        return
    recalled, reminder = "", work.take_reminder() if is_due else ""
    if may_recall:
        from .recipient import Recipient

        recalled = Recipient(call, subagent).recall(files=files, error=error, beside=[reminder])
    call.add_context(recalled, reminder)
