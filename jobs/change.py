"""The four steps of every command that changes memory, under one lock: capture, plan, commit, patch.

Writing the ledger file is the commit point. After a crash, the next run redoes every later step from the
ledger.
"""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from ..memory import clock, ids, layout, local_layout
from ..memory.clock import Time
from ..memory.curated.capture import capture
from ..memory.curated.expected_files import render_files
from ..memory.curated.generated_blocks import quotes_entries
from ..memory.curated.revisions import Versions, save_snapshot
from ..memory.curated.working_copy import WorkingCopy
from ..memory.events.waiting import Scan, event_folders, scan_events
from ..memory.files import TEMPORARY_PREFIX, decode, file_digest, list_folder, read_file, write_file
from ..memory.home import Home, locked
from ..memory.home.settings import Settings
from ..memory.index.store import Index, write_index
from ..memory.layout import Layer
from ..memory.ledger.draft import Draft
from ..memory.ledger.encoding import WORKSHEETS
from ..memory.ledger.erase import erase_local_copies, has_purged_line, purged_entries, without_purged_text
from ..memory.ledger.fold import State
from ..memory.ledger.masking import MaskingDraft
from ..memory.ledger.privacy import ensure_private_marks, kept_private, private_projects, split_run
from ..memory.ledger.records import EntryRecord, Run
from ..memory.ledger.run_files import in_order, missing_runs, next_run_id, note_runs, read_ledger, write_run
from ..memory.ledger.stamp import stamp_of
from ..memory.policy.combinations import withdraw_outdated
from ..memory.policy.marks import MarkKeepingDraft
from ..memory.projects.names import is_secret_name, write_names
from ..memory.remedies import Hint
from ..memory.secrets import mask
from ..memory.wording import Progress, quiet

HAND_EDIT = "hand edit"

_ABANDONED_SECONDS = 3600


class HeldBackWarning(str):
    """The warning that a faulty curated file is neither read, patched nor synced. Sync finds it by type."""


class MissingRunsWarning(Hint):
    """The warning that ledger files are missing. Sync drops it once it has restored them."""


class _CommandDraft(MaskingDraft, MarkKeepingDraft):
    """Masks each record before it is applied, and keeps stale marks."""


