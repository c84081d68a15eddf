"""The memory as MCP tools. Each calls the job that its command calls, and answers in few tokens."""

import inspect
import json
from collections.abc import Callable
from functools import cached_property, wraps
from pathlib import Path
from typing import Annotated, Any, Literal

from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import BaseModel, ConfigDict, Field

from ...fleet.waiting import waiting_lines
from ...jobs import answer, explain, record, review
from ...memory.errors import DreamfoldError, InputError
from ...memory.events.caller import RUNTIME, Caller, identify
from ...memory.events.item import Item as RecordedItem
from ...memory.home import Home
from ...memory.layout import Layer
from ...memory.projects.detect import detect_project
from ...memory.projects.typed_name import choose_project
from ...memory.recall.brief import brief
from ...memory.recall.search import DEFAULT_LIMIT, Searcher
from ..results import recorded_lines, result_lines
from .caller import calling_agent, calling_session

_MOST_QUESTIONS = 10

Kind = Literal["fact", "decision", "rule", "thread", "debt", "event"]
Text = Annotated[str, Field(description="one claim that makes sense alone")]
Why = Annotated[str, Field(description="the reason")]
Org = Annotated[bool, Field(description="true if it holds in every project")]
Supersedes = Annotated[str, Field(description="id of the entry that it replaces")]
Closes = Annotated[str, Field(description="id of the thread or debt that it ends")]
Ref = Annotated[str, Field(description="a commit, pull request or ticket")]
Until = Annotated[str, Field(description="ISO date after which it no longer holds")]
Project = Annotated[str, Field(description="default: this folder's")]
Session = Annotated[str, Field(description="the session id in your brief, if it has one")]


