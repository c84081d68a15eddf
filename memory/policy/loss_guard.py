"""Detects a run that would retire an unusually large share of a file's entries."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping

from .. import ids, limits
from ..ledger.draft import Draft
from ..ledger.records import Answer, Merge, Record, Replace
from ..ranks import PERSON

Retirements = dict[str, list[Replace | Merge]]
"""By file, the records that would retire its entries."""


def mass_retirements(
    draft: Draft, files: Mapping[str, str], size_of: Callable[[str], int], *, merges: bool = True
) -> Retirements:
    """The planned retirements in each file that would lose too many entries.

    `files` maps each entry that was active before the run to its file. `size_of` counts a file's entries.
    """
    entries = draft.state.entries
    retired: Retirements = defaultdict(list)
    for record in draft.run.records:
        if isinstance(record, Replace | Merge) and record.by != PERSON and record.id in files:
            is_promotion = entries[record.id].project != entries[record.winner].project
            if not is_promotion and (merges or isinstance(record, Replace)):
                retired[files[record.id]].append(record)
    return {
        file: records
        for file, records in retired.items()
        if len(records) >= limits.GUARDED_ENTRIES and limits.is_mass_loss(len(records), size_of(file))
    }


def without(planned: Iterable[Record], retirements: Retirements) -> list[Record]:
    """The planned records without those retirements, and without the answers that accompany them."""
    dropped = {record for records in retirements.values() for record in records}
    pairs = {ids.pair_id(record.id, record.winner) for record in dropped}
    return [
        record
        for record in planned
        if not (record in dropped or (isinstance(record, Answer) and record.id in pairs))
    ]
