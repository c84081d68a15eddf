"""The Python API, imported as `dreamfold.api`. Only the names in `__all__` are public.

Each method does what the command of the same name does, and returns what that prints with `--json`.
"""

import json
import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NotRequired, Self, TypedDict, cast

from ..jobs.explain import list_entries
from ..jobs.importing import import_path
from ..memory.errors import DreamfoldError, InputError
from ..memory.events.caller import RUNTIME, SCRIPT, Caller, identify
from ..memory.home import Home
from ..memory.ranks import AGENT, PERSON
from ..memory.recall.search import DEFAULT_LIMIT, Searcher
from ..memory.runtimes import HUMAN, RUNTIMES, detect_agent
from .actions import Action, Call, checking, correcting, dreaming, entries, publishing, reading, recording
from .actions import home as home_actions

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
    "Published",
    "Question",
    "Recorded",
    "Related",
    "Synced",
    "Worksheet",
]

_log = logging.getLogger("dreamfold")

Kind = Literal["fact", "decision", "rule", "thread", "debt", "event"]


class Doubt(TypedDict):
    question: str
    entry: str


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
    rank: Literal["person", "agent"]
    topic: NotRequired[str]
    by_model: NotRequired[bool]
    until: NotRequired[str]
    exception_to: NotRequired[str]
    paths: NotRequired[list[str]]
    machine: NotRequired[str]
    branch: NotRequired[str]
    cues: NotRequired[list[str]]
    steps: NotRequired[str]
    pinned: NotRequired[bool]
    guards: NotRequired[list[str]]
    stale: NotRequired[str]
    stale_confirmed: NotRequired[bool]
    moved_to: NotRequired[list[str]]
    doubts: NotRequired[list[Doubt]]


class Recorded(TypedDict):
    id: str
    path: str
    similar: list[Entry]
    notice: NotRequired[str]


class Related(TypedDict):
    event: str
    verdict: str
    target: str
    by: str


class Evidence(TypedDict):
    event: str
    at: str
    agent: str
    session: str
    ref: str
    echo: bool
    text: str
    detail: str
    path: str
    quote: str
    quoted: Literal["", "verbatim", "paraphrase"]


class FieldChange(TypedDict):
    field: str
    before: str
    after: str


class Happening(TypedDict):
    at: str
    run: str
    machine: str
    entry: str
    what: str
    text: str
    reason: str
    action: str
    by: str
    agent: str
    changes: list[FieldChange]


class GuardUse(TypedDict):
    guard: str
    fired: int
    last_fired: str | None


class Explained(Entry):
    evidence: list[Evidence]
    history: list[Happening]
    replaces: list[Entry]
    replaced_by: list[Entry]
    outdated_by: list[Entry]
    originals: list[Entry]
    branch_work: dict[str, str] | None
    anchors: list[dict[str, object]]
    given: list[dict[str, str]]
    refusals: NotRequired[list[GuardUse]]


class Question(TypedDict):
    id: str
    type: str
    question: str
    answers: list[str]
    entries: list[Entry]
    reason: str
    needs_a_person: bool
    version: str
    quote: NotRequired[str]
    count: NotRequired[int]
    projects: NotRequired[list[str]]


class Checked(TypedDict):
    id: str
    state: Literal["holds", "stale", "unknown"]
    reason: str


class ReportLine(TypedDict):
    action: str
    id: str
    project: str | None
    text: str
    other: str
    reason: str


class Report(TypedDict):
    run: str | None
    command: str
    at: str
    machine: str
    events: int
    added: int
    merged: int
    replaced: int
    promoted: int
    questions: int
    skipped: int
    changes: list[ReportLine]
    notes: list[str]
    agent: NotRequired[str]
    worksheets: NotRequired[list[str]]


class Dreamed(Report):
    warnings: list[str]


class Corrected(Report):
    entry: Entry | None
    message: NotRequired[str]
    dropped: NotRequired[list[Entry]]


class Worksheet(TypedDict):
    id: str
    project: str | None
    instructions: str
    remaining: int
    topics: list[str]
    overview: list[dict[str, Any]]
    questions: list[list[str]]
    unsettled: list[dict[str, Any]]
    entries: list[dict[str, Any]]
    suspicions: list[dict[str, Any]]
    prompts: list[dict[str, str]]
    known: list[dict[str, str]]
    schema: dict[str, Any]


class Refusal(TypedDict):
    answer: dict[str, Any]
    reason: str


class Applied(Report):
    applied: int
    refused: list[Refusal]


class Synced(TypedDict):
    pulled: int
    pushed: int
    questions: int
    held: list[str]
    warnings: list[str]
    received: int
    sent: int
    unsent: int


class Published(TypedDict):
    file: str
    project: str
    behind: bool
    changed: bool
    entries: list[Entry]
    left_out: list[dict[str, str]]


