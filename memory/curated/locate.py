"""Matches each block of a curated file to its entry: by id, or else by a current or earlier wording."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from .. import layout
from ..ledger.entries import IN_A_FILE, Entry
from ..ledger.fold import State
from .blocks import Block
from .document import Document
from .entry_blocks import earlier_versions, governing_of, markdown_of
from .headings import heading_key, path_of
from .inline_text import same_words, words_digest
from .lead_ins import governs


class LocatedFile(NamedTuple):
    document: Document
    found: list[tuple[Block, Entry | None]]
    """Each entry block in order, with its entry if it has one. No entry is matched to two blocks."""
    known: set[str]
    """The digest of every wording that an entry has had in this file."""


class EntryLocator:
    """Finds a file's entries, ignoring the case of its name. Build a new one after the state changes."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._current: dict[str, list[Entry]] = defaultdict(list)
        self._former: dict[str, list[tuple[str, Entry]]] = defaultdict(list)
        for entry in state.entries.values():
            self._current[entry.file.lower()].append(entry)
            if entry.former_lines:
                self._index_former_lines(entry)

    def _index_former_lines(self, entry: Entry) -> None:
        # Index every wording under every file: one machine may have moved the entry while another reworded it
        # or renamed its project.
        files, digests = map(dict.fromkeys, zip((entry.file, entry.digest), *entry.former_lines, strict=True))
        if self._state.names.renames:
            layers = {layout.layer_of(file) for file in files} - {None}
            files |= {
                layout.in_layer(f, layer): None for f in files if layout.layer_of(f) for layer in layers
            }
        for file in files:
            self._former[file.lower()] += [(digest, entry) for digest in digests]

    def files(self) -> set[str]:
        return {min(entry.file for entry in listed) for listed in map(self.standing, self._current) if listed}

    def standing(self, file: str) -> list[Entry]:
        """The entries that the file should show."""
        return [entry for entry in self._current.get(file.lower(), ()) if entry.status in IN_A_FILE]

    def made_headings(self, file: str) -> set[str]:
        """The topics for which we created a heading in the file."""
        earlier = (entry for _, entry in self._former.get(file.lower(), ()))
        return {
            topic for entry in (*self._current.get(file.lower(), ()), *earlier) for topic in entry.headings
        }

    def read(self, file: str, data: bytes) -> LocatedFile:
        """Parse the file and match its blocks to entries, trying the most certain rules first."""
        current, earlier = self._current.get(file.lower(), []), self._former.get(file.lower(), [])
        listed: dict[str, list[Entry]] = defaultdict(list)
        former: dict[str, list[Entry]] = defaultdict(list)
        for entry in reversed(current):
            (listed if entry.status in IN_A_FILE else former)[entry.digest].append(entry)
        for digest, entry in earlier:
            former[digest].append(entry)
        known = {*listed, *former}
        here = {entry.id: entry for entry in (*current, *(entry for _, entry in earlier))}
        document = Document(data, known)
        found: dict[int, Entry] = {}
        taken: set[str] = set()

        blocks = document.entries

        def match(candidates: Callable[[Block], list[Entry]], among: list[Block] = blocks) -> None:
            for block in among:
                if block.start not in found:
                    for entry in candidates(block):
                        if entry.id not in taken:
                            found[block.start] = entry
                            taken.add(entry.id)
                            break

        def by_wording(block: Block) -> list[Entry]:
            # Ignore the id when matching a hand-written entry: a copied line still has its original's id.
            alike = [entry for entry in reversed(listed.get(block.digest, ())) if entry.raw or not block.id]
            if len(alike) > 1:
                alike.sort(key=lambda entry: heading_key(path_of(entry)) != heading_key(block.path))
                alike.sort(key=lambda entry: not same_words(governing_of(entry), block.governing))
            return alike

        match(lambda block: [entry for entry in listed.get(block.digest, ()) if entry.id == block.id])
        match(by_wording)
        # Format 1 stored lead-ins as entries. Match those that are still listed, or were purged.
        lead_ins = [block for block in document.blocks if block.shape == "lead-in"]
        match(by_wording, lead_ins)
        match(lambda block: [entry for entry in former.get(block.digest, ()) if entry.purged], lead_ins)
        match(lambda block: [here[block.id]] if block.id in here else [])
        match(lambda block: _listed_first(former.get(block.digest, [])))
        if len(taken) < len(here) and any(block.start not in found for block in blocks):
            # A formatter may have run, so match the rest ignoring markup. Purged entries have no text, but
            # `former` already has their `words_digest`.
            for entry in here.values():
                if entry.id in taken:
                    continue
                for markdown in _wordings(entry):
                    former[words_digest(markdown)].append(entry)
            match(lambda block: _listed_first(former.get(words_digest(block.raw), [])))
        _reshape_lead_ins(document.blocks, found)
        return LocatedFile(document, [(block, found.get(block.start)) for block in document.entries], known)


def purge_marks(entry: Entry) -> set[tuple[str, str]]:
    """The (file, digest) pairs by which an entry's lines can still be found after its text is erased."""
    files = {entry.file, *(file for file, _ in entry.former_lines)}
    return {(file, words_digest(markdown)) for file in files for markdown in _wordings(entry)}


def _reshape_lead_ins(blocks: list[Block], found: dict[int, Entry]) -> None:
    """Give a lead-in that is an entry the shape "paragraph", unless it is retired and still has a list."""
    for position, block in enumerate(blocks):
        if block.shape not in ("lead-in", "paragraph") or not (entry := found.get(block.start)):
            continue
        is_retired = entry.status not in IN_A_FILE and not entry.purged
        is_needed = is_retired and governs(blocks, position)
        blocks[position] = block._replace(shape="lead-in" if is_needed else "paragraph")


def _listed_first(entries: list[Entry]) -> list[Entry]:
    return sorted(entries, key=lambda entry: entry.status not in IN_A_FILE)


def _wordings(entry: Entry) -> Iterator[str]:
    """The entry's current markdown, and every version that some machine's file has had."""
    return (markdown_of(one) for one in (entry, *earlier_versions(entry)) if one.text)
