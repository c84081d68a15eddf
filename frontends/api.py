"""The Python API. `Memory`, `Entry` and the errors here are public; every other module is private.

Each method does what the command of the same name does, and returns what that prints with `--json`.
"""

import logging
import os
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NotRequired, Self, TypedDict, cast

from ..jobs import answer, correct, explain, record, review
from ..jobs.dream import dream
from ..jobs.importing import import_path
from ..jobs.init import init
from ..memory.errors import DreamfoldError, InputError
from ..memory.events.caller import Caller, identify
from ..memory.events.item import Item
from ..memory.home import Home
from ..memory.layout import Layer
from ..memory.projects.detect import detect_project
from ..memory.projects.typed_name import choose_project
from ..memory.recall.brief import brief
from ..memory.recall.search import DEFAULT_LIMIT, Searcher
from ..memory.recall.view import View

__all__ = ["DreamfoldError", "Entry", "InputError", "Memory", "Recorded"]

_log = logging.getLogger("dreamfold")

Kind = Literal["fact", "decision", "rule", "thread", "debt", "event"]


class Entry(TypedDict):
    id: str
    text: str
    why: str | None
    kind: Kind
    project: str | None
    status: Literal["active", "pending", "candidate", "replaced", "merged", "closed", "forgotten"]
    seen: int
    first_seen: str
    last_seen: str
    refs: list[str]
    agents: list[str]
    by_hand: bool
    until: NotRequired[str]
    exception_to: NotRequired[str]


class Recorded(TypedDict):
    id: str
    path: str
    similar: list[Entry]


class Memory:
    """One home, seen from one project. What is not given is detected, as on the command line."""

    def __init__(
        self,
        home: str | os.PathLike[str] | None = None,
        *,
        project: str | None = None,
        agent: str | None = None,
        session: str | None = None,
    ) -> None:
        self._home, self._project, self._agent, self._session = Home(home), project, agent, session

    def init(self, remote: str | None = None) -> Self:
        """Make the home, adopt it in place, or join a remote. It is safe to repeat."""
        init(self._home, remote, progress=_log.info)
        return self

    def remember(
        self,
        text: str,
        *,
        kind: Kind = "fact",
        why: str = "",
        org: bool = False,
        ref: str = "",
        at: str = "",
        until: str = "",
        supersedes: str = "",
        closes: str = "",
    ) -> Recorded:
        """Record one statement. `at` and `until` are ISO 8601; `supersedes` and `closes` are ids."""
        item = Item(
            text, kind, why, org, ref=ref, at=at, until=until, supersedes=[supersedes], closes=[closes]
        )
        recorded = record.remember(self._home, self._caller(), item)
        return _events(recorded)[0]

    def wrap_up(self, items: Iterable[str | Mapping[str, object]]) -> list[Recorded]:
        """Record many statements, or none if one is bad. An item has the keys of `remember`."""
        if isinstance(items, str | Mapping):
            raise InputError("wrap_up takes a list of items", "use remember for one statement")
        return _events(record.wrap_up(self._home, self._caller(), list(items)))

    def relate(self, event: str, verdict: Literal["same", "update", "distinct"], entry: str) -> None:
        """Say how a recorded statement stands to one of its `similar` entries."""
        record.relate(self._home, self._caller(), event, verdict, entry)

    def import_path(self, path: str | os.PathLike[str]) -> int:
        """Bring in another tool's memory file or folder, and return how many statements were new."""
        imported = import_path(self._home, path, self._project)
        _warn(imported.warnings)
        return len(imported.added)

    def search(self, query: str, *, limit: int = DEFAULT_LIMIT, all_projects: bool = False) -> list[Entry]:
        """The best matches in the project and the org, best first."""
        layers = None if all_projects else [self._layer(), None]
        return _entries(self._searcher.search(query, layers, limit, _log.warning))

    def brief(self, task: str = "", *, budget: int | None = None) -> str:
        """Markdown for an agent that is about to start, within `budget` tokens."""
        return brief(
            self._home, self._layer(), budget=budget, task=task, session=self._session, quick=False
        ).text

    def entries(self, *, all_projects: bool = False, inactive: bool = False) -> list[Entry]:
        """The entries and pending events of the project and the org."""
        layers = None if all_projects else [self._layer(), None]
        return _entries(explain.list_entries(self._home, layers, everything=inactive))

    def why(self, id: str) -> dict[str, Any]:
        """An entry, with its `evidence`, `history`, `replaces` and `replaced_by`."""
        return explain.why(self._home, id).as_json()

    def review(self) -> list[dict[str, Any]]:
        """The open questions, each with its `id`, `question`, `answers` and `entries`."""
        return [asked.as_json() for asked in review.review(self._home)]

    def answer(self, id: str, choice: Literal["same", "update", "distinct", "accept", "reject"]) -> None:
        """Settle a question. `update` means that the last entry replaces the first."""
        _warn(answer.answer(self._home, id, choice).warnings)

    def forget(self, id: str) -> None:
        """Retire an entry. It stays in history."""
        _warn(correct.forget(self._home, id).warnings)

    def dream(self, *, dry_run: bool = False) -> dict[str, Any]:
        """Fold the new events into the curated files, and return the run's counts."""
        dreamed = dream(self._home, dry_run=dry_run, progress=_log.info)
        _warn(dreamed.warnings)
        return dreamed.report.as_json()

    def sync(self) -> dict[str, Any]:
        """Exchange the curated layer with the remote. Raises if a file had to be held back."""
        from ..jobs.sync import held_error, sync

        synced = sync(self._home, progress=_log.info)
        _warn(synced.warnings)
        if synced.held:
            raise held_error(synced)
        return {"pulled": synced.pulled, "pushed": synced.pushed, "questions": synced.questions, "held": []}

    @cached_property
    def _searcher(self) -> Searcher:
        return Searcher(self._home)

    def _caller(self) -> Caller:
        caller = identify(
            self._home, project=self._project, agent=self._agent, session=self._session, claim=True
        )
        _warn(caller.warnings)
        return caller

    def _layer(self) -> Layer:
        home = self._home.require()
        if not self._project:
            return detect_project(home, Path.cwd())
        warnings: list[str] = []
        project = choose_project(home, self._project, warnings)
        _warn(warnings)
        return project


def _entries(views: Iterable[View]) -> list[Entry]:
    return [cast(Entry, view.as_json()) for view in views]


def _events(recorded: record.Recorded) -> list[Recorded]:
    _warn(recorded.warnings)
    return cast(list[Recorded], recorded.as_json()["events"])


def _warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        _log.warning("%s", warning)
