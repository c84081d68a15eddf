"""The former home of some of `sessions`, until its importers use that module."""

from .. import sessions
from ..sessions import session_hash
from . import Home

__all__ = ["briefed_with", "drop_marks", "has_recorded", "note_recorded", "session_hash"]


def note_recorded(home: Home, session: str) -> None:
    sessions.note_recorded(home.root, session)


def has_recorded(home: Home, session: str) -> bool:
    return sessions.has_recorded(home.root, session)


def briefed_with(home: Home, session: str) -> set[str]:
    return sessions.briefed_with(home.root, session)


def drop_marks(home: Home, before: str) -> None:
    sessions.delete_old_files(home.root, before)
