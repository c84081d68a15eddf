"""What is checked: a project's entries and its waiting events, each placed in the code's history."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from ...memory import clock, ids
from ...memory.anchors.branches import has_arrived
from ...memory.anchors.history import History
from ...memory.attributes import Attributes
from ...memory.clock import Time
from ...memory.events.event import TRANSCRIPT, Event
from ...memory.events.relations import latest, read_relations
from ...memory.ledger.entries import LIVE, Entry
from ...memory.ledger.records import Add, Check, Reword
from ...memory.ranks import JUDGE
from ...memory.statement import noise
from ..change import Change

_BEHIND = "the checkout is behind: its default branch lacks commit {:.7}, where this was {}"


class Subject(NamedTuple):
    id: str
    text: str
    kind: str
    attributes: Attributes
    at: Time
    """When it was first said in these words."""
    commit: str
    """What was checked out then, if that is known."""
    check: Check | None = None
    event: Event | None = None

    @property
    def words(self) -> str:
        """Its `why` is left out, since that mostly tells of the past."""
        return f"{self.text}\n{self.attributes.steps}".strip()

    def digest(self, check: Check | None) -> str:
        return ids.derive(self.id, self.words, repr(check and check[1:4]), length=12)


def subjects_of(change: Change, project: str) -> list[Subject]:
    """All that is believed in a project, but for what a waiting event says is over."""
    events = [
        event for event in change.scan().events if event.project == project and event.origin != TRANSCRIPT
    ]
    links = {link for event in events for link in (*event.supersedes, *event.closes)}
    links |= {one.target for one in latest(read_relations(change.home)) if one.verdict == "update"}
    ended = links | {entry.id for entry in map(change.state.find, links) if entry}
    subjects = [*_entries(change, project), *_events(events)]
    return [one for one in subjects if one.id not in ended and not one.attributes.has_ended(change.now)]


def _entries(change: Change, project: str) -> Iterator[Subject]:
    for entry in change.state.entries.values():
        if entry.status in LIVE and entry.project == project:
            yield Subject(entry.id, entry.text, entry.kind, entry.attributes, *_worded(entry), entry.check)


def _events(events: list[Event]) -> Iterator[Subject]:
    for event in events:
        if not noise(event.text):
            yield Subject(
                event.id, event.text, event.kind, event.attributes, event.at, event.commit, None, event
            )


def _worded(entry: Entry) -> tuple[Time, str]:
    """When an entry got its present words, and at which commit."""
    steps = [step for step in entry.history if isinstance(step.record, Add | Reword)]
    first = None
    for step in reversed(steps):
        if getattr(step.record, "text", "") != entry.text:
            break
        first = step
    evidence = entry.evidence
    if first and isinstance(first.record, Reword):
        # A dream takes its words from an event of the same run, and anyone else writes their own.
        evidence = (
            [item for item in evidence if item.at <= first.run.at][-1:] if first.record.by == JUDGE else []
        )
        return (evidence[0].at, evidence[0].commit) if evidence else (first.run.at, "")
    if entry.sources and (latest := max(entry.backing(), key=lambda item: item.at, default=None)):
        # A combination has the names of all its sources, which the code had only by the last of them.
        return latest.at, latest.commit
    return entry.at, evidence[0].commit if evidence and evidence[0].at == entry.at else ""


class Placer:
    """Finds the commits at which statements were made, or the reason why this checkout cannot judge them."""

    def __init__(self, change: Change, history: History, subjects: Sequence[Subject]) -> None:
        self._change, self._history = change, history
        self._has_arrived = cache(lambda commit: has_arrived(history, commit))
        self._fork = cache(lambda commit: history.repository.merge_base(history.tip.id, commit))
        named = {subject.check.commit if subject.check else subject.commit for subject in subjects}
        self._aside = history.repository.commits(
            commit for commit in named if commit and not history.has(commit)
        )

    def place(self, subject: Subject) -> tuple[str, ...] | str:
        if subject.kind == "event":
            return "it tells of the past"
        if subject.check and subject.check.commit:
            # Its anchors are known, and need no commit to be found at.
            return _BEHIND.format(subject.check.commit, "last checked") if self._lacks(subject.check) else ()
        history, commit = self._history, subject.commit
        time = clock.to_datetime(subject.at).timestamp()
        if commit and history.has(commit):
            return history.from_commit(commit, time)
        if commit in self._aside and self._has_arrived(commit):
            return (commit,)
        if commit and subject.attributes.branch:
            return f"it was learned on the branch {subject.attributes.branch}, which is not merged here"
        if commit in self._aside and self._fork(commit) not in ("", history.tip.id):
            return (self._fork(commit),)
        if commit and (commit in self._aside or history.tip.time <= time):
            return _BEHIND.format(commit, "recorded")
        return history.from_time(time)

    def _lacks(self, check: Check) -> bool:
        """A branch whose history was rewritten lacks the commit for good, so later work makes up for it."""
        if self._history.has(check.commit):
            return False
        if check.commit in self._aside:
            return (
                self._fork(check.commit) == self._history.tip.id
                or self._aside[check.commit].time > self._history.tip.time
            )
        made = next((run.at for run in reversed(self._change.runs) if check in run.records), self._change.now)
        return clock.from_epoch(self._history.tip.time) <= made
