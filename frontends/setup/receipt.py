"""The record of what `setup` installed on this machine, so that `--remove` removes exactly that.

It never copies the user's settings, which may contain secrets. If it is lost, our entries are recognised
by their content.
"""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from ...memory.files import read_existing, write_file
from ..permissions import receipt_path
from .settings import Setting


@dataclass
class FileRecord:
    """Our changes to one file."""

    runtimes: list[str] = field(default_factory=list)
    """The runtimes that need these changes."""
    digest: str = ""
    """The SHA-256 of what we wrote, if the whole file is ours."""
    added: list[Setting] = field(default_factory=list)
    spared: list[tuple[str, ...]] = field(default_factory=list)
    """The keys of empty lists and objects that the user already had, which must not be removed."""
    created: bool = False
    blank: str | None = None
    """The file's original text, if that was only white space."""


@dataclass
class SetupReceipt:
    files: dict[Path, FileRecord] = field(default_factory=dict)
    folders: list[Path] = field(default_factory=list)
    """The folders that we created."""
    fleet_tools: bool = False
    """Whether the user asked for the fleet's MCP tools too."""


def read_receipt() -> SetupReceipt:
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        stored = json.loads(read_existing(receipt_path()))
        files = {Path(path): FileRecord(**record) for path, record in stored["files"].items()}
        for record in files.values():
            record.added = [Setting(role, tuple(keys), value) for role, keys, value in record.added]
            record.spared = [tuple(keys) for keys in record.spared]
        return SetupReceipt(
            files, [Path(folder) for folder in stored["folders"]], stored.get("fleet_tools") is True
        )
    return SetupReceipt()


def write_receipt(receipt: SetupReceipt) -> None:
    files = {str(path): asdict(record) for path, record in receipt.files.items()}
    folders = [str(folder) for folder in receipt.folders]
    stored = {"files": files, "folders": folders, "fleet_tools": receipt.fleet_tools}
    write_file(receipt_path(), json.dumps(stored, indent=1).encode() + b"\n")
