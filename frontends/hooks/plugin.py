"""What the plugin's hooks do first. Each leaves its event to `setup`'s hook, if that one runs."""

import os

from ..runtimes import JsonObject, parse_json
from .call import HookCall


def takes_call(call: HookCall) -> bool:
    """Return whether the plugin's hook must answer. If so, prepare the home that it answers from."""
    for place, matcher, hook in _hooks_of_setup(call):
        import shlex

        program, *words = shlex.split(str(hook["command"]))
        if "--home" in words:
            call.chosen_root = words[words.index("--home") + 1]
        is_uninstalled = os.path.isabs(program) and not os.path.exists(program)
        if call.event in words and not is_uninstalled and call.adapter.runs_hook(place, matcher, hook):
            return False
    if call.event == "session-start" and not (call.has_home() or call.is_off()):
        _make_home(call)
    return True


def _hooks_of_setup(call: HookCall) -> list[tuple[tuple[str, int, int], str, JsonObject]]:
    """Return each hook's event and position in the user's settings, its matcher, and the hook."""
    runtime = call.adapter.runtime
    try:
        events = parse_json((runtime.folder / runtime.hooks_file).read_text("utf-8-sig"))["hooks"]
        return [
            ((name, group_number, number), group.get("matcher", ""), hook)
            for name, groups in events.items()
            for group_number, group in enumerate(groups)
            for number, hook in enumerate(group.get("hooks", ()))
            if all(part in hook.get("command", "") for part in ("dreamfold", f" --runtime {runtime.name} "))
        ]
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return []


def _make_home(call: HookCall) -> None:
    """Make a new user's home. After `setup`, a missing home was moved or deleted, so leave it missing."""
    from ...jobs.init import init
    from ...memory.home import Home
    from ..permissions import receipt_path

    if not receipt_path().exists():
        init(Home(call.root))
        call.notice = (
            f"Dreamfold keeps your agents' memory in {call.root}, which it has just made. "
            "`dreamfold setup` adds permissions and the daily job, and `--home DIR` chooses another home."
        )
