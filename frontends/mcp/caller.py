"""Who is calling a tool. Some runtimes give an MCP server none of their variables, so the client is asked."""

import os

from mcp.server.mcpserver import Context

from ...memory.events.caller import RUNTIME, Caller, identify
from ...memory.events.runtime import HUMAN, detect_agent, detect_session
from ...memory.home import Home
from ..hooks.present import present_session

_RUNTIMES = ("claude", "codex", "gemini", "cursor", "copilot")


def caller_of(home: Home, context: Context, project: str, session: str, *, claim: bool = False) -> Caller:
    session = session or present_session(home, calling_session(context)) or ""
    return identify(
        home, project=project, agent=calling_agent(context), session=session, via=RUNTIME, claim=claim
    )


def calling_agent(context: Context) -> str:
    if os.environ.get("DREAMFOLD_AGENT"):
        return detect_agent()
    client = context.session.client_params
    name = client.client_info.name.lower() if client and client.client_info else ""
    runtime = next((runtime for runtime in _RUNTIMES if runtime in name), None) or detect_agent()
    return name[:40] or "mcp" if runtime == HUMAN else runtime


def calling_session(context: Context) -> str | None:
    thread = (context.request_context.meta or {}).get("threadId")
    return str(thread) if thread else detect_session()
