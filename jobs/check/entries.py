"""Examines a project's entries, and writes each result that is news into the ledger."""

import errno
import gc
from collections.abc import Iterator
from contextlib import closing, contextmanager

from ...memory.anchors.anchor import UNKNOWN, decode
from ...memory.anchors.examine import Statement, examine
from ...memory.anchors.git import Commit, Repository
from ...memory.anchors.history import History
from ...memory.events.event import Event
from ...memory.home import Home
from ...memory.ledger.draft import Draft
from ...memory.ledger.records import Check
from ..change import Change, changing, looking
from .last_check import Checked, LastCheck, ledger_stamp, write_last_check
from .subjects import Placer, Subject, subjects_of


def all_unknown(home: Home, project: str, reason: str) -> list[Checked]:
    return [
        Checked(subject.id, UNKNOWN, reason, subject.text) for subject in subjects_of(looking(home), project)
    ]


def check_entries(
    home: Home, project: str, repository: Repository, tip: Commit, last: LastCheck
) -> list[Checked]:
    history = History(repository, tip)
    try:
        with _collector_paused(), changing(home) as change:
            done = _check(change, project, history, last)
            change.finish()
            write_last_check(home, project, done._replace(ledger=ledger_stamp(home)))
    except OSError as error:
        if error.errno not in (errno.EACCES, errno.EPERM, errno.EROFS):
            raise
        # An agent in a sandbox still gets its answer, and the daily job records it.
        done = _check(looking(home), project, history, last)
    return list(done.results)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A check builds large tables that last until it ends, which the collector would only walk in vain."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _check(change: Change, project: str, history: History, last: LastCheck) -> LastCheck:
    subjects = subjects_of(change, project)
    since = last.commit if last.commit and history.has(last.commit) else ""
    current = set(last.examined if since else ())
    placer = Placer(change, history, subjects)
    places = {subject: placer.place(subject) for subject in subjects}
    statements = {
        subject: _statement(subject, place, subject.digest(subject.check) in current)
        for subject, place in places.items()
        if not isinstance(place, str)
    }
    findings = dict(zip(statements, examine(history, list(statements.values()), since), strict=True))

    draft = change.draft("check")
    stale_events = [subject.event for subject, found in findings.items() if subject.event and found.stale]
    _file(change, draft, stale_events)
    results, examined = [], []
    for subject, place in places.items():
        if isinstance(place, str):
            results.append(Checked(subject.id, UNKNOWN, place, subject.text))
            continue
        finding, entry = findings[subject], change.state.find(subject.id)
        results.append(Checked(subject.id, finding.state, finding.reason, subject.text))
        if entry := entry and change.state.holder(entry):
            anchors = tuple(anchor.encode() for anchor in finding.anchors)
            is_news = (anchors, finding.stale) != (entry.anchors, entry.stale)
            # An event that repeats an entry adds nothing to what the entry's own check found.
            if is_news and entry.text == subject.text and not (subject.event and entry.check):
                draft.add(Check(entry.id, anchors, history.tip.id, finding.stale))
            examined.append(subject.digest(entry.check))
        elif not finding.anchors:
            examined.append(subject.digest(None))
    change.commit(draft)
    # Events that were filed go by their entries' ids from now on, so these results are not given again.
    files = "" if stale_events else last.files
    return LastCheck(history.tip.id, "", files, tuple(results), tuple(examined))


def _statement(subject: Subject, made_at: tuple[str, ...], is_current: bool) -> Statement:
    check = subject.check or Check(subject.id)
    return Statement(subject.words, made_at, tuple(map(decode, check.anchors)), check.stale, is_current)


def _file(change: Change, draft: Draft, events: list[Event]) -> None:
    """Only an entry can be marked, so a stale event does not wait for the dream."""
    if not events:
        return
    from ...memory.events.relations import latest, read_relations
    from ...memory.matching.tiers import Tiers
    from ...memory.policy.collect import Batch
    from ...memory.policy.filing import file_batch
    from ...memory.policy.match import Matcher

    batch = Batch(change.home, change.state, events, latest(read_relations(change.home)))
    with closing(Tiers(change.home, download=False)) as tiers:
        matcher = Matcher(change.state, tiers, change.state.entries.values())
        file_batch(draft, batch, matcher, change.private)
