"""A purge on one machine also erases the copies that another made before it had heard of the purge."""

from collections.abc import Sequence

from ...memory.ledger.draft import Draft
from ...memory.ledger.erase import fingerprint, fingerprints_in, wordings_of
from ...memory.ledger.records import Add, Purge, Reword, Run
from ..correct.copies import purge_of


def purge_late_copies(draft: Draft, purging: Sequence[Run], adding: Sequence[Run]) -> None:
    """The two sides have not seen each other, so nothing in `adding` was said anew after the purge."""
    entries = draft.state.entries
    purges = (record for run in purging for record in run.records if isinstance(record, Purge))
    marks = fingerprints_in(entries[record.id] for record in purges if record.id in entries)
    worded = (one for run in adding for one in run.records if isinstance(one, Add | Reword)) if marks else ()
    for record in worded:
        entry = entries.get(record.id)
        if entry and not entry.purged and fingerprint(record.text) in marks:
            draft.add(purge_of(entry, map(fingerprint, wordings_of(entry))))
