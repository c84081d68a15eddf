"""Tells which entry each block of a curated file is: by its id, else by a wording that the entry has had."""

from collections import defaultdict
from typing import NamedTuple

from .. import layout
from ..ledger.entries import IN_A_FILE, Entry
from ..ledger.fold import State
from .markdown import Block, Document


class Reading(NamedTuple):
    document: Document
    found: list[tuple[Block, Entry | None]]
    """Each entry block, in order. No entry is given to two blocks."""
    known: set[str]
    """The digest of every wording that an entry has had in this file."""


class Places:
    """The entries of each file, as the state has them when this is made."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._current: dict[str, list[Entry]] = defaultdict(list)
        self._former: dict[str, list[tuple[str, Entry]]] = defaultdict(list)
        for entry in state.entries.values():
            self._current[entry.file].append(entry)
            if entry.traces:
                self._note_former(entry)

    def _note_former(self, entry: Entry) -> None:
        # One machine may have moved it while another reworded it or renamed its project, so any of its
        # wordings can be in any of its places.
        files, digests = map(dict.fromkeys, zip((entry.file, entry.digest), *entry.traces, strict=True))
        if self._state.names.renames:
            layers = {layout.layer_of(file) for file in files} - {None}
            files |= {
                layout.in_layer(f, layer): None for f in files if layout.layer_of(f) for layer in layers
            }
        for file in files:
            self._former[file] += [(digest, entry) for digest in digests]

    def files(self) -> set[str]:
        return {file for file in self._current if self.standing(file)}

    def standing(self, file: str) -> list[Entry]:
        """The entries that the file should show."""
        return [entry for entry in self._current.get(file, ()) if entry.status in IN_A_FILE]

    def read(self, file: str, data: bytes) -> Reading:
        standing: dict[str, list[Entry]] = defaultdict(list)
        former: dict[str, list[Entry]] = defaultdict(list)
        digests = {entry.id: entry.digest for entry in self._current.get(file, ())}
        for entry in reversed(self._current.get(file, ())):
            (standing if entry.status in IN_A_FILE else former)[digests[entry.id]].append(entry)
        for digest, entry in self._former.get(file, ()):
            former[digest].append(entry)
        known = {*standing, *former}
        here = {*digests, *(entry.id for _, entry in self._former.get(file, ()))}
        document = Document(data, known)
        found: dict[int, Entry] = {}
        taken: set[str] = set()

        def unchanged(block: Block) -> list[Entry]:
            return [entry for entry in standing.get(block.digest, ()) if entry.id == block.id]

        def by_wording(block: Block) -> list[Entry]:
            # A line that a person copied carries the id of its original.
            return [entry for entry in reversed(standing.get(block.digest, ())) if entry.raw or not block.id]

        def by_id(block: Block) -> list[Entry]:
            return [self._state.entries[block.id]] if block.id in here else []

        def by_former_wording(block: Block) -> list[Entry]:
            return sorted(former.get(block.digest, ()), key=lambda entry: entry.status not in IN_A_FILE)

        for candidates in (unchanged, by_wording, by_id, by_former_wording):
            for block in document.entries:
                if block.start not in found:
                    for entry in candidates(block):
                        if entry.id not in taken:
                            found[block.start] = entry
                            taken.add(entry.id)
                            break
        return Reading(document, [(block, found.get(block.start)) for block in document.entries], known)
