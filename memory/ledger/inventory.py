"""Tells when a ledger file has gone missing. Without it, the fold would silently leave its changes out."""

from collections.abc import Sequence

from .. import layout, local_files
from ..errors import DreamfoldError
from ..files import decode, read_file, write_file
from ..home import Home
from ..wording import count
from .records import Run


def note_runs(home: Home, runs: Sequence[Run]) -> None:
    """Remember the ledger files that this home has had. A missing one stays noted until it is back."""
    _note(home, {*(run.path for run in runs), *missing_files(home, runs)})


def missing_files(home: Home, runs: Sequence[Run]) -> list[str]:
    """The ledger files that this home once had, and whose runs it now has nowhere."""
    present, noted = {run.path for run in runs}, _noted(home)
    # A file moves, and keeps the start of its name, when a project is shared or its folder is renamed.
    new = [_stem(path) for path in present - noted]
    return sorted(path for path in noted - present if not any(one.startswith(_stem(path)) for one in new))


def missing_runs(home: Home, runs: Sequence[Run]) -> DreamfoldError | None:
    """The fault to report, if a ledger file is missing."""
    paths = missing_files(home, runs)
    if not paths:
        return None
    named = ", ".join(paths[:3]) + (", ..." if len(paths) > 3 else "")
    remedy = "restore from a backup"
    if home.settings.remote and all(map(layout.is_ledger, paths)):
        remedy = f"`dreamfold sync` restores what was ever synced; else {remedy}"
    return DreamfoldError(
        f"the ledger lacks {count(len(paths), 'file')} that it had ({named}), so entries may be missing",
        f"{remedy}, or delete {home.local / local_files.LEDGER_FILES} to go on without",
    )


def forget_file(home: Home, path: str) -> None:
    """The file is about to be removed on purpose, its records having gone to others."""
    _note(home, _noted(home) - {path})


def _noted(home: Home) -> set[str]:
    return set(decode(read_file(home.local / local_files.LEDGER_FILES) or b"").splitlines())


def _note(home: Home, paths: set[str]) -> None:
    if paths != _noted(home):
        write_file(home.local / local_files.LEDGER_FILES, "\n".join(sorted(paths)).encode(), durable=False)


def _stem(path: str) -> str:
    return path.rpartition("/")[2].removesuffix(".jsonl")
