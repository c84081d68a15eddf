"""Withdraws a combination when something happens to just one of its sources, so that the others survive."""

from ..ledger.draft import Draft
from ..ledger.entries import LIVE, Entry
from ..ledger.fold import State
from ..ledger.records import Forget, Merge, Move, Unread
from ..ranks import AGENT, JUDGE, PERSON

_REASON = "one of the entries that were combined has changed"


def is_combined(state: State, entry: Entry) -> bool:
    """Whether it is a source of the entry that it was merged into."""
    return entry.status == "merged" and entry.id in state.entries[entry.winner].sources


def release(draft: Draft, entry: Entry) -> bool:
    """Make a combined source an entry of its own again. False if it is none, or cannot be released."""
    if is_combined(draft.state, entry):
        _withdraw(draft, draft.state.entries[entry.winner])
        return entry.status in LIVE
    return False


def withdraw_outdated(draft: Draft) -> None:
    """A combination must not keep words that were edited, replaced or forgotten without knowledge of it."""
    state = draft.state
    for combined in [entry for entry in state.entries.values() if entry.sources]:
        if state.holder(combined).status in LIVE and _has_outdated_source(state, combined):
            _withdraw(draft, combined)


def _withdraw(draft: Draft, combined: Entry) -> None:
    """Bring its sources back, to be read again. One that a person has edited is theirs, and stays."""
    release(draft, combined)
    if combined.status not in LIVE or combined.rank == PERSON:
        return
    for entry in list(combined.absorbed):
        draft.add(Move(entry.id, entry.file, entry.kind, entry.section, by=AGENT, reason=_REASON))
        draft.add(Unread(entry.id))
    # As with an undo, it goes into a source, which gets whatever has backed it since.
    sources = (draft.state.entries[key] for key in combined.sources if key in draft.state.entries)
    standing = (one for one in map(draft.state.successor, sources) if one.status in LIVE)
    if not any(draft.add(Merge(combined.id, one.id, JUDGE, _REASON)) for one in standing):
        draft.add(Forget(combined.id, combined.digest, _REASON, JUDGE))


def _has_outdated_source(state: State, combined: Entry) -> bool:
    if combined.status not in LIVE and not is_combined(state, combined):
        return False
    for key, version in zip(combined.sources, combined.source_versions, strict=False):
        if (source := state.entries.get(key)) and source.winner != combined.id:
            # Another machine may have put it into a combination of its own.
            holder = state.holder(source)
            if (
                holder.status not in LIVE
                or not source.has_version(version)
                or (holder.sources and holder.by_hand)
            ):
                return True
    return False
