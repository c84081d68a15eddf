"""Undo reverts what a run decided, but keeps what was recorded. Bring-back restores a retired entry."""

from collections.abc import Sequence
from contextlib import nullcontext

from ...memory import clock, ids, layout
from ...memory.curated.revisions import before_run
from ...memory.errors import InputError
from ...memory.events.caller import Caller
from ...memory.events.event import IMPORT, Event
from ...memory.events.waiting import find_events
from ...memory.home import Home
from ...memory.index.view import view_of, view_of_event
from ...memory.ledger.draft import Draft
from ...memory.ledger.entries import LIVE, Entry
from ...memory.ledger.erase import ERASED
from ...memory.ledger.records import (
    Answer,
    Check,
    Forget,
    Link,
    Merge,
    Move,
    Purge,
    Record,
    Replace,
    Run,
    ScopeMove,
    Skip,
    Unknown,
    Unread,
)
from ...memory.policy.late_verdicts import split_off
from ...memory.ranks import JUDGE, PERSON
from ...memory.remedies import DREAM, LIST_RUNS, Hint
from ...memory.statement import noise_reason
from ...memory.wording import count, shorten
from ..change import HAND_EDIT, Change, changing, home_token, looking
from ..correct import file_event, reword
from ..correct.outcome import Corrected, begin, conclude
from ..lookup import lookup
from ..report import find_run, undone_runs, was_reported
from .inverse import Inverse, reopen

# Undo without a target skips these commands: the user saw no report of a `check`, and undoing `private`
# would sync a private project's `why` again.
_SKIPPED_COMMANDS = ("undo", "check", "private")
_EDITS = (HAND_EDIT, "host edit")
_SEE_THE_RUNS = Hint(LIST_RUNS, " lists every run")

_REASON = "brought back"


def undo(
    home: Home,
    target: str = "",
    *,
    caller: Caller | None = None,
    drop_events: bool = False,
    dry_run: bool = False,
) -> Corrected:
    """Revert a run or an entry's last change. With no target, revert this machine's last reported run.

    `drop_events` also forgets the statements that the run filed.
    """
    if dry_run:
        return _undo(looking(home), target, caller, drop_events)
    with changing(home) as change:
        return _undo(change, target, caller, drop_events)


def undo_together(
    home: Home,
    run_ids: Sequence[str],
    *,
    caller: Caller | None = None,
    drop_events: bool = False,
    dry_run: bool = False,
) -> list[Corrected]:
    """Revert these runs, the last first. A run in which nothing is left to revert has no result.

    The new runs have the same time, by which `grouped_runs` finds that they are one action.
    """
    results = []
    with nullcontext(looking(home)) if dry_run else changing(home) as change:
        for run_id in reversed(run_ids):
            draft, parts = begin(change, "undo", caller), find_run(change.runs, run_id)
            if run_id in undone_runs(change.runs) and not drop_events:
                continue
            dropped = _revert(change, draft, parts, drop_events)[1]
            if draft.run.records:
                results.append(conclude(change, draft)._replace(dropped=list(map(view_of, dropped))))
    return results


def _undo(change: Change, target: str, caller: Caller | None, drop_events: bool) -> Corrected:
    draft = begin(change, "undo", caller)
    if not target and drop_events and any(event.origin == IMPORT for event in change.scan().events):
        raise InputError(
            "no dream has filed the last import yet, so this would drop the statements of an earlier run",
            Hint("run ", DREAM, " first, or name the run that you mean"),
        )
    if not target:
        return _undo_run(change, draft, _last_reported(change, drop_events=drop_events), drop_events)
    if "-" in target or (target.isdecimal() and len(target) < ids.ENTRY_LENGTH):
        return _undo_run(change, draft, find_run(change.runs, target), drop_events)
    found = lookup(change, target)
    if isinstance(found, Entry):
        return _undo_entry(change, draft, found, target, drop_events)
    if found.id not in change.state.consumed:
        raise InputError(f"event {found.id} has changed no entry", f"`dreamfold forget {found.id}` drops it")
    return _bring_back_event(change, draft, found)


