"""A summary of each project's fleet. Building it acknowledges and expires no messages."""

from typing import NamedTuple

from ..memory.errors import InputError
from ..memory.home import Home
from ..memory.runtimes import HUMAN
from . import agents, blockers, locks, mail, task_state
from .agents import Agent
from .blockers import Blocker
from .fleet import Fleet
from .locks import Lock
from .message_format import Message, read_message
from .names import SYSTEM
from .review_state import Review
from .reviews import Reviews, refresh
from .storage import fleet_projects
from .task_state import EndedTask, Task


class DeadLetter(NamedTuple):
    recipient: str
    path: str
    reason: str
    message: Message | None
    """None if the file is malformed."""


class ProjectOverview(NamedTuple):
    project: str
    agents: list[Agent]
    waiting: dict[str, list[Message]]
    """The waiting messages by agent, most urgent first. Agents with an empty inbox are omitted."""
    reviews: list[Review]
    """The open reviews."""
    escalated: list[Review]
    """The reviews that ran out of rounds and are not closed yet."""
    tasks: dict[str, list[Task]]
    """By state, with every state as a key."""
    task_counts: dict[str, int]
    blockers: list[Blocker]
    locks: list[Lock]
    dead: list[DeadLetter]
    warnings: list[str]

    @property
    def dead_letters(self) -> int:
        return len(self.dead)


class ForPerson(NamedTuple):
    """What waits for the person in one project."""

    project: str
    """The fleet's name, which stays the same when the project is renamed."""
    layer: str
    """The project's current name."""
    messages: list[Message]
    """Most urgent first, without the notices that need no action or that repeat a review or a blocker."""
    reviews: list[Review]
    blockers: list[Blocker]
    asking: dict[str, Task]
    """By name, the tasks whose questions are among the messages."""

    @property
    def size(self) -> int:
        return len(self.messages) + len(self.reviews) + len(self.blockers)


def waiting_for_person(home: Home) -> list[ForPerson]:
    """The projects in which something waits for the person, starting with the most urgent message."""
    found = (_for_person(Fleet(home, name)) for name in fleet_projects(home))
    return sorted(
        (one for one in found if one.size), key=lambda one: one.messages[0].priority if one.messages else "P1"
    )


def _for_person(fleet: Fleet) -> ForPerson:
    escalated = [review for review in _current_reviews(fleet) if not review.is_open]
    blocked = blockers.open_blockers(fleet)
    channels = {mail.RECEIPT, *(blocker.name for blocker in blocked)}
    steps = {step.id for review in escalated for step in review.steps}
    messages = [
        one
        for one in mail.waiting(fleet, HUMAN)
        if one.channel not in channels and one.parent_message_id not in steps
    ]
    named = (fleet.load_or_warn(Task, one.channel) for one in messages if one.sender == SYSTEM)
    asking = {task.name: task for task in named if task and task.question}
    return ForPerson(fleet.project, fleet.layer(), messages, escalated, blocked, asking)


def overview(home: Home, *, most_ended: int | None = None) -> list[ProjectOverview]:
    """Summarise every project. Raises `DreamfoldError` if the fleet's server cannot be reached."""
    return [project_overview(Fleet(home, name), most_ended=most_ended) for name in fleet_projects(home)]


def project_overview(fleet: Fleet, *, most_ended: int | None = None) -> ProjectOverview:
    """Summarise one project, loading only the newest `most_ended` tasks of each ended state."""
    everyone = agents.everyone(fleet)
    open_tasks, ended = task_state.list_tasks(fleet), task_state.ended_names(fleet)
    waiting = {agent.name: mail.waiting(fleet, agent.name) for agent in everyone}
    by_state = {state: [task for task in open_tasks if task.state == state] for state in task_state.STATES}
    counts = {state: len(ended.get(state) or found) for state, found in by_state.items()}
    for state, names in ended.items():
        by_state[state] = [
            task for name in names[:most_ended] if (task := fleet.load_or_warn(EndedTask, name))
        ]
    reviews = _current_reviews(fleet)
    return ProjectOverview(
        project=fleet.project,
        agents=everyone,
        waiting={name: messages for name, messages in waiting.items() if messages},
        reviews=[review for review in reviews if review.is_open],
        escalated=[review for review in reviews if not review.is_open],
        tasks=by_state,
        task_counts=counts,
        blockers=blockers.open_blockers(fleet),
        locks=locks.active_locks(fleet),
        dead=[
            DeadLetter(agent.name, mail.path_of(fleet, letter), reason, _readable(letter.data))
            for agent in everyone
            for letter, reason in mail.dead_letters(fleet, agent.name)
        ],
        warnings=fleet.warnings,
    )


def _current_reviews(fleet: Fleet) -> list[Review]:
    known = Reviews(fleet)
    if known.needs_migration:
        with fleet.best_effort():
            refresh(fleet)
    return known.current()


def _readable(data: bytes) -> Message | None:
    try:
        return read_message(data)
    except InputError:
        return None
