"""The fleet as MCP tools. A group of actions is one tool, since every tool costs each session tokens."""

from functools import partial
from typing import Any, Literal

from mcp.server import MCPServer
from mcp.server.mcpserver import Context

from ...fleet import names
from ...fleet.names import RUNTIMES, seconds
from ...fleet.text import page
from ...memory.errors import InputError
from ...memory.home import Home
from ..fleet import ACTIONS, GROUPS
from ..fleet.action import Action, Who, lines
from ..fleet.agents import status
from ..signatures import REQUIRED, Option
from .tools import add_tool, calling_agent, calling_session

_LONGEST_WAIT = 300
"""A call that its client has given up on cannot be stopped, so none may block for long."""
_PROJECT = Option("project", str, "default: this folder's", None, False)
_AGENT = Option("agent", str, "your name, if not your runtime's", None, False)
_ALL_PROJECTS = Option("all_projects", bool, "", None, False)
_PAGE = Option("page", int, "", None, False)
_NEXT_PAGE = "call again with page={}"


def add_fleet_tools(server: MCPServer, home: Home) -> None:
    tools: dict[str, dict[str, Action]] = {}
    for action in ACTIONS:
        name, _, step = action.name.partition(" ")
        tools.setdefault(name, {})[step] = action
    for name, actions in tools.items():
        if name in GROUPS:
            _add_group(server, home, name, actions)
        elif name != "audit":
            _add_action(server, home, actions[""])

    def glance(context: Context, values: dict[str, Any]) -> str:
        return page(status(home, values.get("project")).text, values.get("page", 1), how=_NEXT_PAGE)

    options = [_PROJECT._replace(help="default: all"), _PAGE]
    add_tool(server, "fleet_status", status.__doc__ or "", options, glance)


def _add_action(server: MCPServer, home: Home, action: Action) -> None:
    options = [*action.options(), *_shared_options([action])]
    add_tool(server, f"fleet_{action.name}", action.summary, options, partial(_act, home, action))


def _add_group(server: MCPServer, home: Home, name: str, actions: dict[str, Action]) -> None:
    usage = [GROUPS[name]]
    options: dict[str, Option] = {}
    for step, action in actions.items():
        own = ", ".join(option.name + "?" * (not option.is_required) for option in action.options())
        usage.append(f"{step}({own}): {action.summary}")
        options |= {option.name: option._replace(default=None) for option in action.options()}

    def act(context: Context, values: dict[str, Any]) -> str:
        return _act(home, actions[values.pop("action")], context, values)

    choice = Option("action", Literal[tuple(actions)], "", REQUIRED, False)
    shared = _shared_options(list(actions.values()))
    add_tool(server, f"fleet_{name}", lines(*usage), [choice, *options.values(), *shared], act)


def _shared_options(actions: list[Action]) -> list[Option]:
    paging = [_PAGE] if any(action.is_paged for action in actions) else []
    spanning = [_ALL_PROJECTS] if any(action.spans_projects for action in actions) else []
    return [_PROJECT, _AGENT, *spanning, *paging]


def _act(home: Home, action: Action, context: Context, values: dict[str, Any]) -> str:
    project, agent, number = values.pop("project", None), values.pop("agent", None), values.pop("page", 1)
    everywhere = bool(values.pop("all_projects", False))
    options = {option.name: option for option in action.options()}
    if missing := [name for name, option in options.items() if option.is_required and name not in values]:
        raise InputError(f"{action.name} needs {', '.join(missing)}")
    # Some models fill every field of a schema, those of other actions with empty values.
    if extra := [name for name, value in values.items() if value and name not in options]:
        raise InputError(f"{action.name} takes no {', '.join(extra)}")
    given = {
        key: value for key, value in values.items() if key in options and (value or options[key].is_required)
    }
    if seconds(given.get("timeout") or given.get("wait") or "0") > _LONGEST_WAIT:
        raise InputError(f"one call waits at most {_LONGEST_WAIT} seconds", "call again to wait longer")
    session = calling_session(context)
    who = Who(project, agent or _caller(home, context, session), session, everywhere)
    shown, warnings = action.do(home, who, given)
    text = lines(shown.text, *(f"warning: {warning}" for warning in warnings))
    return action.page(text, number if action.is_paged and number else 1, _NEXT_PAGE)


def _caller(home: Home, context: Context, session: str | None) -> str | None:
    """The session's name, else the runtime that the client names itself after, else whatever is detected."""
    runtime = agent if (agent := calling_agent(context)) in RUNTIMES else ""
    return names.agent_name(home, names.tag_of(session), runtime, sees_variables=False) or None
