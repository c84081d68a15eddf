"""Adds tasks to a queue."""

from ..memory.errors import DreamfoldError, InputError
from ..memory.remedies import command
from ..memory.wording import count
from . import mail
from .fleet import Fleet, atomic
from .names import checked_name, one_of
from .storage.store import PRIORITIES
from .task_state import (
    DEFAULT_QUEUE,
    EndedTask,
    Queue,
    Task,
    checked_tokens,
    leased_task,
    notify_assignee,
    queue_name,
    reserve,
    set_state,
)
from .text import checked_text, one_line


class QueueFullError(DreamfoldError):
    """The queue has reached its limit of open tasks."""


@atomic
def submit(
    fleet: Fleet,
    title: str,
    body: str = "",
    *,
    queue: str = DEFAULT_QUEUE,
    priority: str = "P2",
    to: str = "",
    needs: str = "",
    budget: int = 0,
    parent: str = "",
    context: str = "",
) -> Task:
    """Queue a task, for anyone or for one agent. A subtask's budget comes out of its parent's."""
    limits = fleet.load(Queue, queue := queue_name(queue)) or Queue(name=queue)
    if fleet.store.depth(queue) >= limits.depth:
        raise QueueFullError(
            f'the queue "{queue}" is full: it has {count(limits.depth, "open task")}',
            f"wait for some to end, or raise the limit: {command('fleet task limit N --queue {}', queue)}",
        )
    task = Task(
        name="",
        title=one_line(checked_text(title, "the title", 200)),
        body=checked_text(body, "the task's text", 2500, required=False),
        queue=queue,
        priority=one_of(priority, PRIORITIES, "a priority"),
        submitter=fleet.agent,
        submitter_session=fleet.session,
        assignee=to and mail.recipients(fleet, [checked_name(to, "an agent")])[0],
        needs=needs and checked_name(needs, "a capability").lower(),
        budget=checked_tokens(budget),
        context=context,
        has_subtasks=False,
    )
    if parent:
        _delegate(fleet, leased_task(fleet, parent, None), task)
    task.name = _new_name(fleet)
    if task.assignee not in ("", fleet.agent):
        notify_assignee(fleet, task)
    fleet.save(limits)
    fleet.store.enqueue(queue, task.priority, task.number, limits.depth)
    return set_state(fleet, task, "submitted", task.title)


@atomic
def set_depth(fleet: Fleet, queue: str, depth: int) -> Queue:
    if depth < 1:
        raise InputError("a queue's limit must be at least 1")
    limits = Queue(name=queue_name(queue), depth=depth)
    fleet.save(limits)
    fleet.audit("limit", limits.name, str(depth))
    return limits


def _new_name(fleet: Fleet) -> str:
    while True:
        name = f"task-{fleet.store.draw('tasks', first=fleet.store.lowest_number())}"
        if not (fleet.load(Task, name) or fleet.load(EndedTask, name)):
            return name


def _delegate(fleet: Fleet, parent: Task, task: Task) -> None:
    if parent.budget and not task.budget:
        raise InputError(
            f"{parent.name} has a budget, so its subtask needs one", "give it a share with --budget"
        )
    task.parent, parent.has_subtasks = parent.name, True
    reserve(fleet, parent, task.budget)
