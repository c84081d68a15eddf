"""Captures hand edits: compares curated files with the copies last seen, and returns ledger records.

Only a line that was in the copy last seen can count as deleted, so an outdated file deletes no entry. This
module writes nothing and reads no clock, so the forecast can use it too.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from .. import guards, ids, layout, limits, lines
from ..attributes import NO_ATTRIBUTES, Attributes
from ..clock import Time
from ..files import decode, decode_text
from ..home import Home
from ..layout import copied_from, is_same_file
from ..ledger.entries import IN_A_FILE, LOSS, PAIR, Entry, Wording, wording_of
from ..ledger.fields import reword_record
from ..ledger.fold import State
from ..ledger.records import Add, Ask, Forget, Move, Record, Reword, Topic
from ..projects.scopes import checked_globs
from ..ranks import PERSON
from ..remedies import REVIEW, Hint
from ..wording import count
from .blocks import Block
from .comparison import Comparison, Edit, compare_files, follow_rewordings, once_had, say_the_same
from .entry_blocks import (
    block_of,
    governing_of,
    hand_id,
    hand_kind,
    hand_time,
    read_block,
    shows,
    size_fault,
)
from .headings import heading_key, path_of, takes_topics, topic_in, topic_key
from .inline_text import respelled, same_text, same_words
from .locate import EntryLocator
from .repairs import repair
from .revisions import line_digests
from .stale_saves import had_another_line, missed_changes

__all__ = ["Captured", "Edit", "capture", "deleted_by_hand"]

_CAPTURING_COMMANDS = ("hand edit", "host edit")


class Captured(NamedTuple):
    records: list[Record]
    put_back: dict[str, bytes]
    """The bytes to patch instead of the saved ones, for each file that was emptied, deleted or repaired."""
    warnings: list[str]


def capture(
    state: State, edits: Mapping[str, Edit], private: frozenset[str] = frozenset(), home: Home | None = None
) -> Captured:
    """Turn hand edits into records. No entry moves into or out of one of the `private` layers.

    With a `home`, typed paths are turned into globs from the top of its repositories.
    """
    captured = Captured([], {}, [])
    if not edits:
        return captured
    locator, taken = EntryLocator(state), set(state.entries)
    for name in sorted(filter(copied_from, edits)):
        _move_out_of_conflict_copy(locator, name, captured)
    edits = {name: edits[name] for name in edits if not copied_from(name)}
    files = compare_files(locator, edits, private)
    if repaired := repair(files, private, captured.warnings):
        captured.put_back.update(repaired)
        edits |= {name: edits[name]._replace(after=data) for name, data in repaired.items()}
        files = compare_files(locator, edits, private)
    for file in files:
        # In a stale save, a line that resembles a new entry is not its rewording. So first follow only
        # the entries that have had another wording in this file.
        follow_rewordings(file, skipped={entry for entry in file.gone if not had_another_line(file, entry)})
        missed = missed_changes(state, file, captured.warnings)
        follow_rewordings(file, skipped=missed)
        protected = _guard_against_accidents(file, set(missed), captured)
        if file.added or file.changed:
            captured.warnings.extend(decode_text(file.edit.after or b"", "never").warnings(file.name))
        for block, entry, before in file.changed:
            if (fault := size_fault(block)) and not size_fault(before or block_of(entry)):
                captured.warnings.append(f"{file.name} {fault}; that edit is skipped")
            elif not (entry in protected and once_had(entry, file.name, block.digest)):
                earlier = missed.get(entry) or before
                captured.records.extend(_edited(file.name, block, entry, earlier, file.edit.saved))
        if not (protected or _predates_its_topics(file, captured)):
            captured.records.extend(_moved_between_headings(file))
        for block, entry in file.returned:
            if entry.purged:
                captured.warnings.append(f"{file.name} contained a purged line, which is removed again")
            elif entry not in protected or not (
                _says_exactly(block, entry) or once_had(entry, file.name, block.digest)
            ):
                captured.records.extend(_returned(state, file.name, block, entry))
        for block in file.added:
            if fault := size_fault(block):
                captured.warnings.append(f"{file.name} {fault}; that text is skipped")
            else:
                captured.records.append(_added(file, block, taken))
        for entry, before in file.gone.items():
            if before and entry not in protected and not _was_asked_about(state, entry, file.edit.saved):
                captured.records.append(Forget(entry.id, _digest_seen(before, entry), "deleted by hand"))
    if home:
        captured.records[:] = [_with_checked_globs(home, state, one, captured) for one in captured.records]
    return captured


def _with_checked_globs(home: Home, state: State, record: Record, captured: Captured) -> Record:
    """The record with the globs that were meant, where they are new."""
    if not isinstance(record, Add | Reword):
        return record
    typed, entry = record.attributes, state.entries.get(record.id)
    file = record.file if isinstance(record, Add) else state.entries[record.id].file
    stored = entry.attributes if entry else NO_ATTRIBUTES

    def checked(glob: str) -> tuple[str, ...]:
        layer = layout.layer_of(file)
        return checked_globs(home, layer, [glob], lambda fault: captured.warnings.append(f"{file}: {fault}"))

    def checked_guard(guard: str) -> Iterator[str]:
        if guard in stored.guards or not guards.is_on_edit(guard):
            yield guard
        else:
            start = guard.removesuffix(guards.target_of(guard))
            yield from (start + glob for glob in checked(guards.target_of(guard)))

    paths = (one for glob in typed.paths for one in ([glob] if glob in stored.paths else checked(glob)))
    edits = (one for guard in typed.guards for one in checked_guard(guard))
    return record._replace(attributes=typed._replace(paths=tuple(dict.fromkeys(paths)), guards=tuple(edits)))


def deleted_by_hand(state: State, since: Time) -> list[tuple[Time, Entry]]:
    """The entries whose lines a person has deleted since that time, each with the time, latest first."""
    found = []
    for entry in state.entries.values():
        run, record = entry.history[-1]
        if isinstance(record, Forget) and run.command in _CAPTURING_COMMANDS and run.at >= since:
            found.append((run.at, entry))
    return sorted(found, key=lambda one: one[0], reverse=True)


def _moved_between_headings(file: Comparison) -> Iterator[Topic]:
    """Yield a topic for each line that a person moved under another heading, or whose heading was renamed."""
    moves = [(block, entry, file.seen.get(entry)) for entry, block in file.found.items()]
    for block, entry, before in dict.fromkeys([*moves, *file.changed]):
        if before and entry.raw and not block.id:
            if heading_key(block.path) not in map(heading_key, (before.path, path_of(entry))):
                yield Topic(entry.id, topic_in(block.path), PERSON, has_heading=True)
            continue
        if not (before and block.id and (block.section or takes_topics(file.name))):
            continue
        # If we crashed just after patching the file, our own changes look like a hand edit. Ignore them.
        is_ours = shows(block, entry) and not shows(before, entry)
        earlier = heading_key(before.section) if entry in file.seen else None
        if not is_ours and heading_key(block.section) not in (earlier, topic_key(entry.topic)):
            yield Topic(entry.id, topic_in(block.section), PERSON, has_heading=True)


def _predates_its_topics(file: Comparison, captured: Captured) -> bool:
    """Warn and return True if the save lacks all our topic headings, as an old copy would."""
    earlier = {block.section for block in file.seen.values()}
    made = {topic_key(topic) for entry in file.seen for topic in entry.headings}
    ours = {heading for heading in earlier if heading_key(heading) in made}
    has_moved_a_line = any(block.section in ours for entry, block in file.seen.items() if entry in file.found)
    if not has_moved_a_line or line_digests(ours) & line_digests(decode(file.edit.after or b"").split("\n")):
        return False
    if any(one.section not in (earlier - ours) | {""} for one in file.found.values()):
        return False
    # A person who removes the headings a second time means it.
    if any(revision.by_hand and line_digests(ours) <= revision.removed for revision in file.edit.revisions):
        return False
    captured.warnings.append(
        f"{file.name} was saved without its topics; remove them again if that was intended"
    )
    return True


def _was_asked_about(state: State, entry: Entry, saved: Time) -> bool:
    """Whether a run that crashed before patching the file has already asked about losing this entry."""
    return any(one.type == LOSS and one.at >= saved and state.is_open(one) for one in entry.questions)


def _move_out_of_conflict_copy(locator: EntryLocator, name: str, captured: Captured) -> None:
    """Move a conflict copy's entries to the original file, and ask about them. Only format 1 made any."""
    if entries := locator.standing(name):
        original = copied_from(name)
        for entry in entries:
            kind = layout.kind_of(original) or entry.kind
            captured.records.append(Move(entry.id, original, kind, by=PERSON, reason="left a conflict copy"))
        captured.records.append(_question(entries, f"{name} is a conflict copy, so these may be outdated"))
        moved = count(len(entries), "entry")
        captured.warnings.append(
            Hint(f"{name} is a conflict copy; {moved} moved to {original}, see ", REVIEW)
        )


