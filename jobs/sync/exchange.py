"""One round of a sync: merges the remote's head into the home, and works out what to push."""

import json
from contextlib import closing, suppress

from ...memory import layout, local_layout
from ...memory.curated.capture import Edit, capture
from ...memory.curated.expected_files import follow_rename, render_files
from ...memory.curated.layout_merge import merge_layout
from ...memory.curated.locate import EntryLocator
from ...memory.curated.working_copy import content_fault
from ...memory.errors import DreamfoldError
from ...memory.files import decode, read_file, write_file
from ...memory.home import Home
from ...memory.ledger.erase import purged_entries, without_purged_text
from ...memory.ledger.fold import State
from ...memory.ledger.privacy import withdraw_private_records
from ...memory.ledger.records import Purge, Run
from ...memory.ledger.run_files import (
    DamagedLedgerError,
    decode_run,
    encode_run,
    in_order,
    missing_runs,
    read_ledger,
    write_run,
)
from ...memory.secrets import mask
from ...memory.wording import Progress
from ..change import Change, MissingRunsWarning
from .private_reasons import without_private_reasons
from .repository import SyncedTree, SyncRepository


class Exchange:
    def __init__(
        self, change: Change, repository: SyncRepository, head: SyncedTree, base: SyncedTree
    ) -> None:
        self._change, self._repository, self._head, self._base = change, repository, head, base
        self._root = change.home.root
        self._behind_file = change.home.local / local_layout.BEHIND
        self._files: dict[str, bytes | None] = {}
        self.pulled = 0
        self.needs_another_round = False
        """A file was edited during this round."""

    def pull(self, progress: Progress) -> None:
        """Merge the remote's ledger into this one, and update the curated files to match."""
        change = self._change
        was_missing = missing_runs(change.home, change.runs)
        self.pulled += _unite_ledgers(change, self._repository, self._head)
        if was_missing and not missing_runs(change.home, change.runs):
            change.warnings[:] = [one for one in change.warnings if not isinstance(one, MissingRunsWarning)]
        if self._has_nothing_to_merge():
            self._files = dict(change.copy.files)
            return
        ours, theirs = _unpushed(change, self._head), self._curated(self._head.blobs)
        is_new = self._head.commit not in ("", self._base.commit)
        edited = self._capture_host_edits(theirs) if is_new else False
        if ours and is_new:
            self._reconcile(ours, progress)
        bases = self._bases()
        merged = self._merged(bases, theirs)
        if ours or edited or self._pulls_purge() or merged != dict.fromkeys(merged) | theirs:
            self._files = render_files(
                change.state, self._private_files() | merged, change.private, redraw=True
            )
        else:
            # With nothing to add, keep the remote's bytes. Otherwise two machines that render a file
            # differently would overwrite each other forever.
            own = self._private_files()
            self._files = render_files(change.state, own | merged, change.private, redraw=False, only=own)
        differing = {file: data for file, data in self._files.items() if data != change.copy.files.get(file)}
        skipped = change.write(differing)
        self.pulled += len(differing.keys() - skipped)
        self.needs_another_round = any(file not in change.copy.held for file in skipped)
        behind = {file: bases.get(file, "") for file in skipped}
        if behind or self._behind_file.exists():
            write_file(self._behind_file, json.dumps(behind).encode())

    def files_to_push(self) -> dict[str, bytes | None]:
        """The allowlisted files that differ from the remote's head. None means a deletion."""
        files = {file: data for file, data in self._files.items() if self._is_shared(file)}
        files |= {
            run.path: (self._root / run.path).read_bytes()
            for run in self._change.runs
            if layout.is_ledger(run.path)
        }
        blobs = self._head.blobs
        return {
            path: data
            for path, data in files.items()
            if blobs.get(path) != (None if data is None else self._repository.blob_id(data))
        }

    def _has_nothing_to_merge(self) -> bool:
        """Whether the remote is as it was last pulled, and the files here can be pushed as they are."""
        change, head = self._change, self._head
        if self.pulled or head != self._base or change.private or not change.is_patched():
            return False
        return self._bases() == head.blobs and change.copy.files.keys() >= set(
            filter(self._is_shared, head.blobs)
        )

    def _their_runs(self) -> list[Run]:
        """The runs that reached the remote since this home last pulled."""
        paths = self._head.blobs.keys() - self._base.blobs.keys()
        return [run for run in self._change.runs if run.path in paths]

    def _pulls_purge(self) -> bool:
        # A pulled purge forces a redraw: its machine pushes no files for a project now made private.
        return any(_purges(run).records for run in self._their_runs())

    def _is_shared(self, file: str) -> bool:
        # The remote may still have a private project under a former name.
        project = self._change.state.names.layer(layout.layer_of(file))
        return layout.is_curated(file) and project not in self._change.private

    def _private_files(self) -> dict[str, bytes | None]:
        return {file: data for file, data in self._change.copy.files.items() if not self._is_shared(file)}

    def _curated(self, blobs: dict[str, str], *, missing_ok: bool = False) -> dict[str, bytes]:
        """The bytes of the shared curated files among these blobs. Only unknown blobs are read from git."""
        wanted = {file: blob for file, blob in blobs.items() if self._is_shared(file)}
        known = {
            self._repository.blob_id(data): data
            for file, data in self._change.copy.files.items()
            if file in wanted
        }
        known |= self._repository.read(set(wanted.values()) - known.keys(), missing_ok=missing_ok)
        return {file: known[blob] for file, blob in wanted.items() if blob in known}

    def _capture_host_edits(self, theirs: dict[str, bytes]) -> bool:
        """Record edits made directly in the remote since its last sync. Returns whether there were any."""
        own, saved = self._repository.last_synced_commit(self._head)
        saved = min(saved, self._change.now)
        files = [
            file
            for file in {*own.blobs, *self._head.blobs}
            if own.blobs.get(file) != self._head.blobs.get(file)
        ]
        files = sorted(filter(self._is_shared, files))
        if not files:
            return False
        change, before = (
            self._change,
            self._curated({file: own.blobs[file] for file in files if file in own.blobs}),
        )
        for file in theirs.keys() & set(files):
            if fault := content_fault(theirs[file], before.get(file)):
                theirs[file] = mask(decode(theirs[file])).encode()
                change.warnings.append(
                    f"on the remote, {file} {fault.cause}; it was masked, but it remains in git history"
                )
        from ..correct.purge import purge_late_copies

        # Compare the edit only with the entries that the remote had: its author saw no others. Add unpushed
        # purges too, because only their digests can still identify a purged entry's line.
        shared = own.blobs.keys() | self._head.blobs.keys()
        seen = State(run if run.path in shared else _purges(run) for run in change.runs)
        captured = capture(seen, {file: Edit(before.get(file), theirs.get(file), saved) for file in files})
        draft = change.draft("host edit")
        for record in captured.records:
            draft.add_typed(record)
        unpushed = [run for run in change.runs if run.path not in shared]
        purge_late_copies(draft, unpushed, [draft.run._replace(records=list(draft.run.records))])
        change.commit(draft)
        change.warnings += [f"on the remote, {warning}" for warning in captured.warnings]
        theirs.update(captured.put_back)
        return True

    def _reconcile(self, ours: list[Run], progress: Progress) -> None:
        change, theirs = self._change, self._their_runs()
        if not theirs:
            return
        from ...memory.matching.tiers import Tiers
        from ..correct.purge import purge_late_copies, record_implied_purges
        from ..plan.loss_guard import active_entry_files, defer_mass_retirements
        from ..plan.promote import Promoter, touched_by
        from ..plan.reconcile import reconcile

        erasure = change.draft("sync")
        for purging, adding in ((ours, theirs), (theirs, ours)):
            purge_late_copies(erasure, purging, adding)
        record_implied_purges(erasure)
        change.commit(erasure)
        draft, before = change.draft("sync"), active_entry_files(change.state)
        with closing(Tiers(change.home, progress, download=False)) as tiers:
            reconcile(draft, tiers, ours, theirs)
            Promoter(draft, tiers, change.settings, change.private).promote(
                touched_by([*ours, *theirs, draft.run])
            )
        defer_mass_retirements(change, draft, before, merges=False)
        change.commit(draft)
        change.warnings += draft.notes

    def _bases(self) -> dict[str, str]:
        """The merge base of each file. A file that the last sync could not write keeps its older base."""
        behind: dict[str, str] = {}
        with suppress(ValueError, TypeError):
            behind = dict(json.loads(read_file(self._behind_file) or b"{}"))
        return {file: blob for file, blob in (self._base.blobs | behind).items() if blob}

    def _merged(self, base_blobs: dict[str, str], theirs: dict[str, bytes]) -> dict[str, bytes | None]:
        state, ours = self._change.state, self._change.copy.files
        versions: list[dict[str, bytes | None]] = [
            {file: data for file, data in files.items() if self._is_shared(file)}
            for files in (self._curated(base_blobs, missing_ok=True), ours, theirs)
        ]
        for file in sorted({*versions[1], *versions[2]}):
            follow_rename(state, file, *versions)
        places = EntryLocator(state)
        merged: dict[str, bytes | None] = {}
        for file in {*versions[1], *versions[2]}:
            base, own, other = (files.get(file) for files in versions)
            if own is not None and other is not None:
                merged[file] = merge_layout(places, file, base, own, other)
            else:
                # One machine lacks this file. Delete it only if it is unchanged and has no entries.
                left = other if own is None else own
                is_deleted = left == base and self._head.commit and not places.standing(file)
                merged[file] = None if is_deleted else left
        return merged


