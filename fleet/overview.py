"""The state of every project's fleet at a glance. Looking changes nothing."""

from typing import NamedTuple

from ..memory.home import Home
from . import agents, locks, mail, reviews, tasks
from .agents import Agent
from .locks import Lock
from .messages import Message
from .project import Fleet
from .reviews import Review
from .storage import fleet_projects
from .storage.store import DEAD
from .tasks import Task


class ProjectOverview(NamedTuple):
    project: str
    agents: list[Agent]
    waiting: dict[str, list[Message]]
    """By agent, most urgent first; only agents for which something waits."""
    reviews: list[Review]
    """The open ones."""
    tasks: dict[str, list[Task]]
    """By state, with every state as a key."""
    locks: list[Lock]
    dead_letters: int
    warnings: list[str]


def overview(home: Home) -> list[ProjectOverview]:
    """Raises `DreamfoldError` if the fleet's server cannot be reached."""
    return [project_overview(Fleet(home, project)) for project in fleet_projects(home)]


def project_overview(fleet: Fleet) -> ProjectOverview:
    everyone, all_tasks = agents.everyone(fleet), tasks.listed(fleet, ended=True)
    waiting = {agent.name: mail.waiting(fleet, agent.name) for agent in everyone}
    return ProjectOverview(
        project=fleet.project,
        agents=everyone,
        waiting={name: messages for name, messages in waiting.items() if messages},
        reviews=[review for review in reviews.reviews(fleet) if review.is_open],
        tasks={state: [task for task in all_tasks if task.state == state] for state in tasks.STATES},
        locks=locks.held(fleet),
        dead_letters=sum(len(fleet.store.letters(agent.name, DEAD)) for agent in everyone),
        warnings=fleet.warnings,
    )