def _guard_against_accidents(file: Comparison, missed: set[Entry], captured: Captured) -> set[Entry]:
    """Warn or ask about a save that looks like an accident. Returns the entries to protect from that save."""
    if file.edit.before is None:
        return set()
    protected = {*file.gone, *(entry for _, entry in file.returned), *file.reverted()}
    if file.gone and not decode(file.edit.after or b"").strip(" \t\n\0"):
        captured.put_back[file.name] = file.edit.before
        cause = "was deleted" if file.edit.after is None else "was emptied"
    elif file.edit.is_older or (file.gone and file.returned):
        cause = "was overwritten with an older copy"
    elif limits.is_mass_loss(len(file.gone), file.size):
        cause = "lost over half of its entries in one save"
    else:
        protected, cause = missed, "was saved from an earlier version"
    if lost := [entry for entry in file.gone if entry in protected]:
        captured.records.append(_question(lost, f"{file.name} {cause}"))
        captured.warnings.append(
            Hint(f"{file.name} {cause}; {count(len(lost), 'entry')} restored, see ", REVIEW)
        )
    elif protected:
        captured.warnings.append(
            f"{file.name} {cause}; later changes to {count(len(protected), 'entry')} were kept"
        )
    return protected


def _question(entries: list[Entry], reason: str) -> Ask:
    keys = tuple(entry.id for entry in entries)
    return Ask(ids.derive(LOSS, *sorted(keys)), LOSS, keys, reason)


