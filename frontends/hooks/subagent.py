"""A subagent lacks the start hook's text, so it gets a brief of its own, and what concerns its task."""

from .call import Call
from .listener import Listener
from .present import note_subagent
from .tail import claude_task
from .work import SUBAGENT_START, Work


def brief_subagent(call: Call) -> None:
    if call.runtime == "gemini":
        _lengthen_task(call)
    elif call.runtime == "claude":
        task = claude_task(call.text("transcript_path"), call.text("agent_type"))
        call.tell("SubagentStart", *_texts(call, call.text("agent_id") or "subagent", task))
    elif call.runtime == "codex":
        note_subagent(call)
        call.tell("SubagentStart", *_texts(call, call.text("agent_id") or "subagent", ""))


def _lengthen_task(call: Call) -> None:
    """Gemini drops context from before a tool runs, and takes new arguments only if all are there."""
    arguments, work = call.mapping("tool_input"), Work(call)
    if not isinstance(task := arguments.get("prompt"), str):
        return
    work.add(SUBAGENT_START)
    prompt = "\n\n".join(filter(None, [task, *_texts(call, work.running_subagent(), task)]))
    answer = {"hookEventName": "BeforeTool", "tool_input": arguments | {"prompt": prompt}}
    call.answer({"hookSpecificOutput": answer})


def _texts(call: Call, subagent: str, task: str) -> list[str]:
    listener = Listener(call, subagent)
    brief = listener.brief(later_hooks=True)
    return [brief, listener.recall(prompt=task, beside=[brief]) if task else ""]
