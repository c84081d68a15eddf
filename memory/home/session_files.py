"""Local marks of what a session recorded and what it was told."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from .. import clock, ids, local_layout
from ..clock import Time
from ..files import list_folder, read_file
from . import Home


def session_hash(session: str) -> str:
    """What the ledger holds in place of a session's id."""
    return ids.derive("session", session)


def note_recorded(home: Home, session: str) -> None:
    """The mark grows with each recording, which tells the hooks that there has been another."""
    _append(_mark(home, session, "recorded"), "\n")


def has_recorded(home: Home, session: str) -> bool:
    return _mark(home, session, "recorded").exists()


def note_briefed(home: Home, session: str, entry_ids: Iterable[str]) -> None:
    _append(_mark(home, session, "briefed"), "".join(f"{entry_id}\n" for entry_id in entry_ids))


def briefed_with(home: Home, session: str) -> set[str]:
    return set((read_file(_mark(home, session, "briefed")) or b"").decode(errors="replace").split())


def drop_marks(home: Home, before: Time) -> None:
    for name in list_folder(home.local / local_layout.SESSIONS):
        path = home.local / local_layout.SESSIONS / name
        with suppress(OSError):
            if clock.from_epoch(path.stat().st_mtime) < before:
                path.unlink()


def _mark(home: Home, session: str, suffix: str) -> Path:
    return home.local / local_layout.SESSIONS / f"{session_hash(session)}.{suffix}"


def _append(path: Path, text: str) -> None:
    # Reading works on a read-only home, so a mark that cannot be made is no failure.
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with open(path, "a") as file:
            file.write(text)