def _digest_seen(before: Block, entry: Entry) -> str:
    """The digest of `before`, the block before the edit. If only its markup differs, the entry's digest."""
    return entry.digest if shows(before, entry) else before.digest


def _says_exactly(block: Block, entry: Entry) -> bool:
    """Whether the block matches the entry, and is not newly under a lead-in or forbidding heading."""
    return shows(block, entry) and (not block.governing or bool(governing_of(entry)))


def _edited(file: str, block: Block, entry: Entry, before: Block | None, saved: Time) -> list[Record]:
    records: list[Record] = []
    was = _digest_seen(before, entry) if before else entry.digest
    is_untouched = before is not None and say_the_same(before, block)
    if not (is_untouched or _says_exactly(block, entry)):
        records.append(_reworded(block, entry, before, was)._replace(at=saved))
    was_moved_meanwhile = entry.status not in IN_A_FILE or once_had(entry, file, was)
    if not is_same_file(file, entry.file) and not (records and was_moved_meanwhile):
        kind = layout.kind_of(file) or entry.kind
        records.append(Move(entry.id, file, kind, block.path, by=PERSON, reason="moved by hand"))
    return records


def _reworded(block: Block, entry: Entry, before: Block | None, was: str) -> Reword:
    def read(one: Block) -> Wording:
        ours = not entry.raw or bool(lines.ID_MARK.search(entry.raw)) or not entry.by_hand
        return Wording(*read_block(one, ours=ours, recorded=f"{entry.text} {entry.why}" if ours else ""))

    written, earlier, seen = read(block), read(before or block_of(entry)), wording_of(entry)
    if was != entry.digest:
        # The person edited an outdated line, so compare with the values that it showed.
        outdated = earlier.differences(read(block_of(entry)))
        seen = seen.with_fields({name: earlier.fields()[name] for name in outdated})
    text, why = respelled(written.text, seen.text), respelled(written.why, seen.why)
    text = seen.text if same_text(text.rstrip("."), seen.text.rstrip(".")) else text
    why = seen.why if same_text(why, seen.why) else why
    attributes = _changed_attributes(seen.attributes, earlier.attributes, written.attributes)
    is_same_claim = (text, why, attributes.steps) == (seen.text, seen.why, seen.attributes.steps)
    wanted = Wording(text, why, attributes, block.raw, entry.by_hand or not is_same_claim)
    return reword_record(entry, wanted, PERSON, "edited by hand", seen=seen)._replace(was=was)


def _changed_attributes(stored: Attributes, before: Attributes, after: Attributes) -> Attributes:
    """Take edited attributes from `after`, and the rest from `stored`, which may be more exact."""
    if same_words(after.steps, before.steps) and stored.steps:
        after = after._replace(steps=before.steps)
    else:
        after = after._replace(steps=respelled(after.steps, stored.steps))
    return Attributes._make(
        kept if kept and new == old else new for kept, old, new in zip(stored, before, after, strict=True)
    )


def _returned(state: State, file: str, block: Block, entry: Entry) -> list[Record]:
    kind = layout.kind_of(file) or entry.kind
    records: list[Record] = [Move(entry.id, file, kind, block.path, by=PERSON, reason="put back by hand")]
    if not _says_exactly(block, entry):
        records.insert(0, _reworded(block, entry, None, entry.digest))
    if entry.status == "replaced":
        rival = state.successor(entry).id
        reason = "a replaced entry was put back by hand"
        records.append(Ask(ids.pair_id(entry.id, rival), PAIR, (entry.id, rival), reason))
    return records


def _added(file: Comparison, block: Block, taken: set[str]) -> Add:
    # Keep an id that the ledger does not know: the ledger may have been lost while the file survived.
    entry_id = block.id if block.id and block.id not in taken else hand_id(file.name, block)
    while entry_id in taken:
        entry_id = ids.derive(entry_id)
    taken.add(entry_id)
    text, why, attributes = read_block(block)
    at, kind = hand_time(block, file.edit.saved), hand_kind(file.name, block)
    return Add(entry_id, file.name, kind, text, at, why, attributes, block.raw, block.path, by_hand=True)
