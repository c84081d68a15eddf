"""The default branch of a project, in each of the checkouts that this machine knows."""

from collections.abc import Iterator

from ..home import Home
from ..layout import Layer
from ..projects.folders import known_checkouts
from .git import Repository, Unreadable
from .history import History


def histories_of(home: Home, project: Layer) -> Iterator[History]:
    """Checkouts that cannot be read are passed over."""
    for folder in known_checkouts(home).get(project, ()) if project else ():
        with Repository(folder) as repository:
            try:
                history = History(repository, repository.default_tip())
            except Unreadable:
                continue
            yield history