def restore_damaged(home: Home, repository: SyncRepository, head: SyncedTree) -> int:
    """Replace each unreadable ledger file by the remote's copy. Returns how many were replaced."""
    restored = 0
    for path, data in _differing(home, repository, head).items():
        own = read_file(home.root / path)
        if own is not None and _decoded(path, own, has_intact_copy=True) is None:
            _decoded(path, data, has_intact_copy=False)
            write_file(home.root / path, data)
            restored += 1
    return restored


def _purges(run: Run) -> Run:
    return run._replace(records=[record for record in run.records if isinstance(record, Purge)])


def _unite_ledgers(change: Change, repository: SyncRepository, head: SyncedTree) -> int:
    """Add the remote's runs to the ledger, and return how many files were written.

    Every file is validated before any is written. A damaged or truncated copy never replaces an intact one.
    """
    runs, purged = {run.path: run for run in change.runs}, purged_entries(change.state)
    incoming: dict[str, bytes] = {}
    for path, data in _differing(change.home, repository, head).items():
        theirs = _decoded(path, data, has_intact_copy=path in runs)
        if theirs is None or (path in runs and len(theirs.records) < len(runs[path].records)):
            continue
        # Do not blank a new run yet: the patch step needs its text to find the purged entry's lines.
        blank = without_purged_text(theirs, purged) if path in runs else theirs
        if blank == theirs or blank != runs.get(path):
            runs[path], incoming[path] = blank, data if blank == theirs else encode_run(blank)
    # Write in ledger order, so that a crash cannot leave a change to an entry without the entry itself.
    for run in in_order(runs[path] for path in incoming):
        write_file(change.home.root / run.path, incoming[run.path])
    if incoming:
        change.refold(list(runs.values()))
    return len(incoming)


