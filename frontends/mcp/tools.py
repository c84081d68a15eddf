"""Makes an MCP tool of a list of options. Its schema is kept small, since every session pays for it."""

import inspect
import os
from collections.abc import Callable, Sequence
from typing import Annotated, Any

from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import Tool, ToolAnnotations
from pydantic import Field, WrapValidator

from ...memory.errors import DreamfoldError
from ...memory.events.caller import RUNTIME, Caller, identify
from ...memory.home import Home
from ...memory.runtimes import HUMAN, detect_agent, detect_session
from ..hooks.current_session import current_session
from ..signatures import Option

Act = Callable[[Context, dict[str, Any]], str]
"""Does a call, given the arguments that were not left out."""

_RUNTIMES = ("claude", "codex", "gemini", "cursor", "copilot")


class Server(MCPServer):
    async def list_tools(self) -> list[Tool]:
        tools = await super().list_tools()
        return [tool.model_copy(update={"input_schema": _untitled(tool.input_schema)}) for tool in tools]


def add_tool(
    server: MCPServer,
    name: str,
    description: str,
    options: Sequence[Option],
    act: Act,
    hints: ToolAnnotations | None = None,
) -> None:
    def tool(context: Context, **values: Any) -> str:
        # The SDK shows an agent the message of a `ToolError` alone.
        try:
            return act(context, {key: value for key, value in values.items() if value is not None})
        except DreamfoldError as error:
            raise ToolError("; ".join(filter(None, (error.message, error.hint)))) from None
        except OSError as error:
            raise ToolError(str(error)) from None

    annotations = {"context": Context} | {option.name: annotation_of(option) for option in options}
    # The SDK reads a tool's schema from its signature.
    tool.__annotations__ = annotations
    tool.__dict__["__signature__"] = inspect.Signature(
        [
            inspect.Parameter(key, inspect.Parameter.KEYWORD_ONLY, annotation=a)
            for key, a in annotations.items()
        ]
    )
    server.add_tool(tool, name, description=description, annotations=hints, structured_output=False)


def annotation_of(option: Option) -> Any:
    settings: dict[str, Any] = {"description": option.help or None}
    if not option.is_required:
        settings["default_factory"] = lambda: None
    if option.type is str:
        settings["coerce_numbers_to_str"] = True

    def as_models_send_it(value: object, check: Callable[[object], object]) -> object:
        """They send null for what they leave out, and one text for a list of one."""
        if value is None and not option.is_required:
            return None
        return check([value] if option.is_list and isinstance(value, str) else value)

    kind = list[str] if option.is_list else option.type
    return Annotated[kind, Field(**settings), WrapValidator(as_models_send_it)]


def _untitled(schema: Any) -> Any:
    """A schema without the titles that pydantic makes from its names."""
    if isinstance(schema, list):
        return list(map(_untitled, schema))
    if not isinstance(schema, dict):
        return schema
    return {
        key: _untitled(value) for key, value in schema.items() if key != "title" or isinstance(value, dict)
    }


# Who is calling a tool. Some runtimes give an MCP server none of their variables, so the client is asked.


def caller_of(home: Home, context: Context, project: str, session: str, *, claim: bool = False) -> Caller:
    session = session or current_session(home, calling_session(context)) or ""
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
