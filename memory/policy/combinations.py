"""Dissolves a combination when one of its sources is changed or retired, so that the others stay active."""

from collections.abc import Container

from ..ledger.draft import Draft
from ..ledger.entries import LIVE, Entry
from ..ledger.fold import State
from ..ledger.records import Forget, Merge, Move, Reword, Unread
from ..ranks import AGENT, JUDGE

_REASON = "one of the entries that were combined has changed"


def is_combined(state: State, entry: Entry) -> bool:
    """Whether `entry` is merged into a combination, as one of its sources."""
    return entry.status == "merged" and entry.id in state.entries[entry.winner].sources


def release(draft: Draft, entry: Entry) -> bool:
    """Take `entry`, or the entry it was merged into, out of its combination. True if that made it live."""
    state = draft.state
    while entry.status == "merged" and not is_combined(state, entry):
        entry = state.entries[entry.winner]
    if entry.status != "merged":
        return False
    combined = state.entries[entry.winner]
    if not _is_revised(combined):
        _withdraw(draft, combined, entry)
    elif state.holder(combined).status in LIVE:
        _take_out(draft, entry, combined)
        _warn_that_it_stays(draft, combined, entry.id)
    return entry.status in LIVE


def withdraw_outdated(draft: Draft, changed: Container[str] = ()) -> None:
    """Dissolve each combination that has a source which another machine edited, replaced or forgot.

    A revised one stays, with a warning if that source is among the entries that have just `changed`.
    """
    state = draft.state
    for combined in [entry for entry in state.entries.values() if entry.sources]:
        outdated = _outdated_sources(state, combined) if state.holder(combined).status in LIVE else []
        if outdated and not _is_revised(combined):
            _withdraw(draft, combined)
        elif key := next(filter(changed.__contains__, outdated), ""):
            _warn_that_it_stays(draft, combined, key)


def _warn_that_it_stays(draft: Draft, combined: Entry, source_id: str) -> None:
    note = f"entry {combined.id} stays: it was changed after a model combined {source_id} into it"
    if note not in draft.notes:
        draft.notes.append(note)


def _is_revised(combined: Entry) -> bool:
    """Whether it was changed after it was made, so that dissolving it would lose that change."""
    return combined.is_protected or any(isinstance(step.record, Reword) for step in combined.history)


def _withdraw(draft: Draft, combined: Entry, changing: Entry | None = None) -> None:
    """Restore a combination's sources, and mark them unread. `changing` is the one about to be changed."""
    state = draft.state
    if is_combined(state, combined):
        release(draft, combined)
    if combined.status not in LIVE:
        return
    for entry in [entry for entry in combined.absorbed if not entry.is_withdrawn]:
        _take_out(draft, entry, combined)
    # Merge the combination into a source, as an undo does, so that its later evidence is kept.
    sources = (state.entries[key] for key in combined.sources if key in state.entries)
    standing = [one for one in map(state.successor, sources) if one.status in LIVE]
    standing.sort(key=lambda one: one is changing)
    if not any(draft.add(Merge(combined.id, one.id, JUDGE, _REASON)) for one in standing):
        draft.add(Forget(combined.id, combined.digest, _REASON, JUDGE))


def _take_out(draft: Draft, entry: Entry, combined: Entry) -> None:
    draft.add(
        Move(entry.id, entry.file, entry.kind, entry.section, by=AGENT, reason=_REASON, out_of=combined.id)
    )
    draft.add(Unread(entry.id))


def _outdated_sources(state: State, combined: Entry) -> list[str]:
    if combined.status not in LIVE and not is_combined(state, combined):
        return []
    outdated = []
    for key, version in zip(combined.sources, combined.source_versions, strict=False):
        if (source := state.entries.get(key)) and source.winner != combined.id:
            # Another machine may have put it into a combination of its own.
            holder = state.holder(source)
            is_edited = not source.has_version(version) or (holder.sources and holder.by_hand)
            if holder.status not in LIVE or is_edited:
                outdated.append(key)
    return outdated
