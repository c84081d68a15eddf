"""At a session's start, and again after compaction, hands the agent its brief."""

from pathlib import Path

from ...jobs.schedule.background import start_in_background
from ...memory.projects.detect import detect_project
from ...memory.session_context import forget_context
from .call import HookCall
from .current_session import note_subagent
from .installed import has_later_hooks, withdraw_redirection
from .recipient import Recipient
from .tail import claude_task
from .unrecorded_work import SUBAGENT_START, UnrecordedWork


def brief_session(call: HookCall) -> None:
    source = call.text("source")
    if call.session and source != "resume":
        forget_context(call.root, call.session)
    listener = Recipient(call)
    brief = listener.brief(later_hooks=has_later_hooks(call.runtime), extra=listener.mail(only_new=False))
    call.tell("SessionStart", brief)
    if listener.is_probe:
        return
    withdraw_redirection()
    if listener.reader.project in listener.home.projects():
        # A project that was only ever named with --project would else pass to any repository of its name.
        detect_project(listener.home, Path(call.folder), claim=True)
    if call.runtime == "claude" and source in ("clear", "resume", "fork"):
        from .current_session import note_switch

        note_switch(call)
    start_in_background(listener.home)


# A subagent lacks the start hook's text, so it gets a brief of its own, and what concerns its task.


def brief_subagent(call: HookCall) -> None:
    if call.runtime == "gemini":
        _lengthen_task(call)
    elif call.runtime == "claude":
        task = claude_task(call.text("transcript_path"), call.text("agent_type"))
        call.tell("SubagentStart", *_texts(call, call.text("agent_id") or "subagent", task))
    elif call.runtime == "codex":
        note_subagent(call)
        call.tell("SubagentStart", *_texts(call, call.text("agent_id") or "subagent", ""))


def _lengthen_task(call: HookCall) -> None:
    """Gemini drops context from before a tool runs, and takes new arguments only if all are there."""
    arguments, work = call.mapping("tool_input"), UnrecordedWork(call)
    if not isinstance(task := arguments.get("prompt"), str):
        return
    work.add(SUBAGENT_START)
    prompt = "\n\n".join(filter(None, [task, *_texts(call, work.running_subagent(), task)]))
    answer = {"hookEventName": "BeforeTool", "tool_input": arguments | {"prompt": prompt}}
    call.answer({"hookSpecificOutput": answer})


def _texts(call: HookCall, subagent: str, task: str) -> list[str]:
    listener = Recipient(call, subagent)
    brief = listener.brief(later_hooks=True)
    return [brief, listener.recall(prompt=task, beside=[brief]) if task else ""]
