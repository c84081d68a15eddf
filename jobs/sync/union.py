"""The union of this home's ledger and the remote's. A copy that is damaged or cut short never wins."""

from ...memory import layout
from ...memory.errors import DreamfoldError
from ...memory.files import read_file, write_file
from ...memory.home import Home
from ...memory.ledger.erase import blanked, purged_ids
from ...memory.ledger.privacy import withdraw
from ...memory.ledger.records import Run
from ...memory.ledger.run_files import (
    DamagedLedgerError,
    decode_run,
    encode_run,
    in_order,
    read_ledger,
    write_run,
)
from ..change import Change
from .private_reasons import without_private_reasons
from .repository import Repository, Tree


def unite_ledgers(change: Change, repository: Repository, head: Tree) -> int:
    """Take in the remote's runs and count them. Every file is checked before any is written."""
    runs, purged = {run.path: run for run in change.runs}, purged_ids(change.state)
    incoming: dict[str, bytes] = {}
    for path, data in _differing(change.home, repository, head).items():
        theirs = _decoded(path, data, is_whole_here=path in runs)
        if theirs is None or (path in runs and len(theirs.records) < len(runs[path].records)):
            continue
        # A new run keeps its words until the patch has used them to find its lines.
        blank = blanked(theirs, purged) if path in runs else theirs
        if blank == theirs or blank != runs.get(path):
            runs[path], incoming[path] = blank, data if blank == theirs else encode_run(blank)
    # In order, so that a run that is killed here leaves no change to an entry without the entry.
    for run in in_order(runs[path] for path in incoming):
        write_file(change.home.root / run.path, incoming[run.path])
    if incoming:
        change.refold(list(runs.values()))
    return len(incoming)


def restore_damaged(home: Home, repository: Repository, head: Tree) -> int:
    """Replace each ledger file that cannot be read here by the remote's copy, and count them."""
    restored = 0
    for path, data in _differing(home, repository, head).items():
        own = read_file(home.root / path)
        if own is not None and _decoded(path, own, is_whole_here=True) is None:
            _decoded(path, data, is_whole_here=False)
            write_file(home.root / path, data)
            restored += 1
    return restored


def unpushed(change: Change, head: Tree) -> list[Run]:
    """The shared runs that the remote lacks, less what concerns a project that became private since."""

    def lacking() -> list[Run]:
        return [run for run in change.runs if layout.is_ledger(run.path) and run.path not in head.blobs]

    def make_fit(run: Run) -> bool:
        cleared = without_private_reasons(change.state, run, change.private)
        if cleared != run:
            write_run(change.home, cleared)
        return withdraw(change.home, change.state, cleared, change.private) or cleared != run

    if change.private and sum(map(make_fit, lacking())):
        change.refold(read_ledger(change.home))
    return lacking()


def _differing(home: Home, repository: Repository, head: Tree) -> dict[str, bytes]:
    wanted = {
        path: blob
        for path, blob in head.blobs.items()
        if layout.is_ledger(path)
        and ((own := read_file(home.root / path)) is None or blob != repository.blob_id(own))
    }
    blobs = repository.read(wanted.values())
    return {path: blobs[blob] for path, blob in wanted.items()}


def _decoded(path: str, data: bytes, *, is_whole_here: bool) -> Run | None:
    try:
        return decode_run(path, data)
    except DamagedLedgerError as error:
        if is_whole_here:
            return None
        hint = "sync on a machine that has it whole, or delete it from the remote; nothing was taken in"
        raise DreamfoldError(f"on the remote, {error.message}", hint) from None
    except DreamfoldError as error:
        raise type(error)(f"on the remote, {error.message}", error.hint) from None
