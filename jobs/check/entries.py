"""Checks a project's entries and pending events, and records each changed result in the ledger."""

import errno
import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple

from ...memory import clock, ids
from ...memory.anchors.anchor import UNKNOWN, decode
from ...memory.anchors.checking import CheckedStatement, examine
from ...memory.anchors.git import Commit, Repository
from ...memory.anchors.history import History
from ...memory.attributes import Attributes
from ...memory.clock import Time
from ...memory.events.event import TRANSCRIPT, Event
from ...memory.events.waiting import latest_relations, read_relations
from ...memory.home import Home
from ...memory.ledger.entries import LIVE, Entry
from ...memory.ledger.records import Add, Check, Reword, Run
from ...memory.ranks import JUDGE
from ...memory.statement import noise_reason
from ..change import Change, changing, looking
from .last_check import RULES, Checked, LastCheck, ledger_stamp, write_last_check
from .scopes import Scopes

_BEHIND = "the checkout is behind: its default branch lacks commit {:.7}, where this was {}"


class Subject(NamedTuple):
    """An entry or a pending event that is to be checked."""

    id: str
    text: str
    kind: str
    attributes: Attributes
    at: Time
    """When the current text was first recorded."""
    commit: str
    """The commit that was checked out at the time `at`, or "" if unknown."""
    uncommitted: str
    """How the working tree then differed from that commit."""
    check: Check | None = None
    event: Event | None = None

    @property
    def full_text(self) -> str:
        """The text and steps. `why` is left out, since it mostly describes the past."""
        return f"{self.text}\n{self.attributes.steps}".strip()

    def digest(self, check: Check | None) -> str:
        """A hash of the text and a check's result, to tell whether either has changed since the last run."""
        return ids.derive(self.id, self.full_text, repr(check and check[1:4]), length=12)


def check_entries(
    home: Home, project: str, repository: Repository, tip: Commit, last: LastCheck
) -> list[Checked]:
    history = History(repository, tip)
    try:
        with _gc_paused(), changing(home) as change:
            done = _check(change, project, history, last)
            change.finish()
            write_last_check(home, project, done._replace(ledger=ledger_stamp(home)))
    except OSError as error:
        if error.errno not in (errno.EACCES, errno.EPERM, errno.EROFS):
            raise
        # The home is read-only, as in a sandbox: answer without recording. The daily job records it later.
        done = _check(looking(home), project, history, last)
    return list(done.results)


def all_unknown(home: Home, project: str, reason: str) -> list[Checked]:
    return [
        Checked(subject.id, UNKNOWN, reason, subject.text) for subject in _subjects_of(looking(home), project)
    ]


def _check(change: Change, project: str, history: History, last: LastCheck) -> LastCheck:
    subjects = _subjects_of(change, project)
    since = last.commit if last.commit and history.has(last.commit) else ""
    current = set(last.examined if since else ())
    placer = _Placer(change, history, subjects)
    places = {subject: placer.place(subject) for subject in subjects}
    statements = {
        subject: _statement(history, subject, place, subject.digest(subject.check) in current)
        for subject, place in places.items()
        if not isinstance(place, str)
    }
    findings = dict(zip(statements, examine(history, list(statements.values()), since), strict=True))

    draft, scopes = change.draft("check"), Scopes(history)
    stale = {subject for subject, finding in findings.items() if finding.stale}
    stale_events = [
        one.event for one in subjects if one.event and (one in stale or scopes.has_moved(one.event))
    ]
    if stale_events:
        # Only an entry can be marked stale. Imported late: most checks need no judge.
        from ..correct.filing import settle_now

        settle_now(change, draft, stale_events)
    results, examined, corrections = [], [], _corrections(change.runs)
    for subject, place in places.items():
        if isinstance(place, str):
            results.append(Checked(subject.id, UNKNOWN, place, subject.text))
            continue
        finding, entry = findings[subject], change.state.find(subject.id)
        if entry := entry and change.state.holder(entry):
            anchors = tuple(anchor.encode() for anchor in finding.anchors)
            check = Check(entry.id, anchors, history.tip.id, finding.stale, rules=RULES)
            if entry.check and _correction(entry.check, check) in corrections:
                # A machine with an earlier release has restored its result, and would do so after each check.
                finding = finding._replace(stale=entry.stale)
            else:
                if _must_record(check, entry, subject):
                    draft.add(check)
                examined.append(subject.digest(entry.check))
        elif not finding.anchors:
            examined.append(subject.digest(None))
        results.append(Checked(subject.id, finding.state, finding.reason, subject.text))
    results = scopes.mark(draft, results)
    change.commit(draft)
    # Stale events have just become entries with other ids. An empty stamp stops reuse of these results.
    files = "" if stale_events else last.files
    return LastCheck(history.tip.id, "", files, tuple(results), tuple(examined))


def _must_record(check: Check, entry: Entry, subject: Subject) -> bool:
    is_provisional = bool(entry.stale) and not entry.checked
    has_changed = is_provisional or (check.anchors, check.stale) != (entry.anchors, entry.stale)
    # An event that repeats an entry must not overwrite the entry's own check.
    return has_changed and entry.text == subject.text and not (subject.event and entry.check)


def _is_by_earlier_release(check: Check) -> bool:
    return bool(check.commit) and check.by == JUDGE and not check.rules


def _correction(old: Check, new: Check) -> tuple[Check, Check]:
    """Two results for one entry, whichever commits they were checked at."""
    return old._replace(commit=""), new._replace(commit="")


