"""Undo: appends the records that take a change back, as a person's word, so that no dream redoes it."""

from collections.abc import Iterator
from dataclasses import replace

from ..memory import ids
from ..memory.attributes import Attributes
from ..memory.curated.snapshots import before_run
from ..memory.errors import InputError
from ..memory.events.event import Event
from ..memory.events.waiting import find_events
from ..memory.home import Home
from ..memory.layout import status_of
from ..memory.ledger.draft import Draft
from ..memory.ledger.entries import IN_A_FILE, Entry
from ..memory.ledger.fold import State
from ..memory.ledger.records import (
    Add,
    Answer,
    Evidence,
    Forget,
    Merge,
    Move,
    Purge,
    Rename,
    Replace,
    Retract,
    Reword,
    Run,
)
from ..memory.policy.late_verdicts import split_off
from ..memory.ranks import PERSON
from ..memory.wording import count
from .change import HAND_EDIT, Change, changing, home_token
from .correct import Corrected, conclude
from .lookup import lookup
from .report import find_run


def undo(home: Home, target: str = "") -> Corrected:
    """Take back a run, an entry's last change, or with no target this machine's last run."""
    with changing(home) as change:
        draft, entry = change.draft("undo"), None
        if not target:
            _undo_run(change, draft, _last_own_run(change))
        elif "-" in target or (target.isdecimal() and len(target) < ids.ENTRY_LENGTH):
            _undo_run(change, draft, find_run(change.runs, target))
        else:
            entry = _undo_entry(change, draft, target)
        if not draft.run.records:
            raise InputError(
                "there is nothing left to undo in that",
                "its entries have changed since, or it added only hand-written lines",
            )
        return conclude(change, draft, entry)


def _last_own_run(change: Change) -> list[Run]:
    """Repeating a bare undo walks further back. Lines that a person wrote are never taken out."""
    token, undone = home_token(change.home), set()
    for run in reversed(change.runs):
        if run.id in undone:
            continue
        undone.add(run.undoes)
        is_change = run.command != HAND_EDIT or any(
            isinstance(r, Forget | Reword | Move) for r in run.records
        )
        if run.home == token and run.command != "undo" and is_change and _changes_entries(run):
            return find_run(change.runs, run.id)
    raise InputError("this machine has no run left to undo", "`dreamfold report --all` lists every run")


def _changes_entries(run: Run) -> bool:
    return any(hasattr(record, "id") or isinstance(record, Rename) for record in run.records)


def _undo_run(change: Change, draft: Draft, parts: list[Run]) -> None:
    records = [record for run in parts for record in run.records]
    if any(isinstance(record, Purge) for record in records):
        raise InputError(f"run {parts[0].id} erased an entry, which cannot be undone")
    if any(isinstance(record, Rename) for record in records):
        raise InputError(f"run {parts[0].id} renamed a project", "`dreamfold project rename` names it back")
    before, after = _around(change, parts[0].id)
    draft.run = draft.run._replace(undoes=parts[0].id)
    _invert(change, draft, before, after, list(after.entries.values()))
    for record in records:
        # An answer that is taken back opens its question again. A judge's would only be given again.
        if isinstance(record, Answer) and record.by == PERSON:
            draft.add(Answer(record.id))
            draft.add(before.answers.get(record.id, Answer(record.id)))
    change.starting_points |= before_run(change.home, parts[0].id, change.copy.files)