@dataclass
class Change:
    """The memory while one command works on it. `begin` makes one."""

    home: Home
    settings: Settings
    now: Time
    dry: bool
    """A dry change writes nothing."""
    runs: list[Run]
    state: State
    private: frozenset[str]
    copy: WorkingCopy
    warnings: list[str]
    captured: Run | None = None
    """The run that records the hand edits found by this change."""
    starting_points: dict[str, bytes | None] = field(default_factory=dict)
    """By file, the contents that the patch step starts from instead of those on disk."""
    trigger: str = ""
    """The `Run.trigger` of the drafts."""
    _has_edits: bool = False
    _own_run: Run | None = None
    _scan: Scan | None = None

    def draft(self, command: str) -> MaskingDraft:
        token = "" if self.dry else home_token(self.home)
        run = Run(next_run_id(self.runs), command, self.now, self.settings.machine, [], token)
        return _CommandDraft(self.state, run._replace(trigger=self.trigger))

    def scan(self) -> Scan:
        """The events on this machine, cached at the first call."""
        if self._scan is None:
            self._scan = scan_events(self.home, self.state.names, self.state.consumed.__contains__)
            events = self._scan.events
            events[:] = [kept_private(event, self.state.names, self.private) for event in events]
        return self._scan

    def rescan(self) -> None:
        """Drop the cached scan, after events were deleted or reopened."""
        self._scan = None

    def commit(self, draft: Draft) -> Run | None:
        """Add the draft to the ledger, unless it changes nothing."""
        if not (draft.run.records or draft.run.undoes):
            return None
        if quotes_entries(self.state, self._layers_changed_by([draft.run])):
            draft.run = draft.run._replace(needs=(WORKSHEETS,))
        for part in split_run(self.state, draft.run, self.private):
            if not self.dry:
                write_run(self.home, part)
            self.runs.append(part)
        self._own_run = draft.run
        return draft.run

    def refold(self, runs: list[Run]) -> None:
        self.runs = in_order(runs)
        self.state = State(self.runs)
        self.private = private_projects(self.home, self.state, self.runs)

    def is_patched(self) -> bool:
        """Whether the curated files were last updated for these runs, and none was skipped."""
        return read_file(self.home.local / local_layout.PATCHED) == self._stamp().encode()

    def patched(self) -> dict[str, bytes | None]:
        """The new bytes of each file that does not agree with the entries."""
        is_behind = not self.is_patched()
        if not (is_behind or self._has_edits or self.starting_points):
            return {}
        changed = self._layers_changed_by(filter(None, (self.captured, self._own_run)))
        start = self.copy.files | self.starting_points
        files = render_files(self.state, start, self.private, redraw=is_behind, changed=changed)
        return {file: data for file, data in files.items() if data != self.copy.files.get(file)}

    def finish(self) -> list[str]:
        """Update the curated files and the index to match the ledger. Returns the files that were skipped."""
        files = self.patched()
        if self._own_run:
            # An editor can save a purged line again. The patch removes it, and no snapshot may keep it.
            before = self.copy.files
            clean = [file for file in files if not has_purged_line(self.state, file, before.get(file))]
            save_snapshot(self.home, self._own_run.id, before, {file: files[file] for file in clean})
        return self.write(files)

    def write(self, files: Versions) -> list[str]:
        """Write `files` and update the index. Returns the files skipped as faulty or just edited."""
        mark, stamp = self.home.local / local_layout.PATCHED, self._stamp().encode()
        # Delete last, so that a crash cannot lose a file that is being moved.
        ordered = sorted(files, key=lambda file: files[file] is None)
        skipped = [file for file in ordered if not self.copy.write(file, files[file])]
        self.starting_points, self._has_edits = {}, False
        for project in ensure_private_marks(self.home, self.private):
            cause = "has a secret in its name" if is_secret_name(project) else "contains private entries"
            self.warnings.append(f'"{mask(project)}" {cause}, so it stays on this machine')
        try:
            self._erase()
            note_runs(self.home, self.runs)
            write_names(self.home, self.state.names)
            self.index(skipped=skipped)
        finally:
            skipped += self.copy.overtaken()
        if skipped:
            mark.unlink(missing_ok=True)
        elif read_file(mark) != stamp:
            write_file(mark, stamp, durable=False)
        return skipped

    def index(self, *, skipped: list[str] | None = None, afresh: bool = False) -> None:
        notes = {"ledger": self._stamp()}
        notes |= {
            f"file {file}": file_digest(data)
            for file, data in self.copy.files.items()
            if file not in (skipped or ())
        }
        if self._scan:
            for folder, names in self._scan.consumed.items():
                notes[f"events {folder.relative_to(self.home.root)}"] = "/".join(sorted(names))
        index = None if afresh else Index.open(self.home, thorough=True)
        if index:
            kept = index.notes()
            index.close()
            if self._scan is None:
                notes |= {name: value for name, value in kept.items() if name.startswith("events ")}
            if kept == notes:
                return
        write_index(self.home, self.state, notes, afresh=afresh)

    def capture(self) -> None:
        """Record the hand edits as a run of their own."""
        edits = self.copy.edits(self.now)
        if not edits:
            return
        self._has_edits = True
        captured, draft = capture(self.state, edits, self.private, self.home), self.draft(HAND_EDIT)
        for record in captured.records:
            draft.add_typed(record)
        if captured.records:
            withdraw_outdated(draft)
        self.captured, self._own_run = self.commit(draft), None
        self.warnings += captured.warnings
        self.starting_points |= captured.put_back
        if not self.dry:
            # Remove the mark that says the files match the ledger. The patch step writes it again.
            (self.home.local / local_layout.PATCHED).unlink(missing_ok=True)
            self.copy.note_seen(edits.keys() - captured.put_back)

    def _layers_changed_by(self, runs: Iterable[Run]) -> set[Layer]:
        records = (record for run in runs for record in run.records if isinstance(record, EntryRecord))
        return {self.state.entries[record.id].project for record in records}

    def _erase(self) -> None:
        # Call this after patching, which needs a purged entry's text to find and remove its line.
        if purged := purged_entries(self.state):
            if erase_local_copies(self.home, self.state, purged):
                self.rescan()
            blanked = [without_purged_text(run, purged) for run in self.runs]
            if blanked != self.runs:
                for blank, run in zip(blanked, self.runs, strict=True):
                    if blank != run:
                        write_run(self.home, blank)
                # The index is made from the entries, and some still have records that quote the text.
                self.refold(blanked)

    def _stamp(self) -> str:
        return stamp_of(run.path for run in self.runs)