def _unpushed(change: Change, head: SyncedTree) -> list[Run]:
    """The shared runs that the remote lacks. First rewrites them to drop private projects' records."""

    def lacking() -> list[Run]:
        return [run for run in change.runs if layout.is_ledger(run.path) and run.path not in head.blobs]

    def remove_private(run: Run) -> bool:
        cleared = without_private_reasons(change.state, run, change.private)
        if cleared != run:
            write_run(change.home, cleared)
        return withdraw_private_records(change.home, change.state, cleared, change.private) or cleared != run

    if change.private and sum(map(remove_private, lacking())):
        change.refold(read_ledger(change.home))
    return lacking()


def _differing(home: Home, repository: SyncRepository, head: SyncedTree) -> dict[str, bytes]:
    """The remote's ledger files that are missing here or have other bytes."""
    wanted = {
        path: blob
        for path, blob in head.blobs.items()
        if layout.is_ledger(path)
        and ((own := read_file(home.root / path)) is None or blob != repository.blob_id(own))
    }
    blobs = repository.read(wanted.values())
    return {path: blobs[blob] for path, blob in wanted.items()}


def _decoded(path: str, data: bytes, *, has_intact_copy: bool) -> Run | None:
    """Decode a ledger file. If it is damaged, return None if an intact copy exists, and raise otherwise."""
    try:
        return decode_run(path, data)
    except DamagedLedgerError as error:
        if has_intact_copy:
            return None
        hint = "sync on a machine with an intact copy, or delete it from the remote; nothing was received"
        raise DreamfoldError(f"on the remote, {error.message}", hint) from None
    except DreamfoldError as error:
        raise type(error)(f"on the remote, {error.message}", error.hint) from None
