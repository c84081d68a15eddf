"""What `setup` has put on this machine, so that `--remove` takes back that and nothing else.

It holds no copy of a user's settings, which may contain keys. Without it, our entries are still known by
their content.
"""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from ...memory.files import write_file
from .catalog import config_folder
from .settings import Setting


@dataclass
class Trace:
    """What we did to one file."""

    runtimes: list[str] = field(default_factory=list)
    """The runtimes that it was done for."""
    digest: str = ""
    """Of our bytes, in a file that is wholly ours."""
    added: list[Setting] = field(default_factory=list)
    spared: list[tuple[str, ...]] = field(default_factory=list)
    """The empty lists and objects that the user had there."""
    created: bool = False
    blank: str | None = None
    """The file's text before, if that was only white space."""


@dataclass
class Receipt:
    files: dict[Path, Trace] = field(default_factory=dict)
    folders: list[Path] = field(default_factory=list)
    """Those that we made."""


def receipt_path() -> Path:
    return config_folder() / "setup.json"


def read_receipt() -> Receipt:
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        stored = json.loads(receipt_path().read_bytes())
        files = {Path(path): Trace(**trace) for path, trace in stored["files"].items()}
        for trace in files.values():
            trace.added = [Setting(role, tuple(keys), value) for role, keys, value in trace.added]
            trace.spared = [tuple(keys) for keys in trace.spared]
        return Receipt(files, [Path(folder) for folder in stored["folders"]])
    return Receipt()


def write_receipt(receipt: Receipt) -> None:
    files = {str(path): asdict(trace) for path, trace in receipt.files.items()}
    stored = {"files": files, "folders": [str(folder) for folder in receipt.folders]}
    write_file(receipt_path(), json.dumps(stored, indent=1).encode() + b"\n")
