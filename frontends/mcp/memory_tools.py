"""The memory's actions as MCP tools. An agent may call any of them unasked, so none speaks for a person."""

import json
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, Literal

from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.types import ToolAnnotations
from pydantic import ConfigDict, create_model

from ...memory.errors import InputError
from ...memory.events.item import Item, read_item
from ...memory.home import Home
from ...memory.layout import KINDS
from ...memory.recall.search import Searcher
from ..actions import Call, Shown, curating, reading, recording
from ..signatures import REQUIRED, Option, fields_of, options_of, summary_of
from .tools import add_tool, annotation_of, caller_of

_PROJECT = Option("project", str, "", None, False)
_SESSION = Option("session", str, "as in your brief", None, False)
_WORKSHEET_TOKENS = 7000
"""Runtimes cut a longer result of a tool."""
# Every option costs each session tokens, and an agent has no use for these.
_LEFT_OUT = ("at", "detail", "agent", "session", "preview", "if_version", "again")
# Each action, and the options of its caller that it takes.
_READING: dict[Callable[..., Shown], list[Option]] = {
    reading.brief: [_PROJECT, _SESSION],
    reading.recall: [_PROJECT, _SESSION],
    reading.search: [_PROJECT],
    curating.explain: [],
    curating.review: [],
}
_WRITING: dict[Callable[..., Shown], list[Option]] = {
    recording.relate: [],
    curating.answer: [],
    curating.check: [_PROJECT],
}


def add_memory_tools(server: MCPServer, home: Home) -> None:
    tools = _Tools(home)

    def add(action: Callable[..., Shown], options: list[Option], act: Callable[..., str]) -> None:
        hints = ToolAnnotations(
            read_only_hint=action in _READING,
            destructive_hint=action in (curating.answer, curating.worksheet),
            open_world_hint=False,
        )
        add_tool(server, action.__name__, summary_of(action), options, act, hints)

    for action, of_the_caller in (_READING | _WRITING).items():
        own = [option for option in options_of(action) if option.name not in _LEFT_OUT]
        add(action, own + of_the_caller, partial(tools.act, action))
    sheet = [
        one for one in options_of(curating.worksheet) if one.name not in (*_LEFT_OUT, "answer", "budget")
    ]
    add(
        curating.worksheet,
        [Option("answer", str | dict[str, Any], "", None, False), *sheet, _PROJECT],
        tools.worksheet,
    )
    add(recording.remember, [*_item_options(), _SESSION], tools.remember)
    batch = Option("items", list[_item_model()], "", REQUIRED, True)  # type: ignore[misc]
    add(recording.wrap_up, [batch, _PROJECT, _SESSION], tools.wrap_up)


def _item_options() -> list[Option]:
    special = {"project": _PROJECT, "kind": Option("kind", Literal[KINDS], "", None, False)}
    return [special.get(field.name, field) for field in fields_of(Item) if field.name not in _LEFT_OUT]


def _item_model() -> Any:
    """An item of a batch. `remember` describes its keys already."""
    fields: dict[str, Any] = {one.name: annotation_of(one._replace(help="")) for one in _item_options()}
    return create_model("Item", __config__=ConfigDict(extra="forbid"), **fields)


class _Tools:
    def __init__(self, home: Home) -> None:
        self._home = home

    def act(self, action: Callable[..., Shown], context: Context, values: dict[str, Any]) -> str:
        call = self._call(context, values)
        # Some models fill every field of a schema, with an empty value where they mean none.
        optional = {option.name for option in options_of(action) if not option.is_required}
        return _told(call, action(call, **{k: v for k, v in values.items() if v or k not in optional}))

    def worksheet(self, context: Context, values: dict[str, Any]) -> str:
        if isinstance(values.get("answer"), dict):
            values["answer"] = json.dumps(values["answer"])
        return self.act(curating.worksheet, context, values | {"budget": _WORKSHEET_TOKENS})

    def remember(self, context: Context, values: dict[str, Any]) -> str:
        call = self._call(context, values, claim=True)
        _require_layer(call, [values])
        return _told_recorded(call, recording.remember(call, read_item(values)))

    def wrap_up(self, context: Context, values: dict[str, Any]) -> str:
        call, items = self._call(context, values, claim=True), [item.model_dump() for item in values["items"]]
        _require_layer(call, items)
        return _told_recorded(call, recording.wrap_up(call, items))

    def _call(self, context: Context, values: dict[str, Any], *, claim: bool = False) -> Call:
        """Takes the caller's options out of the values."""
        project, session = values.pop("project", ""), values.pop("session", "")
        return Call(self._home, caller_of(self._home, context, project, session, claim=claim), self._searcher)

    @cached_property
    def _searcher(self) -> Searcher:
        return Searcher(self._home)


def _require_layer(call: Call, items: list[dict[str, Any]]) -> None:
    # Some runtimes start the server in the user's home folder, whatever the agent is working on.
    if call.caller.project is None and not all(item.get("project") or item.get("org") for item in items):
        raise InputError("the server runs in a folder that belongs to no project", "name the project")


def _told_recorded(call: Call, shown: Shown) -> str:
    advice = "\nCall relate for each similar entry that is about the same thing." if shown.result else ""
    return _told(call, shown._replace(text=shown.text + advice))


def _told(call: Call, shown: Shown) -> str:
    warnings = (*call.caller.warnings, *shown.warnings)
    return "\n".join([shown.text, *(f"warning: {warning}" for warning in warnings)])
