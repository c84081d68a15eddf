"""This machine's history of the curated files: line digests to detect stale saves, and snapshots for undo."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from .. import clock, ids, local_layout
from ..clock import Time
from ..files import decode, file_digest, list_folder, read_file, write_file
from ..home import Home

_KEPT_REVISIONS = 50
_KEPT_DAYS = 14
"""Older revisions are dropped: no editor is assumed to keep a file open that long without reloading."""

_KEPT_RUNS = 20

Versions = Mapping[str, bytes | None]
"""Curated files and their bytes. None means that the file does not exist."""


class Revision(NamedTuple):
    """The digests of the lines that one change added to a file and removed from it."""

    at: Time
    added: frozenset[str]
    removed: frozenset[str]
    by_hand: bool


def line_digests(lines: Iterable[str]) -> frozenset[str]:
    return frozenset(ids.derive(line.strip()) for line in lines if line.strip())


def changed_lines(before: bytes, after: bytes) -> tuple[frozenset[str], frozenset[str]]:
    """The digests of the lines that were added, and of those that were removed."""
    old, new = (Counter(decode(data).split("\n")) for data in (before, after))
    return line_digests(new - old), line_digests(old - new)


def read_revisions(
    home: Home, file: str, saved: Time, before: bytes | None, after: bytes | None
) -> tuple[Revision, ...]:
    """The revisions that were recent when the file changed from `before` to `after`, oldest first."""
    since = clock.shift(saved, days=-_KEPT_DAYS)
    try:
        found = tuple(
            Revision(at, frozenset(added.split()), frozenset(removed.split()), by_hand)
            for at, added, removed, by_hand in json.loads(read_file(_revisions_path(home, file)) or b"[]")
            if at >= since
        )
    except (ValueError, TypeError, AttributeError, OSError):
        return ()
    # A run that died before it saved the last-seen copy has noted this same edit. That is not a second save.
    is_noted = found and found[-1][1:] == (*changed_lines(before or b"", after or b""), True)
    return found[:-1] if is_noted else found


def note_revision(home: Home, file: str, before: bytes | None, after: bytes | None, *, by_hand: bool) -> None:
    if before is None or after is None:
        _revisions_path(home, file).unlink(missing_ok=True)
        return
    latest = Revision(clock.now(), *changed_lines(before, after), by_hand)
    rows = [
        (one.at, " ".join(sorted(one.added)), " ".join(sorted(one.removed)), one.by_hand)
        for one in (*read_revisions(home, file, latest.at, before, after), latest)[-_KEPT_REVISIONS:]
    ]
    write_file(_revisions_path(home, file), json.dumps(rows).encode(), durable=False)


def save_snapshot(home: Home, run_id: str, before: Versions, after: Versions) -> None:
    """Save the earlier bytes of the files that a run changed, so that an undo can restore them exactly."""
    snapshot = {
        file: (None if (old := before.get(file)) is None else old.decode("latin-1"), file_digest(new or b""))
        for file, new in after.items()
    }
    write_file(_snapshot_path(home, run_id), json.dumps(snapshot).encode(), durable=False)
    for name in list_folder(home.local / local_layout.UNDO)[:-_KEPT_RUNS]:
        (home.local / local_layout.UNDO / name).unlink()


def before_run(home: Home, run_id: str, now: Versions) -> dict[str, bytes | None]:
    """Each file's bytes before the run. Omits files whose bytes in `now` have changed since the run."""
    try:
        snapshot = json.loads(read_file(_snapshot_path(home, run_id)) or b"{}")
    except ValueError:
        return {}
    return {
        file: None if old is None else old.encode("latin-1")
        for file, (old, digest) in snapshot.items()
        if digest == file_digest(now.get(file) or b"")
    }


def _revisions_path(home: Home, file: str) -> Path:
    return home.local / local_layout.REVISIONS / f"{ids.derive(file.lower(), length=16)}.json"


def _snapshot_path(home: Home, run_id: str) -> Path:
    return home.local / local_layout.UNDO / f"{run_id:0>21}.json"
