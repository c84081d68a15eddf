"""Which project a folder belongs to.

A repository is known by opaque keys, made from its remote and its first commit, so that every clone is
one project and two repositories of one name are two. Recording claims the keys in local files; the dream
copies them to the ledger, whose links then hold on every machine. Detecting works on a read-only home.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from .. import ids, layout
from ..files import decode, list_folder, printable, read_file, write_file
from ..home import Home
from .checkout import Checkout, checkout_at, find_checkout
from .names import Names, read_names

_KEY_LENGTH = 16
_THIS_MACHINE = "here-"
"""Starts a key that names a folder, and so means nothing on another machine."""


def detect_project(home: Home, cwd: Path, *, claim: bool = False) -> str | None:
    """The project of a working directory; None in places such as `/` or the user's home folder.

    With `claim`, the repository keeps that project from now on, and no other repository takes its name.
    """
    folder, root = Path(os.path.realpath(cwd)), Path(os.path.realpath(home.root))
    names = read_names(home)
    if folder.is_relative_to(root):
        parts = folder.relative_to(root).parts
        return names.current(_usable(parts[1])) if len(parts) > 1 and parts[0] == "projects" else None
    checkout = find_checkout(folder)
    workspaces = _workspaces(home)
    project = _declared(workspaces, folder, checkout)
    if checkout is None:
        project = project or (None if _is_nowhere(folder) else _usable(folder.name))
        return names.current(project) if project else None
    project = project or _linked(home, names, checkout) or _first_meeting(home, names, checkout, workspaces)
    project = names.current(project)
    if claim:
        _claim(home, checkout, project)
    return project


def claimed_keys(home: Home) -> dict[str, str]:
    """The repository keys that this machine has claimed, each with its project as it was named then."""
    return {key: project for key, project in _claims(home).items() if not key.startswith(_THIS_MACHINE)}


def likely_project(home: Home, name: str) -> str | None:
    """The existing project that an unknown name is probably a slip for."""
    name, projects = layout.fold_name(name), home.projects()
    if not projects or name in projects:
        return None
    from rapidfuzz.distance import OSA

    # `api-v1` and `api-v2` are siblings, not slips.
    unlike_in_letters = [known for known in projects if re.sub(r"\d", "0", known) != re.sub(r"\d", "0", name)]
    distance, nearest = min(
        ((OSA.distance(name, known), known) for known in unlike_in_letters), default=(9, "")
    )
    allowed = 2 if len(nearest) >= 8 else 1 if len(nearest) >= 3 else 0
    return nearest if distance <= allowed else None


def _usable(name: str) -> str:
    """Any folder's name, made fit to be a project's."""
    cleaned = re.sub(r"[/\\\x00-\x1f]", "-", layout.fold_name(printable(name))).lstrip(". ")
    return layout.project_name(cleaned.encode()[:180].decode(errors="ignore") or "project")


def _is_nowhere(folder: Path) -> bool:
    temporary = {Path(os.path.realpath(place)) for place in ("/tmp", os.environ.get("TMPDIR") or "/tmp")}
    return folder in temporary or Path.home().resolve().is_relative_to(folder)


def _workspaces(home: Home) -> dict[Path, str]:
    """The folders that OACP `workspace.json` files name, each with its project."""
    import json

    found = {}
    for project, folders in home.project_folders().items():
        for folder in folders:
            with suppress(OSError, ValueError, KeyError, TypeError):
                path = os.path.expanduser(json.loads((folder / "workspace.json").read_bytes())["repo_path"])
                if os.path.isabs(path):
                    found[Path(os.path.realpath(path))] = project
    return found


def _declared(workspaces: dict[Path, str], folder: Path, checkout: Checkout | None) -> str | None:
    for place in (folder, *folder.parents):
        if place in workspaces:
            return workspaces[place]
        if checkout and place == checkout.top:
            return workspaces.get(checkout.git.parent) if checkout.git.name == ".git" else None
    return None


def _key(*parts: str) -> str:
    return ids.derive(*parts, length=_KEY_LENGTH)


def _keys(home: Home, checkout: Checkout, *, asking: bool) -> Iterator[str]:
    """The keys that a repository claims, or with `asking` those it is looked up by; surest first.

    A first commit alone joins two repositories only if one has no remote: projects that were started
    from one template share theirs.
    """
    remotes = checkout.remotes()
    for remote in remotes:
        yield _key("remote", *remote)
    if first := _first_commit(home, checkout):
        if remotes:
            # The host is left out, because ssh aliases and mirrors spell it in many ways.
            yield _key("path", remotes[0].path, first)
            yield _key("unpublished" if asking else "published", first)
        else:
            yield _key("unpublished", first)
            if asking:
                yield _key("published", first)
    yield _THIS_MACHINE + checkout.place


def _first_commit(home: Home, checkout: Checkout) -> str | None:
    """Asks git once for each clone."""
    note = home.local / "checkouts" / checkout.place
    if (noted := read_file(note)) is not None:
        return decode(noted)
    first = checkout.first_commit()
    if first is not None and home.local.is_dir():
        with suppress(OSError):
            write_file(note, first.encode(), durable=False)
    return first


def _linked(home: Home, names: Names, checkout: Checkout) -> str | None:
    for key in _keys(home, checkout, asking=True):
        if project := names.links.get(key) or _claimed(home, key):
            return project
    return None


def _first_meeting(home: Home, names: Names, checkout: Checkout, workspaces: dict[Path, str]) -> str:
    """The project of a repository that has no link: by its name, unless another repository has that."""
    taken = {names.current(project) for project in (_claims(home) | dict(names.links)).values()}
    keys = list(_keys(home, checkout, asking=True))
    for folder, project in workspaces.items():
        if other := checkout_at(folder):
            if not set(keys).isdisjoint(_keys(home, other, asking=False)):
                return project
            taken.add(names.current(project))

    origin = next((remote for remote in checkout.remotes() if remote.host), None)
    # The remote's name goes first: it is the same on a machine that named the folder otherwise.
    plain = [_usable(name) for name in (origin and origin.name, checkout.folder_name) if name] or ["project"]
    existing = home.projects()
    choices = [name for name in plain if names.current(name) in existing] + plain
    if origin and origin.owner:
        choices.append(_usable(f"{origin.owner}-{origin.name}"))
    free = (name for name in choices if names.current(name) not in taken)
    return next(free, f"{plain[0]}-{keys[0][-4:]}")


def _claimed(home: Home, key: str) -> str | None:
    name = decode(read_file(home.local / "claims" / key) or b"").strip()
    return _usable(name) if name else None


def _claims(home: Home) -> dict[str, str]:
    claims = {key: _claimed(home, key) for key in list_folder(home.local / "claims")}
    return {key: project for key, project in claims.items() if project}


def _claim(home: Home, checkout: Checkout, project: str) -> None:
    for key in _keys(home, checkout, asking=False):
        # The first claim of a key stands. A home that cannot be written fails later, with a better message.
        with suppress(OSError):
            if not (path := home.local / "claims" / key).exists():
                write_file(path, project.encode(), replace=False, durable=False)
