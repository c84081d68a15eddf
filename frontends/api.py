"""The Python API, which is also `dreamfold.api`. What `__all__` names is public; no other module is.

Each method does what the command of the same name does, and returns what that prints with `--json`.
"""

import json
import logging
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, Literal, Self, cast

from ..fleet.names import RUNTIMES
from ..jobs import correct, explain
from ..jobs.dream import dream
from ..jobs.importing import import_path
from ..jobs.init import init
from ..memory.errors import DreamfoldError, InputError
from ..memory.events.caller import RUNTIME, SCRIPT, Caller, identify
from ..memory.events.item import read_item
from ..memory.home import Home
from ..memory.ranks import AGENT, PERSON
from ..memory.recall.search import DEFAULT_LIMIT, Searcher
from ..memory.runtimes import HUMAN, detect_agent
from .actions import Call, Shown, curating, reading, recording
from .api_results import (
    Applied,
    Checked,
    Corrected,
    Dreamed,
    Entry,
    Explained,
    Kind,
    Question,
    Recorded,
    Related,
    Synced,
    Worksheet,
)

__all__ = [
    "Applied",
    "Checked",
    "Corrected",
    "Dreamed",
    "DreamfoldError",
    "Entry",
    "Explained",
    "InputError",
    "Kind",
    "Memory",
    "Question",
    "Recorded",
    "Related",
    "Synced",
    "Worksheet",
]

_log = logging.getLogger("dreamfold")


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
        supersedes: str | Sequence[str] = "",
        closes: str | Sequence[str] = "",
        paths: Sequence[str] = (),
        cues: Sequence[str] = (),
        steps: str = "",
        this_machine: bool = False,
        pin: bool = False,
        topic: str = "",
    ) -> Recorded:
        """Record one statement. `at` and `until` are ISO 8601; `supersedes` and `closes` are ids."""
        item = read_item({name: value for name, value in locals().items() if name != "self"})
        return cast(Recorded, self._do(recording.remember, item, claim=not org)["events"][0])

    def wrap_up(self, items: Iterable[str | Mapping[str, object]]) -> list[Recorded]:
        """Record many statements, or none if one is bad. An item has the keys of `remember`."""
        if isinstance(items, str | Mapping):
            raise InputError("wrap_up takes a list of items", "use remember for one statement")
        return cast(list[Recorded], self._do(recording.wrap_up, list(items), claim=True)["events"])

    def relate(self, event: str, verdict: Literal["same", "update", "distinct"], entry: str) -> Related:
        """Say how a recorded statement stands to one of its `similar` entries."""
        return cast(Related, self._do(recording.relate, event, verdict, entry))

    def import_path(self, path: str | os.PathLike[str]) -> int:
        """Bring in another tool's memory file or folder, and return how many statements were new."""
        imported = import_path(self._home, path, self._project)
        _warn(imported.warnings)
        return len(imported.added)

    def search(self, query: str, *, limit: int = DEFAULT_LIMIT, all_projects: bool = False) -> list[Entry]:
        """The best matches in the project and the org, best first."""
        return cast(list[Entry], self._do(reading.search, query, limit=limit, all_projects=all_projects))

    def recall(
        self, prompt: str = "", *, files: Iterable[str | os.PathLike[str]] = (), error: str = ""
    ) -> list[Entry]:
        """The entries that concern a prompt, files or an error, and that the session has not had."""
        paths = [files] if isinstance(files, str) else [os.fspath(file) for file in files]
        return cast(list[Entry], self._do(reading.recall, prompt, files=paths, error=error))

    def brief(self, task: str = "", *, budget: int | None = None) -> str:
        """Markdown for an agent that is about to start, within `budget` tokens."""
        return cast(str, self._do(reading.brief, task=task, budget=budget)["text"])

    def entries(self, *, all_projects: bool = False, inactive: bool = False) -> list[Entry]:
        """The entries and pending events of the project and the org."""
        views = explain.list_entries(
            self._home, None if all_projects else self._caller().layers, everything=inactive
        )
        return [cast(Entry, view.as_json()) for view in views]

    def why(self, id: str) -> Explained:
        """An entry, with its evidence and its history."""
        return cast(Explained, self._do(curating.explain, id))

    def check(self) -> list[Checked]:
        """Hold the project's entries against the default branch of its checkout."""
        return cast(list[Checked], self._do(curating.check))

    def confirm(self, *ids: str) -> list[Entry]:
        """Say that stale entries are still true."""
        return cast(list[Entry], self._do(curating.check, confirm=ids)) if ids else []

    def review(self) -> list[Question]:
        """The open questions, the most useful first."""
        return cast(list[Question], self._do(curating.review))

    def answer(self, id: str, choice: Literal["same", "update", "distinct", "accept", "reject"]) -> Corrected:
        """Settle a question. `update` means that the last entry replaces the first."""
        return cast(Corrected, self._do(curating.answer, id, choice))

    def worksheet(self, *, all_projects: bool = False, budget: int | None = None) -> Worksheet | None:
        """The next entries for a language model to read, or None if nothing is unread."""
        return cast(Worksheet | None, self._do(curating.worksheet, all_projects=all_projects, budget=budget))

    def answer_worksheet(self, answer: str | Mapping[str, object]) -> Applied:
        """Check and apply a model's answer, given as JSON or as a mapping."""
        text = answer if isinstance(answer, str) else json.dumps(dict(answer))
        return cast(Applied, self._do(curating.worksheet, answer=text))

    def forget(self, id: str) -> Corrected:
        """Retire an entry. It stays in history."""
        corrected = correct.forget(self._home, id, caller=self._caller())
        _warn(corrected.warnings)
        return cast(Corrected, corrected.as_json())

    def dream(self, *, dry_run: bool = False) -> Dreamed:
        """Settle the new events, and return the run's counts and changes."""
        dreamed = dream(self._home, dry_run=dry_run, progress=_log.info)
        _warn(dreamed.warnings)
        return cast(Dreamed, dreamed.as_json())

    def sync(self) -> Synced:
        """Exchange the curated layer with the remote. Raises if a file had to be held back."""
        from ..jobs.sync import held_error, sync

        synced = sync(self._home, progress=_log.info)
        _warn(synced.warnings)
        if synced.held:
            raise held_error(synced)
        return cast(Synced, synced._asdict())

    @cached_property
    def _searcher(self) -> Searcher:
        return Searcher(self._home)

    def _caller(self, *, claim: bool = False) -> Caller:
        is_agents = detect_agent() != HUMAN or self._agent in RUNTIMES
        caller = identify(
            self._home,
            project=self._project,
            agent=self._agent,
            session=self._session,
            via=RUNTIME if detect_agent() != HUMAN else SCRIPT,
            claim=claim,
        )
        # A program decides for whoever runs it, whatever name it records under, unless it is an agent's.
        caller = caller._replace(rank=AGENT if is_agents else PERSON)
        _warn(caller.warnings)
        return caller

    def _do(
        self, action: Callable[..., Shown], *arguments: object, claim: bool = False, **options: object
    ) -> Any:
        shown = action(Call(self._home, self._caller(claim=claim), self._searcher), *arguments, **options)
        _warn(shown.warnings)
        return shown.value


def _warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        _log.warning("%s", warning)
