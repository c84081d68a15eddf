"""The tool hook: gives entries about a tool call's projects, files and output, and reminders to record."""

import os

from ...memory import sessions
from ...memory.index.gate import Gate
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
    subagent = call.adapter.subagent or work.running_subagent()
    if subagent and use.has_recorded():
        sessions.pass_notes(call.root, call.session, subagent, str(call.adapter.payload))
    prompt = ""
    if call.is_rewound():
        from .context import last_prompt, rebuild

        # The prompt's hook could not see the rewind, and held back the entries of the discarded turns.
        prompt = last_prompt(call) if rebuild(call) else ""
    gate, (files, folders), error = Gate(call.root, call.session, subagent), use.places(), use.error()
    is_quoted = not error and use.output and gate.may_quote(use.output, use.command) and use.shows_a_run()
    may_recall = (
        error
        or is_quoted
        or gate.is_new_place(call.folder, files, folders)
        or gate.may_concern(files)
        or os.path.exists(sessions.session_file(call.root, call.session, sessions.DEFERRED, subagent))
    )
    is_due = not subagent and call.adapter.takes_context() and work.is_reminder_due()
    if not (may_recall or is_due) or call.is_off():
        return
    recalled, reminder = "", work.take_reminder() if is_due else ""
    if may_recall:
        from .recipient import Recipient

        recalled = Recipient(call, subagent).recall(
            prompt=prompt,
            opened=files if not (use.is_shell or use.has_failed) else (),
            files=files,
            is_survey=use.is_survey(),
            folders=folders,
            error=error,
            output=use.output if is_quoted else "",
            command=use.command,
            beside=[reminder],
        )
    call.add_context(recalled, reminder)