def _last_reported(change: Change, *, drop_events: bool) -> list[Run]:
    """This machine's last run that is not undone, so that repeating an undo walks further back."""
    token, undone = home_token(change.home), set() if drop_events else undone_runs(change.runs)
    runs = []
    for run in reversed(change.runs):
        is_own = run.home == token or run is change.captured
        if (
            not is_own
            or run.command in _SKIPPED_COMMANDS
            or run.id in undone
            or all(map(_is_routine, run.records))
        ):
            continue
        # The user may not know of a hand-edit run. Pick one only if it deleted a line or was reported.
        is_deletion = any(isinstance(record, Forget) for record in run.records)
        if run.command not in _EDITS or is_deletion or was_reported(change.home, run.id):
            runs.append(run)
    if not runs:
        raise InputError("this machine has no run left to undo", _SEE_THE_RUNS)
    if drop_events and runs[0].trigger:
        raise InputError(
            f"a hook started the last run, {runs[0].id}, so name the run that you mean", _SEE_THE_RUNS
        )
    # Someone who has just run a command means that one, not a dream that a hook has started since.
    recent = clock.shift(change.now, hours=-1)
    return find_run(
        change.runs, next((run for run in runs if not run.trigger and run.at > recent), runs[0]).id
    )


def _is_routine(record: Record) -> bool:
    """Whether the record is only bookkeeping, which an undo without a target skips."""
    return isinstance(record, Link | Unread | ScopeMove | Unknown) or (
        isinstance(record, Check) and record.by == JUDGE
    )


def _is_erasure(record: Record) -> bool:
    return isinstance(record, Purge) or (isinstance(record, Skip) and record.reason == ERASED)


def has_erased(parts: Sequence[Run]) -> bool:
    return any(_is_erasure(record) for part in parts for record in part.records)


def _revert(change: Change, draft: Draft, parts: Sequence[Run], drop_events: bool) -> tuple[int, list[Entry]]:
    """Fill the draft. Returns the number of statements that the run filed, and the dropped entries."""
    run = parts[0]
    if has_erased(parts):
        raise InputError(
            f"run {run.id} erased an entry, which cannot be undone",
            f"to undo an earlier run, name it; {_SEE_THE_RUNS}",
        )
    inverse = Inverse(change, draft, parts)
    dropped = inverse.apply(drop_events=drop_events)
    draft.run = draft.run._replace(undoes=run.id)
    if draft.run.records:
        change.starting_points |= before_run(change.home, run.id, change.copy.files)
    return len(inverse.filed), dropped


def _undo_run(change: Change, draft: Draft, parts: Sequence[Run], drop_events: bool) -> Corrected:
    run = parts[0]
    filed, dropped = _revert(change, draft, parts, drop_events)
    if run.id in undone_runs(change.runs) and not draft.run.records:
        raise InputError(f"run {run.id} is already undone, so there is nothing left to undo", _SEE_THE_RUNS)
    sentences = [
        f"{'Undid' if draft.run.records else 'There was nothing to undo in'} {run.command} {run.id}."
    ]
    if drop_events:
        sentences.append(f"Dropped {count(len(dropped), 'statement')} that it had filed.")
    elif run.command in _EDITS:
        sentences.append("Lines written by hand are kept; delete them in the file.")
    elif filed and run.command == "dream":
        sentences.append(
            f"What was recorded is kept ({count(filed, 'statement')}); "
            f"`dreamfold undo {run.id} --drop-events` forgets that too."
        )
    return conclude(change, draft, message=" ".join(sentences))._replace(dropped=list(map(view_of, dropped)))


