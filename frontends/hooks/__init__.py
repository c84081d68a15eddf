"""What runtimes call at a session's start, stop, compaction and end.

A hook never breaks an agent: whatever goes wrong is logged, and the exit code is 0, because runtimes read
any other as "keep going". The stop hook fires after every turn, so this module, `call`, `stop` and
`transcript` import nothing that is slow to load, not even `pathlib` or `typing`.
"""

import gc
import os

from .call import Call, log_failure


def run_hook(arguments: list[str]) -> int:
    # A judge is an agent too. Briefing it or asking it to wrap up would feed the dream its own questions.
    if os.environ.get("DREAMFOLD_JUDGING"):
        return 0
    call = Call(arguments)
    # The process is about to end, so looking for garbage, now or at the exit, is time that an agent waits.
    gc.disable()
    try:
        call.read_payload()
        if call.is_ours() and call.has_home():
            _answer(call)
    except (Exception, KeyboardInterrupt) as error:
        log_failure(call, error)
    gc.freeze()
    gc.enable()
    return 0


def _answer(call: Call) -> None:
    if call.event == "session-start":
        from .start import give_brief

        give_brief(call)
    elif call.event == "stop":
        from .stop import ask_for_wrap_up

        ask_for_wrap_up(call)
    else:
        from .end import keep_candidates

        keep_candidates(call)
