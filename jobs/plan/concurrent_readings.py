"""After a sync: what follows from worksheets that two machines answered without seeing each other's runs."""

from collections.abc import Iterator, Sequence

from ...memory.ledger.draft import Draft
from ...memory.ledger.entries import LIVE, Entry
from ...memory.ledger.fold import State
from ...memory.ledger.records import Add, Forget, Merge, Move, Read, Record, Replace, Run, Unread
from ...memory.ranks import AGENT, JUDGE, PERSON
from .neighbours import Neighbours

_REASON = "another machine had changed one of the entries that were combined"
_SMALL_LAYER = 100
"""A worksheet usually shows all of a layer this small, so all its entries count as near."""


def dissolve_outdated_combinations(draft: Draft, ours: Sequence[Run], theirs: Sequence[Run]) -> None:
    """A combination must not keep words that the other side edited, replaced or forgot meanwhile."""
    entries = draft.state.entries
    for combining, other in ((ours, theirs), (theirs, ours)):
        replacements = {record.id: record for record in _records(other) if isinstance(record, Replace)}
        for merge in _records(combining):
            if not (isinstance(merge, Merge) and merge.id in entries and merge.winner in entries):
                continue
            source, combined = entries[merge.id], entries[merge.winner]
            has_left = source.status not in (*LIVE, "merged") or source.id in replacements
            if source.id in combined.sources and (has_left or not source.has_version(merge.was)):
                _dissolve(draft, combined)
                if source.id in replacements:
                    draft.add(replacements[source.id])


def _dissolve(draft: Draft, combined: Entry) -> None:
    for later in combined.combinations:
        _dissolve(draft, later)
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
