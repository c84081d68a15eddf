"""What each recent worksheet showed, so that its answer can touch nothing else. It holds no text."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ...memory import ids, local_files
from ...memory.errors import InputError
from ...memory.files import list_folder, read_file, write_file
from ...memory.home import Home
from ...memory.layout import Layer
from ...memory.ledger.stamp import ledger_paths, stamp_of
from ...memory.wording import shorten

_KEPT = 200
_ID = re.compile(rf"[0-9a-z]{{{ids.EVENT_LENGTH}}}")


class Manifest(NamedTuple):
    project: Layer
    versions: dict[str, str]
    """Each entry that was shown, and its version then."""
    new: list[str]
    shortened: list[str]
    """The entries whose text or reason was too long to show whole."""
    questions: list[str]
    sentences: list[str]
    pairs_only: bool
    """It showed nothing but the statements of its questions."""
    tokens: int


def save_manifest(home: Home, manifest: Manifest) -> str:
    """Returns the worksheet's id."""
    data = json.dumps(manifest._asdict())
    sheet_id = ids.derive(data, stamp_of(ledger_paths(home)), length=ids.EVENT_LENGTH)
    folder = _path(home, sheet_id).parent
    write_file(_path(home, sheet_id), data.encode(), durable=False)
    # Another process may be pruning too.
    with suppress(FileNotFoundError):
        for path in sorted((folder / name for name in list_folder(folder)), key=_modified)[:-_KEPT]:
            path.unlink()
    return sheet_id


def read_manifest(home: Home, sheet_id: str) -> Manifest:
    if _ID.fullmatch(sheet_id):
        with suppress(ValueError, TypeError):
            return Manifest(**json.loads(read_file(_path(home, sheet_id)) or b""))
    raise InputError(
        f'this machine has given out no worksheet "{shorten(sheet_id, 40)}" lately, so nothing was changed',
        "`dreamfold worksheet` gives the next one",
    )


def _path(home: Home, sheet_id: str) -> Path:
    return home.local / local_files.WORKSHEETS / f"{sheet_id}.json"


def _modified(path: Path) -> int:
    return path.stat().st_mtime_ns