class Item(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    text: Text
    kind: Kind = "fact"
    why: Why = ""
    org: Org = False
    supersedes: Supersedes = ""
    closes: Closes = ""
    ref: Ref = ""
    until: Until = ""
    project: Project = ""


def add_memory_tools(server: MCPServer, home: Home) -> None:
    tools = _Tools(home)
    reading: list[Callable[..., str]] = [tools.brief, tools.search, tools.explain, tools.review]
    writing: list[Callable[..., str]] = [tools.remember, tools.wrap_up, tools.relate, tools.answer]
    for tool in reading + writing:
        hints = ToolAnnotations(
            read_only_hint=tool in reading, destructive_hint=tool == tools.answer, open_world_hint=False
        )
        description = " ".join((inspect.getdoc(tool) or "").split())
        server.add_tool(
            _with_errors(tool), description=description, annotations=hints, structured_output=False
        )


class _Tools:
    def __init__(self, home: Home) -> None:
        self._home = home

    def brief(
        self,
        context: Context,
        task: Annotated[str, Field(description="what you are about to do")] = "",
        budget: Annotated[int, Field(description="most tokens; 0 for the default")] = 0,
        project: Project = "",
        session: Session = "",
    ) -> str:
        """What earlier sessions learned here: rules, open threads, decisions and facts. Call it at the start
        if your context has no <dreamfold-brief>."""
        layer, warnings = self._layer(project)
        told = brief(
            self._home,
            layer,
            budget=budget or None,
            task=task,
            session=session or calling_session(context),
            extra=waiting_lines(self._home, layer, calling_agent(context)) if layer else [],
            quick=False,
        )
        return _warned(told.text, warnings)

    def search(
        self,
        query: Annotated[str, Field(description="a short question, or an exact identifier or error message")],
        limit: int = DEFAULT_LIMIT,
        all_projects: bool = False,
        project: Project = "",
    ) -> str:
        """Find what is known, by words and meaning, in this project and the org. Use it before you decide or
        debug something that an earlier session may have met. Best first; each line ends with its id."""
        layer, warnings = self._layer(project)
        found = self._searcher.search(query, None if all_projects else [layer, None], limit, warnings.append)
        nothing = "Nothing found." + " Try other words, or all_projects." * (not all_projects)
        return _warned(result_lines(found, layer) or nothing, warnings)

    def explain(self, id: Annotated[str, Field(description="an entry's or an event's")]) -> str:
        """Why an entry is believed: who recorded it and when, what it replaced, and what replaced it."""
        return _json(explain.why(self._home, id).as_json())

    def review(self) -> str:
        """The questions that the daily dream would not decide alone, the most useful first."""
        questions = review.review(self._home)
        if not questions:
            return "No open questions."
        shown = [asked.as_json() for asked in questions[:_MOST_QUESTIONS]]
        return _json({"open": len(questions), "questions": shown})

    def answer(
        self,
        id: Annotated[str, Field(description="the question's")],
        choice: Literal["same", "update", "distinct", "accept", "reject"],
    ) -> str:
        """Settle a review question with one of its answers; update means that the last entry replaces the
        first. Check the code, or ask the user, rather than guess."""
        corrected = answer.answer(self._home, id, choice)
        return _warned(f"Answered: {corrected.report.summary}", corrected.warnings)

    def remember(
        self,
        context: Context,
        text: Text,
        kind: Kind = "fact",
        why: Why = "",
        org: Org = False,
        supersedes: Supersedes = "",
        closes: Closes = "",
        ref: Ref = "",
        until: Until = "",
        project: Project = "",
        session: Session = "",
    ) -> str:
        """Record one thing that a later session would otherwise have to find out again, such as a correction
        from the user. A thread is unfinished work; debt is a known shortcut. Never record secrets."""
        self._require_layer(bool(project or org))
        item = RecordedItem(
            text, kind, why, org, ref=ref, until=until, supersedes=[supersedes], closes=[closes]
        )
        recorded = record.remember(self._home, self._caller(context, project, session), item)
        return _told(recorded)

    def wrap_up(
        self, context: Context, items: list[Item], project: Project = "", session: Session = ""
    ) -> str:
        """Before you finish, record what this session learned: decisions with their reasons, facts that were
        hard to find, the user's rules, unfinished threads. One claim an item. Leave out what the brief told
        you and what the code shows."""
        self._require_layer(bool(project) or all(item.project or item.org for item in items))
        batch = [item.model_dump(exclude_defaults=True) for item in items]
        recorded = record.wrap_up(self._home, self._caller(context, project, session), batch)
        return _told(recorded)

    def relate(
        self,
        event: Annotated[str, Field(description="id of the statement that you recorded")],
        verdict: Literal["same", "update", "distinct"],
        id: Annotated[str, Field(description="id of the similar entry")],
    ) -> str:
        """After recording, say how your statement stands to a similar entry: it says the same, it updates
        (replaces) the entry, or they are distinct and both hold."""
        caller = identify(self._home, via=RUNTIME)
        record.relate(self._home, caller, event, verdict, id)
        return f"Noted: {verdict}. The next dream applies it."

    @cached_property
    def _searcher(self) -> Searcher:
        return Searcher(self._home)

    def _caller(self, context: Context, project: str, session: str) -> Caller:
        agent, session = calling_agent(context), session or calling_session(context) or ""
        return identify(self._home, project=project, agent=agent, session=session, via=RUNTIME, claim=True)

    def _require_layer(self, is_named: bool) -> None:
        # Some runtimes start the server in the user's home folder, whatever the agent is working on.
        if not is_named and self._layer("")[0] is None:
            raise InputError("the server runs in a folder that belongs to no project", "name the project")

    def _layer(self, name: str) -> tuple[Layer, list[str]]:
        warnings: list[str] = []
        home = self._home.require()
        return choose_project(home, name, warnings) if name else detect_project(home, Path.cwd()), warnings


def _told(recorded: record.Recorded) -> str:
    lines, related = recorded_lines(recorded)
    lines += ["Call relate for each similar entry that is about the same thing."] if related else []
    return _warned("\n".join(lines), recorded.warnings)


def _warned(text: str, warnings: list[str]) -> str:
    return "\n".join([text, *(f"warning: {warning}" for warning in warnings)])


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _with_errors(tool: Callable[..., str]) -> Callable[..., str]:
    """The SDK shows an agent the message of a `ToolError` alone."""

    @wraps(tool)
    def guarded(*arguments: Any, **values: Any) -> str:
        try:
            return tool(*arguments, **values)
        except DreamfoldError as error:
            raise ToolError("; ".join(filter(None, (error.message, error.hint)))) from None
        except OSError as error:
            raise ToolError(str(error)) from None

    return guarded
