"""What runtimes call during a session: at its start, at each prompt and tool call, and at its end.

A hook never breaks an agent: whatever goes wrong is logged, and the exit code is 0, because runtimes read
any other as "keep going". The tool and stop hooks fire all the time and mostly have nothing to say, so until
they have, they import nothing that is slow to load, not even `pathlib` or `typing`.
"""

import gc
import os

from .call import HookCall, log_failure


def run_hook(arguments: list[str], *, ends_process: bool = False) -> int:
    # A judge is an agent too. Briefing it or asking it to wrap up would feed the dream its own questions.
    if os.environ.get("DREAMFOLD_JUDGING"):
        return 0
    call = HookCall(arguments)
    # The process is about to end, so looking for garbage, now or at the exit, is time that an agent waits.
    gc.disable()
    try:
        call.read_payload()
        if call.is_ours() and call.has_home():
            _answer(call)
    except (Exception, KeyboardInterrupt) as error:
        log_failure(call, error)
    if ends_process:
        # The answer is flushed and every file is closed. Taking the modules apart would only take time.
        os._exit(0)
    gc.freeze()
    gc.enable()
    return 0


def _answer(call: HookCall) -> None:
    if call.event == "tool" and not call.is_delegating():
        from .tool import after_tool

        after_tool(call)
    elif call.is_off():
        return
    elif call.event == "prompt":
        from .prompt import at_prompt

        at_prompt(call)
    elif call.event == "session-start":
        from .start import brief_session

        brief_session(call)
    elif call.event in ("subagent-start", "tool"):
        from .start import brief_subagent

        brief_subagent(call)
    elif call.event == "stop":
        from .stop import at_stop

        at_stop(call)
    else:
        from .end import keep_candidates

        keep_candidates(call)
