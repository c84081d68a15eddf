"""Reads and writes the ledger's files, and detects missing ones.

Each file is written once, atomically, so two ledgers merge by union. A local list of the files reveals when
one is lost; otherwise the fold would silently leave out its changes.
"""

import os
from collections.abc import Iterable, Sequence

from .. import layout, local_layout
from ..errors import DreamfoldError
from ..files import decode, read_existing, read_file, write_file
from ..home import Home
from ..limits import RUN_BYTES
from ..remedies import SYNC, Hint
from ..wording import count
from .encoding import DamagedLedgerError, NewerFormatError, decode_run, encode_run
from .records import FORMAT, Run
from .stamp import ledger_paths

__all__ = [
    "FORMAT",
    "DamagedLedgerError",
    "NewerFormatError",
    "decode_run",
    "encode_run",
    "in_order",
    "next_run_id",
    "read_ledger",
    "read_run",
    "run_path",
    "write_run",
]


def read_ledger(home: Home) -> list[Run]:
    """Every run, in the order of the fold."""
    return in_order(read_run(home, path) for path in ledger_paths(home))


def read_run(home: Home, path: str) -> Run:
    return decode_run(path, read_existing(home.root / path, RUN_BYTES))


def in_order(runs: Iterable[Run]) -> list[Run]:
    return sorted(runs, key=lambda run: run.order)


def next_run_id(runs: list[Run]) -> str:
    return f"{max((run.order[0] for run in runs), default=0) + 1}-{os.urandom(4).hex()}"


def run_path(run: Run, private_project: str | None = None) -> str:
    """The path of a run. A private project's records are stored outside the synced ledger."""
    number, _, suffix = run.id.partition("-")
    if private_project is None:
        return f"ledger/{run.at[:7]}/{number:0>6}-{suffix}.jsonl"
    return f"projects/{private_project}/ledger/{number:0>6}-{suffix}.jsonl"


def write_run(home: Home, run: Run) -> None:
    write_file(home.root / run.path, encode_run(run))


def note_runs(home: Home, runs: Sequence[Run]) -> None:
    """Save the list of ledger files that this machine expects. Missing ones stay on it, to be reported."""
    _note(home, {*(run.path for run in runs), *missing_files(home, runs)})


def missing_files(home: Home, runs: Sequence[Run]) -> list[str]:
    """The ledger files that `note_runs` listed earlier and that are no longer anywhere in the home."""
    present, noted = {run.path for run in runs}, _noted(home)
    # Sharing or renaming a project moves its files, so look for them by the start of their names.
    new = [_stem(path) for path in present - noted]
    return sorted(path for path in noted - present if not any(one.startswith(_stem(path)) for one in new))


def missing_runs(home: Home, runs: Sequence[Run]) -> DreamfoldError | None:
    """The error to report if a ledger file is missing."""
    paths = missing_files(home, runs)
    if not paths:
        return None
    named = ", ".join(paths[:3]) + (", ..." if len(paths) > 3 else "")
    remedy = "restore from a backup"
    if home.settings.remote and all(map(layout.is_ledger, paths)):
        remedy = Hint(SYNC, f" restores any that were synced; otherwise {remedy}")
    return DreamfoldError(
        f"the ledger lacks {count(len(paths), 'file')} that it had ({named}), so entries may be missing",
        Hint(remedy, f", or delete {home.local / local_layout.LEDGER_FILES} to accept the loss"),
    )


def forget_file(home: Home, path: str) -> None:
    """Stop expecting the ledger file `path`, so that deleting it is not reported as a loss."""
    _note(home, _noted(home) - {path})


def _noted(home: Home) -> set[str]:
    return set(decode(read_file(home.local / local_layout.LEDGER_FILES) or b"").splitlines())


def _note(home: Home, paths: set[str]) -> None:
    if paths != _noted(home):
        write_file(home.local / local_layout.LEDGER_FILES, "\n".join(sorted(paths)).encode(), durable=False)


def _stem(path: str) -> str:
    return path.rpartition("/")[2].removesuffix(".jsonl")
