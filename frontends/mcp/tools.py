"""Makes an MCP tool from a list of options. Schemas are kept small: they cost tokens in every session."""

import inspect
from collections.abc import Callable, Sequence
from typing import Annotated, Any

from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError, UnexpectedToolError
from mcp.types import Tool, ToolAnnotations
from pydantic import ConfigDict, Field, ValidationError, WrapValidator, create_model

from ...memory.errors import DreamfoldError
from ..actions import Option

Handler = Callable[[Context, dict[str, Any]], str]
"""Answers a tool call. It receives only the arguments that are not null."""

# Maps the first word of a pydantic error's type, such as `int_parsing`, to what was expected.
_EXPECTED = {
    "string": "text",
    "int": "a whole number",
    "bool": "true or false",
    "list": "a list",
    "dict": "an object",
    "model": "an object",
}


class Server(MCPServer):
    async def list_tools(self) -> list[Tool]:
        tools = await super().list_tools()
        return [tool.model_copy(update={"input_schema": _untitled(tool.input_schema)}) for tool in tools]

    async def call_tool(self, name: str, arguments: dict[str, Any], context: Any = None) -> Any:
        try:
            return await super().call_tool(name, arguments, context)
        except ToolError as error:
            cause = error.__cause__
            if isinstance(error, UnexpectedToolError) or not isinstance(cause, ValidationError):
                raise
            # Use the prefix that the SDK gives all other tool errors.
            raise ToolError(f"Error executing tool {name}: {_argument_problems(cause)}") from cause


def add_tool(
    server: MCPServer,
    name: str,
    description: str,
    options: Sequence[Option],
    handler: Handler,
    hints: ToolAnnotations | None = None,
) -> None:
    def tool(context: Context, **values: Any) -> str:
        # The SDK hides the message of any exception except a `ToolError`.
        try:
            return handler(context, {key: value for key, value in values.items() if value is not None})
        except DreamfoldError as error:
            raise ToolError("; ".join(filter(None, (error.message, error.hint)))) from None
        except OSError as error:
            raise ToolError(str(error)) from None

    annotations = {"context": Context} | {option.name: _annotation(option) for option in options}
    # The SDK reads a tool's schema from its signature.
    tool.__annotations__ = annotations
    tool.__dict__["__signature__"] = inspect.Signature(
        [
            inspect.Parameter(key, inspect.Parameter.KEYWORD_ONLY, annotation=a)
            for key, a in annotations.items()
        ]
    )
    server.add_tool(tool, name, description=description, annotations=hints, structured_output=False)


def _annotation(option: Option) -> Any:
    settings: dict[str, Any] = {"description": option.help or None}
    if not option.is_required:
        settings["default_factory"] = lambda: None
    if option.type is str:
        settings["coerce_numbers_to_str"] = True

    def validate(value: object, check: Callable[[object], Any]) -> object:
        # Models send null for an omitted argument, and a plain string for a list of one.
        if value is None and not option.is_required:
            return None
        checked = check([value] if option.is_list and isinstance(value, str) else value)
        return [dict(item) for item in checked] if option.fields else checked

    kind: Any = list[str] if option.is_list else option.type
    if option.fields:
        # The fields have no descriptions, because the `remember` tool already has them.
        fields: dict[str, Any] = {one.name: _annotation(one._replace(help="")) for one in option.fields}
        model = create_model("Item", __config__=ConfigDict(extra="forbid"), **fields)
        kind = list[model]  # type: ignore[valid-type]
    return Annotated[kind, Field(**settings), WrapValidator(validate)]


def _argument_problems(error: ValidationError) -> str:
    """Say what is wrong with each argument, such as `the argument "items[0].text" is missing`."""
    problems: dict[str, str] = {}
    for found in error.errors():
        name, *inner = found["loc"]
        # For a list item, keep the index and key. Otherwise `inner` only names a union's member: drop it.
        if inner and isinstance(inner[0], int):
            name = ".".join([f"{name}[{inner[0]}]", *map(str, inner[1:2])])
        name = str(name)
        if found["type"] == "missing":
            problems[name] = "is missing"
        elif found["type"] == "extra_forbidden":
            problems[name] = "does not exist"
        else:
            expected = found.get("ctx", {}).get("expected")
            expected = expected or _EXPECTED.get(found["type"].split("_")[0], "as in the tool's schema")
            problems[name] = f"{problems[name]} or {expected}" if name in problems else f"must be {expected}"
    return "; ".join(f'the argument "{name}" {problem}' for name, problem in problems.items())


def _untitled(schema: Any) -> Any:
    """Remove the titles that pydantic generates from field names."""
    if isinstance(schema, list):
        return list(map(_untitled, schema))
    if not isinstance(schema, dict):
        return schema
    return {
        key: _untitled(value) for key, value in schema.items() if key != "title" or isinstance(value, dict)
    }
