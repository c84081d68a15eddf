"""Writes a session's transcript and hook payloads in each runtime's format.

A step is the user's message, or a `Shell`, `Read` or `Edit` by the agent.
"""

import json
from typing import NamedTuple


class Shell(NamedTuple):
    command: str
    failed: bool = False
    output: str = ""


class Read(NamedTuple):
    file: str

    def in_shell(self):
        return Shell(f"sed -n '1,200p' {self.file}")


class Edit(NamedTuple):
    file: str = "cart.py"


def claude(step, key):
    if isinstance(step, str):
        message = {"role": "user", "content": step}
        return [{"type": "user", "message": message}, {"type": "api-request-blob", "message": message}]
    name, given = (
        ("Edit", {"file_path": step.file}) if isinstance(step, Edit) else ("Bash", {"command": step.command})
    )
    call = {"type": "tool_use", "id": key, "name": name, "input": given}
    failed = isinstance(step, Shell) and step.failed
    result = {
        "type": "tool_result",
        "tool_use_id": key,
        "content": "Never mock this output.",
        "is_error": failed,
    }
    return [
        {"type": "assistant", "message": {"content": [call]}},
        {"type": "user", "message": {"content": [result]}},
    ]


def codex(step, key):
    if isinstance(step, str):
        echo = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": step}]}
        item = {"type": "UserMessage", "content": [{"type": "text", "text": step}]}
    elif isinstance(step, Edit):
        echo = {"type": "custom_tool_call", "name": "apply_patch", "call_id": key}
        item = {"type": "FileChange", "changes": {step.file: {}}}
    else:
        echo = {"type": "function_call", "name": "exec_command", "call_id": key}
        item = {
            "type": "CommandExecution",
            "command": ["bash", "-lc", step.command],
            "exit_code": int(step.failed),
        }
    completed = {"type": "item_completed", "item": item | {"id": key}}
    return [{"type": "response_item", "payload": echo}, {"type": "event_msg", "payload": completed}]


def gemini(step, key):
    if isinstance(step, str):
        return [{"id": key, "type": "user", "content": [{"text": step}]}, {"$set": {"lastUpdated": "now"}}]
    is_edit = isinstance(step, Edit)
    call = (
        {"name": "replace", "args": {}}
        if is_edit
        else {"name": "run_shell_command", "args": {"command": step.command}}
    )
    statuses = ("scheduled", "error" if not is_edit and step.failed else "success")
    return [
        {"id": key, "type": "gemini", "content": "", "toolCalls": [call | {"status": s}]} for s in statuses
    ]


def cursor(step, key):
    if isinstance(step, str):
        return [
            {
                "role": "user",
                "message": {"content": [{"type": "text", "text": f"<user_query>\n{step}\n</user_query>"}]},
            }
        ]
    name, given = ("StrReplace", {}) if isinstance(step, Edit) else ("Shell", {"command": step.command})
    return [
        {"role": "assistant", "message": {"content": [{"type": "tool_use", "name": name, "input": given}]}}
    ]


def copilot(step, key):
    if isinstance(step, str):
        return [{"type": "user.message", "id": key, "data": {"content": step}}]
    name, given = (
        ("edit", {"path": step.file}) if isinstance(step, Edit) else ("bash", {"command": step.command})
    )
    status = {"shellExecution": {"exitCode": int(step.failed)}} if isinstance(step, Shell) else {}
    return [
        {"type": "tool.execution_start", "data": {"toolCallId": key, "toolName": name, "arguments": given}},
        {"type": "tool.execution_complete", "data": {"toolCallId": key, "success": True} | status},
    ]


