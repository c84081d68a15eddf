"""At a session's start, and again after compaction, hands the agent its brief."""

from pathlib import Path

from ...jobs.schedule.background import start_in_background
from ...memory.projects.detect import detect_project
from ...memory.recall.context import forget_context
from .call import Call
from .installed import has_later_hooks, withdraw_redirection
from .listener import Listener


def brief_session(call: Call) -> None:
    source = call.text("source")
    if call.session and source != "resume":
        forget_context(call.root, call.session)
    listener = Listener(call)
    brief = listener.brief(later_hooks=has_later_hooks(call.runtime), extra=listener.mail(only_new=False))
    call.tell("SessionStart", brief)
    if listener.is_probe:
        return
    withdraw_redirection()
    if listener.reader.project in listener.home.projects():
        # A project that was only ever named with --project would else pass to any repository of its name.
        detect_project(listener.home, Path(call.folder), claim=True)
    if call.runtime == "claude" and source in ("clear", "resume", "fork"):
        from .present import note_switch

        note_switch(call)
    start_in_background(listener.home)