def begin(home: Home, *, now: Time = "", dry: bool = False) -> Change:
    """Fold the ledger and capture the hand edits. Unless `dry` is set, the caller must have the lock."""
    settings = home.require().settings
    if not dry:
        _clear_leftovers(home)
    runs = read_ledger(home)
    state, copy = State(runs), WorkingCopy(home)
    change = Change(
        home=home,
        settings=settings,
        now=now or clock.now(),
        dry=dry,
        runs=runs,
        state=state,
        private=private_projects(home, state, runs),
        copy=copy,
        warnings=[
            HeldBackWarning(f"{file} {fault.cause}, so it is held back") for file, fault in copy.held.items()
        ],
    )
    if fault := missing_runs(home, runs):
        change.warnings.append(MissingRunsWarning(fault.message, "; ", fault.hint))
    change.capture()
    return change


@contextmanager
def changing(home: Home, progress: Progress = quiet, *, now: Time = "") -> Iterator[Change]:
    """Lock the home and begin a change."""
    with locked(home.require(), progress):
        yield begin(home, now=now)


def looking(home: Home, *, now: Time = "") -> Change:
    """A read-only view of the memory, including hand edits. It takes no lock and writes nothing."""
    return begin(home, now=now, dry=True)


def rebuild_index(home: Home) -> None:
    with changing(home) as change:
        change.scan()
        change.index(skipped=change.finish(), afresh=True)


def home_token(home: Home) -> str:
    """The id that marks this home's runs. A copy of the home, here or on another machine, gets a new one."""
    path = home.local / local_layout.TOKEN
    with suppress(FileExistsError):
        if not path.exists():
            write_file(path, os.urandom(8).hex().encode(), replace=False)
    return ids.derive(decode(path.read_bytes()), str(path.stat().st_ino))


def _clear_leftovers(home: Home) -> None:
    """Delete the temporary files that a killed run left behind. The caller must have the lock.

    Recording and hooks write without the lock, so in their folders only old files are deleted.
    """
    curated = [home.path(layout.curated_folder(layer)) for layer in home.layers()]
    under_lock = [
        *curated,
        *(folder / "archive" for folder in curated),
        *(folder.parent / "ledger" for folder in curated),
        *_inside(home.root / "ledger"),
        *(Path(folder) for folder, _, _ in os.walk(home.local / local_layout.SEEN)),
        *(home.local / name for name in (local_layout.UNDO, local_layout.REPORTS)),
    ]
    for folder in under_lock:
        _clear(folder, float("inf"))
    for folder in (home.local, *_inside(home.local), *(folder for _, folder in event_folders(home))):
        _clear(folder, time.time() - _ABANDONED_SECONDS)


def _inside(folder: Path) -> list[Path]:
    return [folder / name for name in list_folder(folder)]


def _clear(folder: Path, written_before: float) -> None:
    with suppress(OSError):
        for name in os.listdir(folder):
            if name.startswith(TEMPORARY_PREFIX) and (folder / name).lstat().st_mtime < written_before:
                (folder / name).unlink()
