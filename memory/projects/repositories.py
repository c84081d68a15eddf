"""The project of a git repository.

A repository is known by keys made from its remote and its first commit, so that every clone is one project
and two repositories of one name are two.
"""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from .. import local_files
from ..files import decode, read_file, write_file
from ..home import Home
from .checkout import Checkout, checkout_at
from .claims import PLAIN_FOLDER, THIS_MACHINE, all_claims, claim_key, key_of, project_of_key
from .folders import Folders
from .names import Names, new_name


def linked_project(home: Home, names: Names, checkout: Checkout) -> str | None:
    for key in _keys(home, checkout, asking=True):
        if project := project_of_key(home, names, key):
            return project
    return None


def name_repository(
    home: Home, names: Names, checkout: Checkout, workspaces: dict[Path, str], folders: Folders
) -> str:
    """The project of a repository that has no link: its name, unless another folder has that."""
    if (note := folders.at(checkout.top)) and not note.is_checkout:
        # The folder had a project before `git init`.
        return note.project
    links = all_claims(home) | names.links
    taken = {names.current(project) for key, project in links.items() if not key.startswith(PLAIN_FOLDER)}
    keys = list(_keys(home, checkout, asking=True))
    for folder, project in workspaces.items():
        if other := checkout_at(folder):
            if not set(keys).isdisjoint(_keys(home, other, asking=False)):
                return project
            taken.add(names.current(project))
    taken.update(
        names.current(note.project)
        for note in folders.all()
        if note.is_founder and not note.is_checkout and not Path(note.path).is_relative_to(checkout.top)
    )

    origin = next((remote for remote in checkout.remotes() if remote.host), None)
    # The remote's name goes first: it is the same on a machine that named the folder otherwise.
    plain = [new_name(home, name) for name in (origin and origin.name, checkout.folder_name) if name]
    plain = plain or ["project"]
    existing = home.projects()
    choices = [name for name in plain if names.current(name) in existing] + plain
    if origin and origin.owner:
        choices.append(new_name(home, f"{origin.owner}-{origin.name}"))
    free = (name for name in choices if names.current(name) not in taken)
    return next(free, f"{plain[0]}-{keys[0][-4:]}")


def claim_repository(home: Home, checkout: Checkout, project: str) -> None:
    for key in _keys(home, checkout, asking=False):
        claim_key(home, key, project)


def _keys(home: Home, checkout: Checkout, *, asking: bool) -> Iterator[str]:
    """The keys that a repository claims, or with `asking` those it is looked up by; surest first.

    A first commit alone joins two repositories only if one has no remote: projects that were started
    from one template share theirs.
    """
    remotes = checkout.remotes()
    for remote in remotes:
        yield key_of("remote", *remote)
    if first := _first_commit(home, checkout):
        if remotes:
            # The host is left out, because ssh aliases and mirrors spell it in many ways.
            yield key_of("path", remotes[0].path, first)
            yield key_of("unpublished" if asking else "published", first)
        else:
            yield key_of("unpublished", first)
            if asking:
                yield key_of("published", first)
    yield THIS_MACHINE + checkout.place


def _first_commit(home: Home, checkout: Checkout) -> str | None:
    """Asks git once for each clone."""
    note = home.local / local_files.CHECKOUTS / checkout.place
    if (noted := read_file(note)) is not None:
        return decode(noted)
    first = checkout.first_commit()
    if first is not None and home.local.is_dir():
        with suppress(OSError):
            write_file(note, first.encode(), durable=False)
    return first
