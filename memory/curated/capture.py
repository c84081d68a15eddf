"""Capture: turns the difference between curated files and the copies last seen into records.

It never compares a file with the entries, so a file that is merely behind deletes nothing.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from .. import clock, ids, layout, lines
from ..clock import Time
from ..errors import InputError
from ..files import decode
from ..ledger.entries import IN_A_FILE, LOSS, PAIR, Entry
from ..ledger.fold import State
from ..ledger.records import Add, Ask, Forget, Move, Record, Reword
from ..limits import is_mass_loss
from ..ranks import PERSON
from ..wording import count
from .handwriting import hand_id, hand_kind, hand_statement, hand_time
from .locate import Places
from .markdown import Block

_CLOSE_MATCH = 65


class Edit(NamedTuple):
    """One file as it was last seen and as it is. None is a file that does not exist."""

    before: bytes | None
    after: bytes | None
    saved: Time


class Captured(NamedTuple):
    records: list[Record]
    put_back: dict[str, bytes]
    """The files that were emptied or deleted, and their bytes as last seen."""
    warnings: list[str]


@dataclass
class _File:
    name: str
    edit: Edit
    size: int = 0
    gone: dict[Entry, str] = field(default_factory=dict)
    """Entries that the file no longer shows, and the digest of each one's line."""
    fresh: list[Block] = field(default_factory=list)
    changed: list[tuple[Block, Entry, str]] = field(default_factory=list)
    """A block, its entry, and the digest of the line that the writer started from."""
    returned: list[tuple[Block, Entry]] = field(default_factory=list)


def capture(state: State, edits: Mapping[str, Edit], private: frozenset[str] = frozenset()) -> Captured:
    captured = Captured([], {}, [])
    if not edits:
        return captured
    places = Places(state)
    files = [_compare(places, name, edit) for name, edit in sorted(edits.items())]
    _follow_moves(files, private)
    taken = set(state.entries)
    for file in files:
        _follow_rewordings(file)
        is_suspect = _guard(file, captured)
        for block, entry, was in file.changed:
            is_stale = is_suspect and (file.name, block.digest) in entry.traces
            captured.records.extend([] if is_stale else _edited(file.name, block, entry, was))
        for block, entry in [] if is_suspect else file.returned:
            captured.records.extend(_returned(state, file.name, block, entry))
            if entry.purged:
                captured.warnings.append(f"{file.name} held a line that was purged; it is taken out again")
        captured.records.extend(_added(file, block, taken) for block in file.fresh)
        if not is_suspect and file.edit.before is not None:
            captured.records.extend(
                Forget(entry.id, was, "deleted by hand") for entry, was in file.gone.items()
            )
    return captured


def _compare(places: Places, name: str, edit: Edit) -> _File:
    file = _File(name, edit)
    standing = places.standing(name)
    if edit.before is None:
        seen = {entry: entry.digest for entry in standing}
    else:
        seen = {entry: block.digest for block, entry in places.read(name, edit.before).found if entry}
    file.gone = {entry: seen[entry] for entry in standing if entry in seen}
    file.size = len(file.gone)
    for block, entry in places.read(name, edit.after or b"").found:
        if entry is None:
            file.fresh.append(block)
            continue
        file.gone.pop(entry, None)
        # With no last copy, a wording that the entry once had shows only that the file is old.
        is_old = edit.before is None and (
            block.digest == entry.digest or (name, block.digest) in entry.traces
        )
        if is_old or seen.get(entry) == block.digest:
            continue
        if entry in seen or (entry.file == name and entry.status in IN_A_FILE):
            file.changed.append((block, entry, seen.get(entry, entry.digest)))
        else:
            file.returned.append((block, entry))
    return file


def _follow_moves(files: list[_File], private: frozenset[str]) -> None:
    """Pair the lines that left one file with those that appeared in another."""

    def side(file: _File) -> str | None:
        layer = layout.layer_of(file.name)
        return layer if layer in private else None

    left: dict[tuple[str | None, str], tuple[_File, Entry]] = {}
    for file in files:
        for entry, digest in file.gone.items() if file.edit.before is not None else ():
            left[side(file), entry.id] = left[side(file), digest] = (file, entry)

    def follow(file: _File, block: Block, key: str) -> bool:
        source, entry = left.get((side(file), key), (file, None))
        if entry is None or entry not in source.gone:
            return False
        file.changed.append((block, entry, source.gone.pop(entry)))
        return True

    for file in files:
        file.fresh = [b for b in file.fresh if not (follow(file, b, b.id) or follow(file, b, b.digest))]
        file.returned = [
            (block, entry) for block, entry in file.returned if not follow(file, block, entry.id)
        ]


