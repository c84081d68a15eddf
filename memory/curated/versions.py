"""How each curated file changed lately on this machine. It holds digests of lines, and no words."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from .. import clock, ids, local_files
from ..clock import Time
from ..files import decode, read_file, write_file
from ..home import Home

_KEPT_REVISIONS = 50
_KEPT_DAYS = 14
"""How long an editor is taken to keep a file open without reading it again."""


class Revision(NamedTuple):
    """The step from one version of a file to the next."""

    at: Time
    added: frozenset[str]
    removed: frozenset[str]
    by_hand: bool


def line_digests(lines: Iterable[str]) -> frozenset[str]:
    return frozenset(ids.derive(line.strip()) for line in lines if line.strip())


def read_revisions(home: Home, file: str) -> tuple[Revision, ...]:
    """The file's recent revisions, oldest first."""
    since = clock.shift(clock.now(), days=-_KEPT_DAYS)
    try:
        return tuple(
            Revision(at, frozenset(added.split()), frozenset(removed.split()), by_hand)
            for at, added, removed, by_hand in json.loads(read_file(_path(home, file)) or b"[]")
            if at >= since
        )
    except (ValueError, TypeError, AttributeError, OSError):
        return ()


def note_revision(home: Home, file: str, before: bytes | None, after: bytes | None, *, by_hand: bool) -> None:
    if before is None or after is None:
        _path(home, file).unlink(missing_ok=True)
        return
    old, new = (set(decode(data).split("\n")) for data in (before, after))
    latest = Revision(clock.now(), line_digests(new - old), line_digests(old - new), by_hand)
    rows = [
        (one.at, " ".join(sorted(one.added)), " ".join(sorted(one.removed)), one.by_hand)
        for one in (*read_revisions(home, file), latest)[-_KEPT_REVISIONS:]
    ]
    write_file(_path(home, file), json.dumps(rows).encode(), durable=False)


def _path(home: Home, file: str) -> Path:
    return home.local / local_files.REVISIONS / f"{ids.derive(file.lower(), length=16)}.json"
