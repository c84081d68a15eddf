"""The hooks that runtimes call during a session: at its start, at each prompt and tool call, and at its end.

A hook never breaks an agent. Errors are logged and the exit code is always 0, because a runtime can take
another code as an order to keep working. The tool and stop hooks run very often and usually print nothing,
so until they have an answer they import nothing slow, not even `pathlib` or `typing`.
"""

import gc
import os

from .call import HookCall, log_failure


def run_hook(arguments: list[str], *, ends_process: bool = False, is_plugin: bool = False) -> int:
    # Do nothing if the agent is a dream's judge, or it would record the dream's questions as memory.
    if os.environ.get("DREAMFOLD_JUDGING"):
        return 0
    call = HookCall(arguments)
    # The process is short-lived, so garbage collection would only make the agent wait.
    gc.disable()
    try:
        call.read_payload()
        if not call.adapter.is_duplicate() and (not is_plugin or _plugin_takes(call)) and call.has_home():
            answer_call(call)
            if call.notice:
                call.answer({})
    except (Exception, KeyboardInterrupt) as error:
        log_failure(call, error)
        _delete_damaged_caches(call)
    if ends_process:
        # Skip the interpreter's shutdown to save time. The answer is flushed and every file is closed.
        os._exit(0)
    gc.freeze()
    gc.enable()
    return 0


def _plugin_takes(call: HookCall) -> bool:
    from .plugin import takes_call

    return takes_call(call)


def _delete_damaged_caches(call: HookCall) -> None:
    """A large cache is read unverified. If it caused this failure, the next hook must not read it again."""
    from contextlib import suppress

    with suppress(Exception):
        from ...memory.files import delete_damaged_caches
        from ...memory.home import Home

        delete_damaged_caches(Home(call.root).local)


def answer_call(call: HookCall) -> None:
    event = call.adapter.event
    if event == "before-tool":
        from .before_tool import before_tool

        before_tool(call)
        return
    from ...memory import sessions

    if event in ("session-start", "subagent-start") and not call.adapter.passes_variables:
        from .current_session import note_start

        note_start(call)
    call.note_folder()
    if event in ("tool", "stop") and os.path.exists(call.session_file(sessions.UNANNOUNCED)):
        from .quotes import load_notice

        load_notice(call)
    if event == "tool":
        from .tool import after_tool

        after_tool(call)
    elif call.is_off():
        call.note_if_session_off()
    elif event == "prompt":
        from .prompt import at_prompt

        if call.is_rewound():
            from .context import rebuild

            rebuild(call)
        at_prompt(call)
    elif event == "session-start":
        from .start import brief_session

        brief_session(call)
    elif event == "subagent-start":
        from .start import brief_subagent

        brief_subagent(call)
    elif event == "stop":
        from .stop import at_stop

        at_stop(call)
    else:
        from .end import keep_candidates

        if call.session and call.adapter.resets_context():
            from .context import before_compaction

            before_compaction(call)
        keep_candidates(call)