def write_transcript(path, runtime, steps, source="cli"):
    """With a line of an unknown type first, and a half-written one last."""
    spell = {"claude": claude, "codex": codex, "gemini": gemini, "cursor": cursor, "copilot": copilot}[
        runtime
    ]
    lines = [{"type": "session_meta", "payload": {"source": source}}, ["new"], None]
    steps = [step.in_shell() if isinstance(step, Read) else step for step in steps]
    lines += [line for number, step in enumerate(steps) for line in spell(step, f"call{number}")]
    path.write_text("".join(json.dumps(line) + "\n" for line in lines) + '{"type": "us')
    return path


def payload(runtime, folder, transcript, session):
    if runtime == "copilot":
        return {"sessionId": session, "cwd": str(folder), "transcriptPath": transcript and str(transcript)}
    shared = {"transcript_path": transcript and str(transcript)}
    if runtime != "cursor":
        return shared | {"session_id": session, "cwd": str(folder), "stop_hook_active": False}
    cursor_only = {"cursor_version": "3.0.0", "status": "completed", "loop_count": 0}
    return shared | cursor_only | {"conversation_id": session, "workspace_roots": [str(folder)]}


def prompt_payload(runtime, text):
    if runtime == "copilot":
        return {"prompt": text}
    event = {"gemini": "BeforeAgent", "cursor": "beforeSubmitPrompt"}.get(runtime, "UserPromptSubmit")
    return {"hook_event_name": event, "prompt": text}


def tool_payload(runtime, step, folder):
    """What a runtime tells its hook after the first call in a transcript."""
    if runtime == "copilot":
        return copilot_tool(step, folder)
    spell = {"claude": claude_tool, "codex": codex_tool, "gemini": gemini_tool, "cursor": cursor_tool}[
        runtime
    ]
    event, name, given, rest = spell(step, folder)
    return {"hook_event_name": event, "tool_name": name, "tool_input": given, "tool_use_id": "call0"} | rest


def claude_tool(step, folder):
    if not isinstance(step, Shell):
        return "PostToolUse", type(step).__name__, {"file_path": str(folder / step.file)}, {}
    if step.failed:
        return (
            "PostToolUseFailure",
            "Bash",
            {"command": step.command},
            {"error": f"Exit code 1\n{step.output}"},
        )
    return "PostToolUse", "Bash", {"command": step.command}, {"tool_response": {"stdout": step.output}}


def codex_tool(step, folder):
    if isinstance(step, Edit):
        patch = f"*** Begin Patch\n*** Update File: {step.file}\n@@\n-a\n+b\n*** End Patch"
        return "PostToolUse", "apply_patch", {"command": patch}, {"tool_response": "Exit code: 0"}
    step = step.in_shell() if isinstance(step, Read) else step
    return "PostToolUse", "Bash", {"command": step.command}, {"tool_response": step.output}


def gemini_tool(step, folder):
    if not isinstance(step, Shell):
        return "AfterTool", "replace" if isinstance(step, Edit) else "read_file", {"file_path": step.file}, {}
    content = f"Output: {step.output}\n" + "Exit Code: 1\n" * step.failed + "Process Group PGID: 7"
    response = {"llmContent": content, "returnDisplay": step.output}
    return "AfterTool", "run_shell_command", {"command": step.command}, {"tool_response": response}


def cursor_tool(step, folder):
    if not isinstance(step, Shell):
        name = "Write" if isinstance(step, Edit) else "Read"
        return "postToolUse", name, {"file_path": str(folder / step.file)}, {}
    result = json.dumps({"exitCode": int(step.failed), "stdout": step.output})
    return "postToolUse", "Shell", {"command": step.command}, {"tool_output": result}


def copilot_tool(step, folder):
    if not isinstance(step, Shell):
        name = "create" if isinstance(step, Edit) else "view"
        return {"toolName": name, "toolArgs": {"path": str(folder / step.file)}}
    text = f"{step.output}\n<shellId: 0 completed with exit code {10 * step.failed}>"
    result = {"resultType": "success", "textResultForLlm": text}
    return {"toolName": "bash", "toolArgs": {"command": step.command}, "toolResult": result}