def _corrections(runs: Sequence[Run]) -> set[tuple[Check, Check]]:
    """Each result of an earlier release that was replaced, with the result that replaced it."""
    found, latest = set(), dict[str, Check]()
    for check in (record for run in runs for record in run.records if isinstance(record, Check)):
        if (old := latest.get(check.id)) and _is_by_earlier_release(old):
            found.add(_correction(old, check))
        latest[check.id] = check
    return found


def _subjects_of(change: Change, project: str) -> list[Subject]:
    """A project's live entries and pending events, minus any that expired or that an event ends."""
    events = [
        event for event in change.scan().events if event.project == project and event.origin != TRANSCRIPT
    ]
    links = {link for event in events for link in (*event.supersedes, *event.closes)}
    links |= {one.target for one in latest_relations(read_relations(change.home)) if one.verdict == "update"}
    ended = links | {entry.id for entry in map(change.state.find, links) if entry}
    entries = (one for one in change.state.entries.values() if one.status in LIVE and one.project == project)
    subjects = list(map(_entry_subject, entries))
    subjects += [
        Subject(one.id, one.text, one.kind, one.attributes, one.at, one.commit, one.uncommitted, event=one)
        for one in events
        if not noise_reason(one.text)
    ]
    return [one for one in subjects if one.id not in ended and not one.attributes.has_ended(change.now)]


def _entry_subject(entry: Entry) -> Subject:
    # A rewording or a combination still describes the working trees in which its parts were recorded.
    uncommitted = " ".join(item.uncommitted for item in entry.backing() if item.uncommitted)
    at, commit = _origin_of_text(entry)
    return Subject(entry.id, entry.text, entry.kind, entry.attributes, at, commit, uncommitted, entry.check)


def _origin_of_text(entry: Entry) -> tuple[Time, str]:
    """When an entry's current text was first recorded, and at which commit, or "" if that is unknown."""
    steps = [step for step in entry.history if isinstance(step.record, Add | Reword)]
    first = None
    for step in reversed(steps):
        if getattr(step.record, "text", "") != entry.text:
            break
        first = step
    evidence = entry.evidence
    if first and isinstance(first.record, Reword):
        # A judge's rewording copies the latest event's text. Any other rewording is dated by its run.
        evidence = (
            [item for item in evidence if item.at <= first.run.at][-1:] if first.record.by == JUDGE else []
        )
        return (evidence[0].at, evidence[0].commit) if evidence else (first.run.at, "")
    if entry.sources and (last := max(entry.backing(), key=lambda item: item.at, default=None)):
        # A combination names things from all its sources, so date it by the latest one.
        return last.at, last.commit
    return entry.at, evidence[0].commit if evidence and evidence[0].at == entry.at else ""


class _Placer:
    """Finds the commits at which statements were made."""

    def __init__(self, change: Change, history: History, subjects: Sequence[Subject]) -> None:
        self._change, self._history = change, history
        self._is_merged = cache(history.has_changes_of)
        self._merge_base = cache(lambda commit: history.repository.merge_base(history.tip.id, commit))
        named = {subject.check.commit if subject.check else subject.commit for subject in subjects}
        self._unmerged = history.repository.commits(
            commit for commit in named if commit and not history.has(commit)
        )

    def place(self, subject: Subject) -> tuple[str, ...] | str:
        """The commits at which to find a subject's anchors, or the reason why it cannot be checked here."""
        if subject.kind == "event":
            return "it describes a past event"
        if subject.check and subject.check.commit:
            # An earlier check stored the anchors, so no commit is needed to find them.
            return _BEHIND.format(subject.check.commit, "last checked") if self._lacks(subject.check) else ()
        history, commit = self._history, subject.commit
        time = clock.to_epoch(subject.at)
        if commit and history.has(commit):
            return history.from_commit(commit, time)
        if commit in self._unmerged and self._is_merged(commit):
            return (commit,)
        if commit and subject.attributes.branch:
            return f"it was learned on the branch {subject.attributes.branch}, which is not merged here"
        if commit in self._unmerged and self._merge_base(commit) not in ("", history.tip.id):
            return (self._merge_base(commit),)
        if commit and (commit in self._unmerged or history.tip.time <= time):
            return _BEHIND.format(commit, "recorded")
        return history.from_time(time)

    def _lacks(self, check: Check) -> bool:
        """Whether this checkout is behind the commit of an earlier check.

        After a history rewrite that commit never arrives, so a newer tip also counts as up to date.
        """
        if self._history.has(check.commit):
            return False
        if check.commit in self._unmerged:
            return (
                self._merge_base(check.commit) == self._history.tip.id
                or self._unmerged[check.commit].time > self._history.tip.time
            )
        made = next((run.at for run in reversed(self._change.runs) if check in run.records), self._change.now)
        return clock.from_epoch(self._history.tip.time) <= made


@contextmanager
def _gc_paused() -> Iterator[None]:
    """Pause garbage collection, which would repeatedly scan the check's large tables and free nothing."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _statement(
    history: History, subject: Subject, made_at: tuple[str, ...], is_current: bool
) -> CheckedStatement:
    check = subject.check or Check(subject.id)
    is_fetched = bool(check.commit) or not subject.commit or history.has(subject.commit)
    return CheckedStatement(
        subject.full_text,
        made_at,
        tuple(map(decode, check.anchors)),
        check.stale if check.commit else "",
        is_current,
        is_new=not check.commit or _is_by_earlier_release(check),
        may_be_ahead=subject.kind in ("thread", "debt") or bool(subject.attributes.branch) or not is_fetched,
        uncommitted=subject.uncommitted,
    )
