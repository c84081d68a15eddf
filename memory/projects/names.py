"""Validates project names, follows renames, and maps keys (hashes of a repository or folder) to projects.

Recording an event saves the key's project in a local file, a *claim*. The dream copies it to the ledger as a
*link*, which applies on every machine. Links and renames are cached, so that hooks need not fold the ledger.
"""

import json
import re
from contextlib import suppress
from typing import NamedTuple

from .. import ids, layout, local_layout
from ..errors import InputError
from ..files import decode, list_folder, printable, read_file, write_file
from ..home import Home
from ..layout import Layer

THIS_MACHINE = "here-"
"""The prefix of a key that is valid only on this machine."""
PLAIN_FOLDER = "dir-"
"""The prefix of the key of a folder outside git."""
_LONGEST_NAME_BYTES = 180
_LENGTH_FOR_ONE_TYPO, _LENGTH_FOR_TWO_TYPOS = 3, 8


class Names(NamedTuple):
    links: dict[str, str]
    """The project of each repository or folder key."""
    renames: dict[str, str]
    """The current name for each former name of a project."""

    def current(self, project: str) -> str:
        return self.renames.get(project, project)

    def layer(self, layer: Layer) -> Layer:
        return None if layer is None else self.current(layer)

    def former(self, layer: Layer) -> list[str]:
        return [old for old, new in self.renames.items() if new == layer]


def read_names(home: Home) -> Names:
    try:
        return Names(**json.loads(read_file(home.local / local_layout.NAMES) or b""))
    except (ValueError, TypeError, OSError):
        return Names({}, {})


def write_names(home: Home, names: Names) -> None:
    if names != read_names(home):
        write_file(home.local / local_layout.NAMES, json.dumps(names._asdict()).encode(), durable=False)


def usable_name(name: str) -> str:
    """Convert any folder name to a valid project name."""
    cleaned = re.sub(r"[/\\\x00-\x1f]", "-", layout.normalised_name(printable(name))).lstrip(". ")
    return layout.project_name(cleaned.encode()[:_LONGEST_NAME_BYTES].decode(errors="ignore") or "project")


def new_name(home: Home, folder_name: str) -> str:
    """The project name for a folder. A new name that contains a secret is replaced by a hash."""
    name = usable_name(folder_name)
    if _contains_secret(printable(folder_name)) and name not in home.projects():
        return f"project-{ids.derive(name)}"
    return name


def choose_project(home: Home, name: str, warnings: list[str]) -> str:
    """The current name of the project that a user typed. Adds a warning if it looks mistyped."""
    project = read_names(home).current(checked_name(home, name))
    if likely := likely_project(home, project):
        warnings.append(f'there is no project "{project}" yet; did you mean "{likely}"?')
    return project


def checked_name(home: Home, name: str) -> str:
    """The name as it is stored. Rejects a new name that contains a secret: names are synced unmasked."""
    if layout.normalised_name(name) not in home.projects() and _contains_secret(name):
        raise InputError(
            "that project name looks like a secret", "a project's name is synced as it is; choose another"
        )
    return layout.project_name(name)


def likely_project(home: Home, name: str) -> str | None:
    """The existing project that an unknown name is probably a typo of."""
    name, projects = layout.normalised_name(name), home.projects()
    if not projects or name in projects:
        return None
    from rapidfuzz.distance import OSA

    # Names that differ only in digits, such as `api-v1` and `api-v2`, are not typos.
    others = [known for known in projects if re.sub(r"\d", "0", known) != re.sub(r"\d", "0", name)]
    if not others:
        return None
    distance, nearest = min((OSA.distance(name, known), known) for known in others)
    allowed = 2 if len(nearest) >= _LENGTH_FOR_TWO_TYPOS else 1 if len(nearest) >= _LENGTH_FOR_ONE_TYPO else 0
    return nearest if distance <= allowed else None


def key_of(*parts: str) -> str:
    return ids.derive(*parts, length=16)


def project_of_key(home: Home, names: Names, key: str) -> str | None:
    """The project of a repository or folder `key`: from the ledger, else from this machine's local file."""
    return names.links.get(key) or _claimed(home, key)


def all_claims(home: Home) -> dict[str, str]:
    claims = {key: _claimed(home, key) for key in list_folder(home.local / local_layout.CLAIMS)}
    return {key: project for key, project in claims.items() if project}


def claim_key(home: Home, key: str, project: str) -> None:
    # The first claim wins. Ignore write errors: the caller's own write then fails with a better message.
    with suppress(OSError):
        if not (path := home.local / local_layout.CLAIMS / key).exists():
            write_file(path, project.encode(), replace=False, durable=False)


def _claimed(home: Home, key: str) -> str | None:
    name = decode(read_file(home.local / local_layout.CLAIMS / key) or b"").strip()
    return usable_name(name) if name else None


def is_secret_name(project: str) -> bool:
    """Whether a stored name contains a secret. Names are stored in lower case, which hides some formats."""
    return _contains_secret(project) or (not project.isalpha() and _contains_secret(project.upper()))


def _contains_secret(name: str) -> bool:
    # A few short words cannot be a secret. Returning early saves hooks from importing the rules.
    if re.fullmatch(r"(?:[^\W_]{1,12}(?:[ ._-]+|$)){1,3}", name) and len(name) < 24:
        return False
    from ..secrets import find_secret

    return find_secret(name) is not None
