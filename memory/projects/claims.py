"""Opaque keys that stand for a repository or a folder, each with its project.

Recording claims a key in a local file. The dream copies it to the ledger, whose links hold on every machine.
"""

from contextlib import suppress

from .. import ids, local_files
from ..files import decode, list_folder, read_file, write_file
from ..home import Home
from .names import Names, usable_name

THIS_MACHINE = "here-"
"""Starts a key that means nothing on another machine."""
PLAIN_FOLDER = "dir-"
"""Starts the key of a folder outside git."""


def key_of(*parts: str) -> str:
    return ids.derive(*parts, length=16)


def project_of_key(home: Home, names: Names, key: str) -> str | None:
    """The ledger's link outranks this machine's claim."""
    return names.links.get(key) or _claimed(home, key)


def all_claims(home: Home) -> dict[str, str]:
    claims = {key: _claimed(home, key) for key in list_folder(home.local / local_files.CLAIMS)}
    return {key: project for key, project in claims.items() if project}


def claim_key(home: Home, key: str, project: str) -> None:
    # The first claim of a key stands. A home that cannot be written fails later, with a better message.
    with suppress(OSError):
        if not (path := home.local / local_files.CLAIMS / key).exists():
            write_file(path, project.encode(), replace=False, durable=False)


def _claimed(home: Home, key: str) -> str | None:
    name = decode(read_file(home.local / local_files.CLAIMS / key) or b"").strip()
    return usable_name(name) if name else None