def _follow_rewordings(file: _File) -> None:
    """Pair lines that lost their id, or never had one, with the entries that they closely match."""
    gone = list(file.gone)
    if not (gone and file.fresh):
        return
    from rapidfuzz import fuzz, process

    wordings = [f"{entry.text} {entry.why}".strip() for entry in gone]
    matches = []
    for block in file.fresh:
        wording = " ".join(hand_statement(block, ours=True)).strip()
        for _, score, position in process.extract(
            wording, wordings, scorer=fuzz.ratio, score_cutoff=_CLOSE_MATCH
        ):
            matches.append((-score, block.start, position, block))
    unmatched = {block.start: block for block in file.fresh}
    for _, start, position, block in sorted(matches):
        if start in unmatched and gone[position] in file.gone:
            del unmatched[start]
            file.changed.append((block, gone[position], file.gone.pop(gone[position])))
    file.fresh = list(unmatched.values())


def _guard(file: _File, captured: Captured) -> bool:
    """Ask about a save that looks like an accident, and say whether this one does."""
    if not file.gone or file.edit.before is None:
        return False
    if not decode(file.edit.after or b"").strip(" \t\n\0"):
        captured.put_back[file.name] = file.edit.before
        cause = "was deleted" if file.edit.after is None else "was emptied"
    elif is_mass_loss(len(file.gone), file.size):
        cause = "lost over half of its entries in one save"
    elif file.returned:
        cause = "was overwritten with an older copy"
    else:
        return False
    lost = tuple(entry.id for entry in file.gone)
    captured.records.append(Ask(ids.derive(LOSS, *sorted(lost)), LOSS, lost, f"{file.name} {cause}"))
    captured.warnings.append(
        f"{file.name} {cause}; {count(len(lost), 'entry')} put back, see `dreamfold review`"
    )
    return True


def _edited(file: str, block: Block, entry: Entry, was: str) -> list[Record]:
    records: list[Record] = []
    if block.digest not in (was, entry.digest):
        records.append(_reworded(block, entry, was))
    if file != entry.file and (
        (entry.status in IN_A_FILE and (file, was) not in entry.traces) or not records
    ):
        kind = layout.kind_of(file) or entry.kind
        records.append(Move(entry.id, file, kind, block.section, by=PERSON, reason="moved by hand"))
    return records


def _reworded(block: Block, entry: Entry, was: str) -> Reword:
    ours = not entry.raw or not entry.by_hand
    text, why = hand_statement(block, ours=ours)
    is_same_claim = text.rstrip(".") == entry.text.rstrip(".") and why == entry.why
    return Reword(
        entry.id,
        entry.text if is_same_claim else text,
        was,
        why,
        entry.attributes._replace(until=_until(block, entry)),
        block.raw,
        by_hand=entry.by_hand or not is_same_claim,
        by=PERSON,
        reason="edited by hand",
    )


def _until(block: Block, entry: Entry) -> Time:
    day = lines.until_day(block.body)
    if day == clock.to_day(entry.attributes.until):
        return entry.attributes.until
    try:
        return clock.parse(day, end_of_day=True) if day else ""
    except InputError:
        return entry.attributes.until


def _returned(state: State, file: str, block: Block, entry: Entry) -> list[Record]:
    if entry.purged:
        return []
    kind = layout.kind_of(file) or entry.kind
    records: list[Record] = [Move(entry.id, file, kind, block.section, by=PERSON, reason="put back by hand")]
    if block.digest != entry.digest:
        records.insert(0, _reworded(block, entry, entry.digest))
    if entry.status == "replaced":
        rival = state.successor(entry).id
        reason = "a replaced entry was put back by hand"
        records.append(Ask(ids.pair_id(rival, entry.id), PAIR, (rival, entry.id), reason))
    return records


def _added(file: _File, block: Block, taken: set[str]) -> Add:
    # An id that the ledger does not know is kept: the file may have outlived its ledger.
    entry_id = block.id if block.id and block.id not in taken else hand_id(file.name, block)
    while entry_id in taken:
        entry_id = ids.derive(entry_id)
    taken.add(entry_id)
    text, why = hand_statement(block)
    at, kind = hand_time(block, file.edit.saved), hand_kind(file.name, block)
    return Add(entry_id, file.name, kind, text, at, why, raw=block.raw, section=block.section, by_hand=True)