class Memory:
    """Access to one home from one project. Omitted arguments are detected, as on the command line."""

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
        """Create the home, use an existing folder as one, or join a remote. It is safe to repeat."""
        self._do(home_actions.init, remote=remote)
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
        guards: Sequence[str] = (),
        guard_edits: Sequence[str] = (),
        block: bool = False,
        quote: str = "",
    ) -> Recorded:
        """Record one statement. `at` and `until` are ISO 8601; `supersedes` and `closes` are ids."""
        # Each parameter is a field of `Item`, and is passed on under its name.
        fields = {name: value for name, value in locals().items() if name != "self"}
        return cast(Recorded, self._do(recording.remember, **fields)["events"][0])

    def wrap_up(self, items: Iterable[str | Mapping[str, object]]) -> list[Recorded]:
        """Record all the items, or none if one is invalid. Their keys are `remember`'s parameters."""
        if isinstance(items, str | Mapping):
            raise InputError("wrap_up takes a list of items", "use remember for one statement")
        return cast(list[Recorded], self._do(recording.wrap_up, items=list(items))["events"])

    def relate(self, event: str, verdict: Literal["same", "update", "distinct"], entry: str) -> Related:
        """Say how a recorded statement relates to one of its `similar` entries."""
        return cast(Related, self._do(recording.relate, event=event, verdict=verdict, id=entry))

    def import_path(self, path: str | os.PathLike[str]) -> int:
        """Import another tool's memory file or folder, and return how many statements were new."""
        imported = import_path(self._home, path, self._project, caller=self._call().caller())
        _warn(imported.warnings)
        return len(imported.added)

    def search(self, query: str, *, limit: int = DEFAULT_LIMIT, all_projects: bool = False) -> list[Entry]:
        """The best matches in the project and the org, best first."""
        return cast(
            list[Entry], self._do(reading.search, query=query, limit=limit, all_projects=all_projects)
        )

    def recall(
        self, prompt: str = "", *, files: Iterable[str | os.PathLike[str]] = (), error: str = ""
    ) -> list[Entry]:
        """The entries relevant to a prompt, files or an error. Skips those already given to the session."""
        paths = [files] if isinstance(files, str) else [os.fspath(file) for file in files]
        return cast(list[Entry], self._do(reading.recall, prompt=prompt, files=paths, error=error))

    def brief(self, task: str = "", *, budget: int | None = None) -> str:
        """Markdown for an agent that is about to start, within `budget` tokens."""
        return cast(str, self._do(reading.brief, task=task, budget=budget)["text"])

    def publish(
        self,
        file: str | os.PathLike[str] | None = None,
        *,
        check: bool = False,
        budget: int | None = None,
        force: bool = False,
    ) -> Published:
        """Keep the project's rules and decisions as a block in AGENTS.md. `check` only reports `behind`."""
        options = {"check": check, "budget": budget, "force": force, "project": self._project or ""}
        return cast(Published, self._do(publishing.publish_block, file=file and Path(file), **options))

    def entries(self, *, all_projects: bool = False, inactive: bool = False) -> list[Entry]:
        """The entries and pending events of the project and the org."""
        layers = None if all_projects else self._call().caller().layers
        views = list_entries(self._home, layers, everything=inactive)
        return [cast(Entry, view.as_json()) for view in views]

    def why(self, id: str) -> Explained:
        """An entry, with its evidence and its history."""
        return cast(Explained, self._do(entries.explain, id=id))

    def check(self) -> list[Checked]:
        """Check the project's entries against the code on its repository's default branch."""
        return cast(list[Checked], self._do(checking.check))

    def confirm(self, *ids: str) -> list[Entry]:
        """Say that stale entries are still true."""
        return cast(list[Entry], self._do(checking.check, confirm=ids)) if ids else []

    def review(self) -> list[Question]:
        """The open questions, the most useful first."""
        return cast(list[Question], self._do(entries.review))

    def answer(
        self, id: str | Sequence[str], choice: Literal["same", "update", "distinct", "accept", "reject"]
    ) -> Corrected:
        """Answer one question, several, or "all" candidates. `update` keeps a question's last entry."""
        keys = id if isinstance(id, str) else " ".join(id)
        return cast(Corrected, self._do(correcting.answer, id=keys, choice=choice))

    def worksheet(self, *, all_projects: bool = False, budget: int | None = None) -> Worksheet | None:
        """The next entries for a language model to read, or None if nothing is unread."""
        return cast(Worksheet | None, self._do(dreaming.worksheet, all_projects=all_projects, budget=budget))

    def answer_worksheet(self, answer: str | Mapping[str, object]) -> Applied:
        """Check and apply a model's answer, given as JSON or as a mapping."""
        given = answer if isinstance(answer, str) else dict(answer)
        return cast(Applied, self._do(dreaming.worksheet, answer=given))

    def forget(self, id: str) -> Corrected:
        """Retire an entry. It stays in history."""
        return cast(Corrected, self._do(correcting.forget, id=id))

    def dream(self, *, dry_run: bool = False) -> Dreamed:
        """Process the pending events, and return the run's counts and changes."""
        dreamed = self._do(dreaming.dream, dry_run=dry_run)
        dreamed.pop("diff", None)
        return cast(Dreamed, dreamed)

    def sync(self) -> Synced:
        """Sync the curated files with the remote. If some cannot be synced, sync the rest and raise."""
        from ..jobs import sync

        synced = self._do(home_actions.sync)
        if synced["held"]:
            raise sync.held_error(sync.Synced(**synced))
        return cast(Synced, synced)

    @cached_property
    def _searcher(self) -> Searcher:
        return Searcher(self._home)

    def _identify(self, *, project: str, agent: str, session: str, claim: bool) -> Caller:
        in_runtime = detect_agent() != HUMAN
        caller = identify(
            self._home,
            project=project or self._project,
            agent=agent or self._agent,
            session=session or self._session,
            via=RUNTIME if in_runtime else SCRIPT,
            claim=claim,
        )
        # A program ranks as a person. It ranks as an agent if an agent runs it or `agent` names a runtime.
        return caller._replace(rank=AGENT if in_runtime or self._agent in RUNTIMES else PERSON)

    def _call(self) -> Call:
        return Call(self._home, self._identify, _warn, _log.info, lambda: self._searcher, wants_json=True)

    def _do(self, action: Action, **values: object) -> Any:
        # Callers get plain types. Inside the product, a hint or a warning can be a subclass of `str`.
        try:
            return json.loads(json.dumps(action.perform(self._call(), **values).value))
        except DreamfoldError as error:
            error.hint = str(error.hint)
            raise


def _warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        _log.warning("%s", warning)
