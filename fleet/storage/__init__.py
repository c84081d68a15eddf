"""Chooses a fleet's store: files or a Redis server. Hooks import this, so both are imported lazily."""

import os
from typing import TYPE_CHECKING

from ...memory.files import list_folder
from ...memory.home import Home
from ...memory.projects.names import read_names

if TYPE_CHECKING:
    from .store import Store

WAITING = "+"
"""Prefixed to a queue's name, names the queue of its waiting tasks.

It sorts first, so that a reader who adds up the queues in order does not miss a task that becomes ready.
"""


def fleet_url(home: Home) -> str:
    return os.environ.get("DREAMFOLD_FLEET_URL") or home.settings.fleet_url


def has_other_machines(home: Home) -> bool:
    """Whether there are machines that the fleet cannot reach: memory syncs, but the fleet has no server."""
    return bool(home.settings.remote) and not fleet_url(home)


def open_store(home: Home, project: str) -> "Store":
    if url := fleet_url(home):
        from .redis_store import RedisStore

        return RedisStore(home, url, project)
    from .file_store import FileStore

    return FileStore(home, project)


def fleet_name(home: Home, project: str) -> str:
    """The name under which a project's fleet is stored. It stays the same when the project is renamed."""
    names = read_names(home)
    current = names.current(project)
    if not (former := names.former(current)):
        return current
    existing = fleet_projects(home)
    return next((name for name in (project, current, *former) if name in existing), current)


def fleet_projects(home: Home) -> list[str]:
    """The projects in which agents have mailboxes or have changed something."""
    if url := fleet_url(home):
        from .redis_store import projects_at

        return projects_at(url)
    return [
        project
        for project in home.projects()
        if {"agents", "fleet"} & set(list_folder(home.path(f"projects/{project}")))
    ]
