"""The types of what the API returns, which is what the commands print with `--json`."""

from typing import Any, Literal, NotRequired, TypedDict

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
    stale: NotRequired[str]
    doubts: NotRequired[list[Doubt]]


class Recorded(TypedDict):
    id: str
    path: str
    similar: list[Entry]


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


class Explained(Entry):
    evidence: list[Evidence]
    history: list[Happening]
    replaces: list[Entry]
    replaced_by: list[Entry]
    outdated_by: list[Entry]
    originals: list[Entry]
    anchors: list[dict[str, object]]
    given: list[dict[str, str]]


class Question(TypedDict):
    id: str
    type: str
    question: str
    answers: list[str]
    entries: list[Entry]
    reason: str
    needs_a_person: bool
    version: str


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
    prompts: list[dict[str, str]]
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