def _undo_entry(change: Change, draft: Draft, entry: Entry, any_id: str, drop_events: bool) -> Corrected:
    if entry.purged:
        raise InputError(f"entry {entry.id} was erased, which cannot be undone")
    if repeat := _repeat_named(change, entry, any_id):
        own = split_off(draft, entry, repeat)
        draft.add(Answer(ids.pair_id(entry.id, own.id), "distinct"))
        if drop_events:
            draft.add(Forget(own.id, own.digest, "dropped by an undo"))
        return conclude(change, draft, entry)._replace(dropped=[view_of(own)] if drop_events else [])
    parts = find_run(change.runs, _last_run_about(change.runs, entry).id)
    # Also restore the entries that this one replaced or absorbed in that run.
    retired = [record for part in parts for record in part.records if isinstance(record, Replace | Merge)]
    concerned = {entry.id, *(record.id for record in retired if record.winner == entry.id)}
    # Restore all sources of a combination together, whichever of them was named.
    for combined in (entry, *entry.combinations):
        if combined.sources and combined.history[0].run.id == parts[0].id:
            concerned |= {combined.id, *combined.sources}
    # If the entry was promoted and is the org rule's only source, withdraw the org rule too.
    for record in retired:
        winner = change.state.entries.get(record.winner)
        if record.id == entry.id and winner and winner.project is None and entry.project is not None:
            concerned |= {winner.id} if [one.id for one in winner.absorbed] == [entry.id] else set()
    dropped = Inverse(change, draft, parts, concerned).apply(drop_events=drop_events)
    if not draft.run.records:
        raise InputError(
            f"there is nothing left to undo in entry {entry.id}: it is as it was recorded",
            f"`dreamfold forget {entry.id}` retires it",
        )
    return conclude(change, draft, entry)._replace(dropped=list(map(view_of, dropped)))


def _repeat_named(change: Change, entry: Entry, any_id: str) -> Event | None:
    """The event `any_id`, if it was merged into `entry` as a repeat. None for the entry's first event."""
    repeats = {item.event for item in entry.evidence if entry.by_hand or item is not entry.evidence[0]}
    for event in find_events(change.home, {any_id} & repeats):
        return event._replace(project=change.state.names.layer(event.project))
    return None


def _last_run_about(runs: Sequence[Run], entry: Entry) -> Run:
    for run in runs[::-1]:
        if any(getattr(record, "id", "") == entry.id and not _is_routine(record) for record in run.records):
            return run
    # A rival edit, made when two machines edited one line, has no record under its own id.
    return entry.history[-1].run


def bring_back(home: Home, any_id: str, *, caller: Caller | None = None) -> Corrected:
    """Restore a forgotten, replaced, merged or ended entry, whatever has happened since. It is idempotent."""
    with changing(home) as change:
        draft, found = begin(change, "bring back", caller), lookup(change, any_id)
        if isinstance(found, Event):
            return _bring_back_event(change, draft, found)
        if found.purged:
            raise InputError(f"entry {found.id} was erased, so it cannot be brought back")
        message = _revive(draft, found)
        return conclude(change, draft, found, message if draft.run.records else "It is already in use.")


def _bring_back_event(change: Change, draft: Draft, event: Event) -> Corrected:
    """Make a forgotten, rejected or skipped event pending again."""
    if event.id not in change.state.consumed:
        message = "It is already waiting."
    elif noise_reason(event.text) and not event.closes:
        # File it now, because the next dream would skip it again.
        return conclude(change, draft, file_event(draft, event), "Brought back.")
    else:
        reopen(change, draft, {event.id})
        message = "It is in the review again." if event.is_from_transcript else "Brought back."
    return conclude(change, draft, message=message)._replace(entry=view_of_event(event))


def _revive(draft: Draft, entry: Entry) -> str:
    state, sentences = draft.state, ["Brought back."]
    successor = state.successor(entry)
    rivals = [winner for _, winner in state.shadows_on(entry)]
    if entry.winner:
        rivals += [state.entries[entry.winner], successor]
    for rival in rivals:
        draft.add(Answer(ids.pair_id(entry.id, rival.id), "distinct", PERSON))
    if entry.status not in LIVE:
        draft.add(
            Move(entry.id, layout.live_file(entry.file), entry.kind, entry.section, by=PERSON, reason=_REASON)
        )
    if entry.attributes.has_ended(draft.run.at):
        attributes = entry.attributes._replace(until="")
        reword(draft, entry, entry.text, entry.why, attributes, by_hand=entry.by_hand, reason=_REASON)
        sentences.append("Its end date has been removed.")
    if successor is not entry and successor.status in LIVE:
        sentences.append(f'"{shorten(successor.text)}" [{successor.id}] also remains active.')
    if entry.status == "candidate":
        sentences.append("It is a proposal, as it was before.")
    return " ".join(sentences)
