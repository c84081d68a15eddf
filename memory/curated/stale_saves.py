"""Recognises a save from an editor that had the file open while we wrote to it.

Such a save is an earlier version of the file plus an edit. A save that is exactly an earlier version is taken
at its word: that is what deleting the newest line looks like.
"""

from ..files import decode
from ..ledger.entries import Entry
from .comparison import Comparison
from .versions import line_digests


def unseen_by_the_writer(file: Comparison) -> set[Entry]:
    """The entries whose latest lines a stale save lacks; none if the save is not stale."""
    lacking = {*file.gone, *file.reverted()}
    if not (lacking and file.edit.revisions):
        return set()
    saved_lines = decode(file.edit.after or b"").split("\n")
    saved = line_digests(saved_lines)
    owners = {
        digest: entry for entry, block in file.seen.items() for digest in line_digests(block.raw.split("\n"))
    }
    newer: set[Entry] = set()
    unseen: set[Entry] = set()
    removed: frozenset[str] = frozenset()
    restored: frozenset[str] = frozenset()
    is_ours = False
    # Step back through the versions for as long as the save lacks all that came since.
    for revision in reversed(file.edit.revisions):
        brought = {owners[digest] for digest in revision.added if digest in owners}
        if not brought <= lacking:
            break
        newer |= brought
        is_ours = is_ours or (bool(brought) and not revision.by_hand)
        removed = (removed - revision.added) | revision.removed
        if is_ours and (not removed or removed & saved):
            unseen, restored = set(newer), removed
    if not unseen:
        return set()
    unchanged = {number for block in file.unchanged for number in range(block.start, block.end)}
    typed = line_digests(line for number, line in enumerate(saved_lines) if number not in unchanged)
    typed -= restored | line_digests(decode(file.edit.before or b"").split("\n"))
    return unseen if typed or lacking - unseen else set()