def _undo_entry(change: Change, draft: Draft, any_id: str) -> Entry:
    entry = lookup(change, any_id)
    if isinstance(entry, Event):
        raise InputError(f"event {entry.id} has changed no entry", f"`dreamfold forget {entry.id}` drops it")
    if entry.purged:
        raise InputError(f"entry {entry.id} was erased, which cannot be undone")
    run, records = next(_runs_about(change, entry))
    repeats = {record.event for record in records if isinstance(record, Evidence)}
    if any_id in {item.event for item in entry.evidence[not entry.by_hand :]}:
        repeats = {any_id}
    elif any(isinstance(record, Move | Replace | Merge | Forget) for record in records):
        repeats = set()
    repeats -= {item.event for item in entry.evidence[: not entry.by_hand]}
    if events := find_events(change.home, repeats) if repeats else []:
        for event in events:
            own = split_off(draft, entry, event._replace(project=change.state.names.layer(event.project)))
            draft.add(Answer(ids.pair_id(entry.id, own.id), "distinct"))
        return entry
    before, after = _around(change, run.id)
    # What the entry retired in that run comes back with its undoing.
    losers = [
        after.entries[r.id] for r in run.records if isinstance(r, Replace | Merge) and r.winner == entry.id
    ]
    for one in (*losers, after.entries[entry.id]):
        if one.id not in before.entries and one.winner:
            # One run both added and retired it, so it goes back to how it stood in between.
            before.entries[one.id] = replace(one, status=status_of(one.file), winner="")
    _invert(change, draft, before, after, [*losers, after.entries[entry.id]])
    return entry


def _runs_about(change: Change, entry: Entry) -> Iterator[tuple[Run, list[object]]]:
    """Newest first. An entry that split off from another has its run in its history alone."""
    for run in reversed(change.runs):
        if records := [record for record in run.records if getattr(record, "id", "") == entry.id]:
            yield run, list(records)
    yield entry.history[-1].run, []


def _around(change: Change, run_id: str) -> tuple[State, State]:
    positions = [position for position, run in enumerate(change.runs) if run.id == run_id]
    return State(change.runs[: positions[0]]), State(change.runs[: positions[-1] + 1])


def _invert(change: Change, draft: Draft, before: State, after: State, entries: list[Entry]) -> None:
    now, reason = draft.state.entries, "undone"

    def is_as_left(entry: Entry) -> bool:
        return _standing(now[entry.id]) == _standing(entry) and not now[entry.id].purged

    changed = [entry for entry in entries if _standing(before.entries.get(entry.id)) != _standing(entry)]
    undoable = [e for e in changed if is_as_left(e) and (not e.winner or is_as_left(after.entries[e.winner]))]
    if len(undoable) < len(changed):
        change.warnings.append(f"left alone: {count(len(changed) - len(undoable), 'entry')} changed since")
    pairs = [(before.entries.get(entry.id), now[entry.id]) for entry in undoable]
    # Entries come back before others retire, since only an active entry can take another's place.
    for old, entry in pairs:
        if old and _wording(old) != _wording(entry):
            draft.add(
                Reword(entry.id, old.text, entry.digest, *_wording(old)[1:], old.by_hand, PERSON, reason)
            )
        if old and old.status in IN_A_FILE:
            if entry.winner:
                draft.add(Answer(ids.pair_id(entry.id, entry.winner), "distinct"))
            draft.add(Move(entry.id, old.file, old.kind, old.section, by=PERSON, reason=reason))
    for old, entry in pairs:
        if old and old.winner:
            draft.add(Move(entry.id, entry.file, entry.kind, entry.section, by=PERSON, reason=reason))
            draft.add((Merge if old.status == "merged" else Replace)(entry.id, old.winner, PERSON, reason))
        elif old.status == "forgotten" if old else not _is_handwritten(entry):
            draft.add(Forget(entry.id, entry.digest, reason))
    for entry in entries:
        if old := before.entries.get(entry.id):
            for item in set(entry.evidence) ^ set(old.evidence):
                draft.add(item if item in old.evidence else Retract(entry.id, item.event))


def _is_handwritten(entry: Entry) -> bool:
    first = entry.history[0].record
    return isinstance(first, Add) and first.by_hand and not first.promoted


def _wording(entry: Entry) -> tuple[str, str, Attributes, str]:
    return entry.text, entry.why, entry.attributes, entry.raw


def _standing(entry: Entry | None) -> tuple[object, ...]:
    return (entry.status, entry.file, entry.winner, *_wording(entry)) if entry else ()
