"""Detects a stale save: one from an editor that did not reload the file after we changed it.

Such a save is an earlier version of the file, with or without an edit. It must not undo the later changes.
"""

from collections import defaultdict

from ..files import decode
from ..ledger.entries import LOSS, Entry
from ..ledger.fold import State
from ..ledger.records import Add, Move
from ..ranks import PERSON
from ..remedies import Hint, Remedy
from .blocks import Block
from .comparison import Comparison
from .entry_blocks import block_of, earlier_versions, markdown_of, read_block
from .inline_text import markup_free_key
from .revisions import changed_lines, line_digests

_Fields = dict[str, set[str]]
"""A line's fields by name, each as a set of parts: the lines of the steps, or the values of a list."""


def missed_changes(state: State, file: Comparison, warnings: list[str]) -> dict[Entry, Block | None]:
    """The entries that we changed after the editor read the file; empty if the save is not stale.

    An entry that was reworded is mapped to the line that the editor had.
    """
    if not file.edit.revisions:
        return {}
    undone = {*file.gone, *file.reverted(), *(entry for _, entry in file.returned)}
    opened: dict[Entry, Block] = {}
    for block, entry, before in file.changed:
        if before and (found := _closest_earlier_line(entry, block, before)):
            opened[entry], is_closer = found
            if is_closer:
                undone.add(entry)
    missed, restored = _undone_revisions(file, undone, opened) if undone else (set(), frozenset())
    is_edited = bool(undone - missed) or _has_typed_lines(file, restored)
    if missed and not is_edited and _is_deliberate(state, file, missed):
        for entry in missed & file.gone.keys():
            remedy = Remedy("bring-back", f"bring-back {entry.id}", entry.id)
            warnings.append(Hint(f"{file.name} was saved without its newest line; ", remedy, " restores it"))
        return {}
    return {entry: opened.get(entry) for entry in missed}


def had_another_line(file: Comparison, entry: Entry) -> bool:
    """Whether a recent version of the file had the entry in an earlier wording."""
    removed = {digest for revision in file.edit.revisions for digest in revision.removed}
    return any(removed & _lines(block_of(version)) for version in earlier_versions(entry))


def _undone_revisions(
    file: Comparison, undone: set[Entry], opened: dict[Entry, Block]
) -> tuple[set[Entry], frozenset[str]]:
    """Go back to the version that the editor had. Returns the entries changed, and the lines removed, since.

    `undone` has the entries of which the save certainly undoes a change.
    """
    saved = line_digests(decode(file.edit.after or b"").split("\n"))
    dropped: dict[str, set[Entry]] = defaultdict(set)
    regained: dict[str, set[Entry]] = defaultdict(set)
    kept: set[str] = set()
    earlier = {digest for revision in file.edit.revisions for digest in revision.removed}
    for entry in {*file.seen, *undone}:
        before = _lines(file.seen.get(entry))
        has_earlier_markup = bool(earlier & _lines(file.found.get(entry)) - before)
        is_suspect = entry in undone or entry in opened or has_earlier_markup
        after = _lines(opened.get(entry) or file.found.get(entry)) if is_suspect else before
        kept |= after
        for digest in before - after:
            dropped[digest].add(entry)
        for digest in after - before:
            regained[digest].add(entry)
    kept -= dropped.keys()

    newer: set[Entry] = set()
    removed: frozenset[str] = frozenset()
    result: tuple[set[Entry], frozenset[str]] = (set(), removed)
    is_ours = False
    for revision in reversed(file.edit.revisions):
        if revision.added & kept:
            break
        changed = {entry for digest in revision.added for entry in dropped.get(digest, ())}
        changed |= {entry for digest in revision.removed for entry in regained.get(digest, ())}
        newer |= changed
        if not revision.by_hand:
            # A missing entry may have been added, and then changed, after the editor read the file.
            for entry in changed & file.gone.keys():
                for version in earlier_versions(entry):
                    for digest in _lines(block_of(version)) & revision.removed - saved:
                        dropped[digest].add(entry)
        is_ours = is_ours or (bool(changed & undone) and not revision.by_hand)
        removed = (removed - revision.added) | revision.removed
        # If the save has none of the lines that were removed, its editor had seen them go.
        has_earlier_lines = not removed or removed & saved or newer & opened.keys()
        if is_ours and changed & undone and has_earlier_lines:
            result = set(newer), removed
    return result


def _has_typed_lines(file: Comparison, restored: frozenset[str]) -> bool:
    """Whether the save has a line that is neither in the copy last seen nor among the `restored` lines."""
    unchanged = {number for block in file.unchanged for number in range(block.start, block.end)}
    saved = enumerate(decode(file.edit.after or b"").split("\n"))
    typed = line_digests(line for number, line in saved if number not in unchanged)
    return bool(typed - restored - line_digests(decode(file.edit.before or b"").split("\n")))


def _is_deliberate(state: State, file: Comparison, missed: set[Entry]) -> bool:
    """Whether to take an exact earlier version as an edit. The bytes are the same either way.

    It counts as one if it puts back a single line, or deletes a single line that an agent recorded here.
    Deleting another single line, or reverting fields, counts when the save is repeated.
    """
    change = changed_lines(file.edit.before or b"", file.edit.after or b"")
    if missed & file.gone.keys():
        entry, *others = missed
        if others:
            return False
        if not any(one.type == LOSS and state.is_open(one) for one in entry.questions):
            machines = {run.machine for run, record in entry.history if isinstance(record, Add | Move)}
            return machines == {file.edit.machine} and entry.rank != PERSON and not entry.persons_fields()
        # If an earlier save dropped the line and made another edit, its editor still has the old version.
        saves = [one for one in file.edit.revisions if one.by_hand and one.removed & change[1]]
        return all((one.added, one.removed) == change for one in saves)
    if len(missed) == 1 and missed.isdisjoint(file.seen):
        return True
    return any(one.by_hand and (one.added, one.removed) == change for one in file.edit.revisions[-2:])


def _closest_earlier_line(entry: Entry, block: Block, before: Block) -> tuple[Block, bool] | None:
    """The earlier line from which `block` may have been edited, and whether it is closer than `before`."""
    if not (versions := earlier_versions(entry)):
        return None
    saved, current = _fields(block), _fields(before)
    candidates = []
    for version in versions:
        line = before._replace(raw=markdown_of(version), body=version.body, digest=version.digest)
        earlier = _fields(line)
        # A part that only the current line has shows that the editor had that line.
        if not any(saved[name] & current[name] - earlier[name] for name in saved):
            candidates.append((_distance(saved, earlier), line))
    if not candidates:
        return None
    distance, line = min(candidates, key=lambda candidate: candidate[0])
    to_current = _distance(saved, current)
    return (line, distance < to_current) if distance <= to_current else None


def _fields(block: Block) -> _Fields:
    text, why, attributes = read_block(block._replace(ban="", lead_in=""), ours=True)
    values = {"text": text.rstrip("."), "why": why, **attributes._asdict()}
    fields = {}
    for name, value in values.items():
        parts = value if isinstance(value, tuple) else str(value or "").split("\n")
        fields[name] = set(map(markup_free_key, parts)) - {""}
    return fields


def _distance(one: _Fields, other: _Fields) -> int:
    """How many parts must be added, removed or replaced to turn one line into the other."""
    return sum(max(len(one[name] - other[name]), len(other[name] - one[name])) for name in one)


def _lines(block: Block | None) -> frozenset[str]:
    return line_digests(block.raw.split("\n") if block else ())
