"""Finds where one run would retire an unusual share of a file. That is asked about first."""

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
    """`files` has the file of each entry that was active before the run, and `size_of` a file's number."""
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
    """The plan less those retirements, and the answers that went with them."""
    dropped = {record for records in retirements.values() for record in records}
    pairs = {ids.pair_id(record.id, record.winner) for record in dropped}
    return [
        record
        for record in planned
        if not (record in dropped or (isinstance(record, Answer) and record.id in pairs))
    ]
