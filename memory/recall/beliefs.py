"""What is believed right now: the index, the hand edits made since, and the events that await a dream.

Recalling takes no lock and writes nothing.
"""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from .. import clock, ids, layout, limits
from ..events.event import TRANSCRIPT, Event
from ..events.quiet_folders import quiet_folders
from ..events.relations import latest, read_relations
from ..events.waiting import scan_events
from ..home import Home
from ..layout import KINDS, Layer
from ..ledger.stamp import ledger_paths, stamp_of
from ..projects.names import read_names
from ..statement import noise
from .index import Index, file_digest, searchable
from .view import View, section_title, view_of_event


class Recall:
    def __init__(self, home: Home, layers: Sequence[Layer] | None = None, *, quick: bool = False) -> None:
        """Recall some layers, or all. `quick` never folds the ledger, even if the index is behind it."""
        self._home = home
        names = read_names(home)
        self.layers = list(dict.fromkeys(map(names.layer, home.layers() if layers is None else layers)))
        self.now = clock.now()
        self.index, since = self._open(quick)
        self.hidden: set[str] = set()
        """The ids of indexed entries that an edit or a waiting event has outdated."""
        self.unindexed: list[View] = []
        """Entries written or reworded by hand since the last run, then the waiting events, oldest first."""
        self.distinct: set[frozenset[str]] = set()
        """The pairs of ids that a recording agent called distinct."""
        for file in home.curated_files(self.layers):
            if layout.status_of(file) == "active":
                self._overlay_file(file)
        scan = scan_events(home, names, self._is_consumed, self.layers, self._settled, quiet_folders(home))
        self.events = [event for event in scan.events if (event.recorded or event.at) > since]
        self._overlay_events([event for event in self.events if event.origin != TRANSCRIPT])

    def views(self) -> list[View]:
        indexed = (view for layer in self.layers for kind in KINDS for view in self.index.best(layer, kind))
        return [*filter(self._is_current, indexed), *self.unindexed]

    def best(self, kind: str, characters: float) -> list[View]:
        """Of each layer, the best indexed entries of a kind, until they come to so many characters."""
        found = []
        for layer in self.layers:
            room = characters
            for view in filter(self._is_current, self.index.best(layer, kind)):
                found.append(view)
                # One long entry, which a reader may well skip, must not hide those after it.
                room -= min(len(view.text) + len(view.why), characters / 4)
                if room <= 0:
                    break
        return found

    def count(self) -> int:
        return sum(map(self.index.count, self.layers)) - len(self.hidden) + len(self.unindexed)

    def by_words(self, text: str, limit: int) -> list[View]:
        """Up to `limit` indexed entries that share words with the text, best first, then as many others."""
        from ..matching.text import terms

        wanted = terms(text)
        indexed = self.index.by_words(wanted, self.layers, limit + len(self.hidden))
        shared = {view: len(set(wanted).intersection(terms(searchable(view)))) for view in self.unindexed}
        others = sorted(filter(shared.get, reversed(self.unindexed)), key=lambda view: -shared[view])
        return list(filter(self._is_current, indexed))[:limit] + others[:limit]

    def resolve(self, any_id: str) -> str | None:
        """The id by which an entry or event is known now; None if nothing here has that id."""
        if (entry := self.index.resolve(any_id)) is not None:
            return entry or any_id
        waiting = [*(event.id for event in self.events), *(view.id for view in self.unindexed)]
        return next((key for key in waiting if any_id in (key, key[: ids.ENTRY_LENGTH])), None)

    def _is_current(self, view: View) -> bool:
        return view.id not in self.hidden and not view.attributes.has_ended(self.now)

    def _open(self, quick: bool) -> tuple[Index, str]:
        """An index, and the time before which it cannot tell whether an event was consumed."""
        index = Index.open(self._home)
        if index and quick:
            return index, ""
        paths = ledger_paths(self._home)
        if index and index.note("ledger") == stamp_of(paths):
            return index, ""
        index = Index.empty()
        if quick:
            written = [(self._home.root / path).stat().st_mtime for path in paths]
            return index, clock.from_epoch(max(written)) if written else ""
        from ..ledger.fold import State
        from ..ledger.run_files import read_ledger

        index.fill(State(read_ledger(self._home)), {})
        return index, ""

    def _is_consumed(self, event_id: str) -> bool:
        return self.index.resolve(event_id) is not None

    def _settled(self, folder: Path) -> set[str]:
        return set(self.index.note(f"events {folder.relative_to(self._home.root)}").split("/"))

    def _overlay_file(self, file: str) -> None:
        path = self._home.path(file)
        with suppress(OSError):
            if path.is_file() and not path.is_symlink() and path.stat().st_size <= limits.CURATED_BYTES:
                data = path.read_bytes()
                if file_digest(data) != self.index.note(f"file {file}"):
                    self._overlay_edit(file, data, min(self.now, clock.from_epoch(path.stat().st_mtime)))

    def _overlay_edit(self, file: str, data: bytes, saved: str) -> None:
        from ..curated.handwriting import hand_id, hand_kind, hand_statement, hand_time
        from ..curated.markdown import Document
        from ..secrets import mask

        layer = layout.layer_of(file)
        gone = {view.id: view for view in self.index.in_file(file, layer)}
        size, digests = len(gone), {view.digest for view in gone.values()}
        blocks = Document(data, digests).entries
        present = {block.digest for block in blocks}
        gone = {key: view for key, view in gone.items() if view.digest not in present}
        for block in blocks:
            if block.digest in digests:
                continue
            text, why = map(mask, hand_statement(block))
            at, key = hand_time(block, saved), block.id or hand_id(file, block)
            view = gone.get(key) or View(key, "", "", hand_kind(file, block), layer, "active", 1, at, at)
            section = section_title(block.section)
            self.unindexed.append(view._replace(text=text, why=why, by_hand=True, section=section, file=file))
            if gone.pop(key, None):
                self.hidden.add(key)
        # What looks like an accident will be put back by the next run, so it is still believed.
        if data.strip() and not limits.is_mass_loss(len(gone) - len(present - digests), size):
            self.hidden.update(gone)

    def _overlay_events(self, events: list[Event]) -> None:
        if not events:
            return
        outdated = {(event.project, link) for event in events for link in (*event.supersedes, *event.closes)}
        layers, repeats = {event.id: event.project for event in events}, set()
        for event_id, verdict, target, _ in latest(read_relations(self._home)):
            if verdict == "distinct":
                self.distinct.add(frozenset((event_id, self.resolve(target) or target)))
            elif verdict == "same":
                repeats.add(event_id)
            elif event_id in layers:
                outdated.add((layers[event_id], target))
        self.unindexed += [
            view_of_event(event)
            for event in events
            if not (event.id in repeats or noise(event.text)) and not event.attributes.has_ended(self.now)
        ]
        # Nothing replaces across layers: a project's event leaves an org entry standing.
        outdated = {(layer, self.resolve(link) or link) for layer, link in outdated}
        self.unindexed = [view for view in self.unindexed if (view.project, view.id) not in outdated]
        self.hidden.update(key for layer, key in outdated if self.index.holds(key, layer))
