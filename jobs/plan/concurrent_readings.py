"""After a sync: what follows from worksheets that two machines answered without seeing each other's runs."""

from collections.abc import Iterator, Sequence

from ...memory.ledger.draft import Draft
from ...memory.ledger.entries import Entry
from ...memory.ledger.fold import State
from ...memory.ledger.records import Add, Forget, Merge, Read, Record, Replace, Run, Unread
from ...memory.policy.combinations import is_combined, release, withdraw_outdated
from ...memory.ranks import JUDGE
from .neighbours import Neighbours

_CORRECTED = "its combination was corrected on another machine"
_SMALL_LAYER = 100
"""A worksheet usually shows all of a layer this small, so all its entries count as near."""


def follow_changed_sources(draft: Draft, runs: Sequence[Run]) -> None:
    """Withdraw the combinations whose sources the other side changed meanwhile."""
    state = draft.state
    # Noted first, since releasing one source releases the others.
    held = {entry for entry in state.entries.values() if is_combined(state, entry)}
    for record in _records(runs):
        # The fold skips the retirement of an entry that it has already merged.
        if not isinstance(record, Replace | Merge) or not {record.id, record.winner} <= state.entries.keys():
            continue
        source, winner = state.entries[record.id], state.entries[record.winner]
        if not _was_skipped(source, record):
            continue
        if isinstance(record, Replace) and source in held:
            release(draft, source)
            # Its replacement may have been replaced since, and the fold accepts only a current one.
            draft.add(record._replace(winner=state.successor(winner).id))
        elif source.id in winner.sources and _was_corrected(winner):
            _share_correction(draft, source, winner)
    withdraw_outdated(draft)


def _was_corrected(combined: Entry) -> bool:
    # A purge erases the sources that it is meant for, and spares the others.
    return not combined.purged and (combined.by_hand or combined.status in ("forgotten", "replaced"))


def _share_correction(draft: Draft, source: Entry, corrected: Entry) -> None:
    """Two machines combined one source, and one corrected its combination. The source follows that one."""
    if not release(draft, source):
        return
    if corrected.status == "forgotten":
        draft.add(Forget(source.id, source.digest, _CORRECTED))
    elif corrected.status == "replaced":
        draft.add(Replace(source.id, corrected.winner, JUDGE, _CORRECTED))
    else:
        draft.add(Merge(source.id, corrected.id, JUDGE, _CORRECTED))


def _was_skipped(entry: Entry, record: Record) -> bool:
    return all(step.record != record for step in entry.history)


def mark_unread_across(
    draft: Draft, neighbours: Neighbours, ours: Sequence[Run], theirs: Sequence[Run]
) -> None:
    """Near entries that each side read without the other are read again, or a reversal would be missed."""
    own, foreign = _read_in(draft.state, ours), _read_in(draft.state, theirs)
    shown = [sheet for run in (*ours, *theirs) if (sheet := _shown_in(run))]
    for one_side, other_side in ((own, foreign), (foreign, own)):
        layers = {entry.project for entry in other_side}
        for entry in [entry for entry in one_side if entry.project in layers]:
            near = neighbours.layers[entry.project]
            if len(near) > _SMALL_LAYER:
                near = [one.entry for one in neighbours.of(entry)]
            across = (other for other in near if other in other_side and other.is_read)
            if any(not any({entry.id, other.id} <= sheet for sheet in shown) for other in across):
                draft.add(Unread(entry.id))


def _shown_in(run: Run) -> set[str]:
    """The entries of the run's worksheet, and the combinations that its answer made."""
    shown = {key for record in run.records if isinstance(record, Read) for key in record.entries}
    return shown | {record.id for record in run.records if isinstance(record, Add) and record.sources}


def _read_in(state: State, runs: Sequence[Run]) -> dict[Entry, None]:
    """The active entries that these runs read for the first time, or combined."""
    keys: list[str] = []
    for record in _records(runs):
        if isinstance(record, Read):
            keys += record.entries[: len(record.versions)]
        elif isinstance(record, Add) and record.sources:
            keys.append(record.id)
    holders = (state.holder(state.entries[key]) for key in keys if key in state.entries)
    return dict.fromkeys(entry for entry in holders if entry.status == "active")


def _records(runs: Sequence[Run]) -> Iterator[Record]:
    return (record for run in runs for record in run.records)
