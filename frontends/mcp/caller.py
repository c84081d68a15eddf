"""Who is calling a tool. Some runtimes give an MCP server none of their variables, so the client is asked."""

import os

from mcp.server.mcpserver import Context

from ...memory.events.runtime import HUMAN, detect_agent, detect_session

_RUNTIMES = ("claude", "codex", "gemini", "cursor")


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
