"""Keeps a task `waiting` until the tasks before it are complete.

A waiting task is in a separate queue, so a claim never reads it. Older releases refuse to claim it because of
its state, but do not update it when they end a task: `catch_up` does that for them.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter

from ..memory.errors import InputError
from ..memory.remedies import command
from ..memory.wording import count, shorten
from . import mail
from .fleet import Fleet, Record, atomic
from .storage import WAITING
from .task_state import EndedTask, Task, enqueue, get, offer, set_state


@dataclass(kw_only=True)
class Dependents(Record):
    """The tasks that have waited for the task `name`. It is deleted once they know how that one ended."""

    folder = "fleet/dependents"
    tasks: list[str] = field(default_factory=list)


def link(fleet: Fleet, task: Task) -> None:
    """Derive a task's `waits_for` from its `after`."""
    task.waits_for = {}
    for earlier in (get(fleet, name) for name in task.after):
        if earlier.is_open:
            task.waits_for[earlier.name] = "open"
            dependents = fleet.load(Dependents, earlier.name) or Dependents(name=earlier.name)
            dependents.tasks.append(task.name)
            fleet.save(dependents)
            fleet.depend_on(Task, earlier.name)
        elif earlier.state != "completed":
            task.waits_for[earlier.name] = earlier.state
            fleet.warn(f"{task.name} cannot start after {earlier.name} ({earlier.state}). {_way_on(task)}")


def refuse_circle(fleet: Fleet, planned: Iterable[Task]) -> None:
    """Raise if the `planned` tasks would make one wait for itself. A parent waits for its subtasks."""
    # Of two concurrent changes that each add half of a circle, this makes one retry.
    fleet.next_number("dependencies")
    order: TopologicalSorter[str] = TopologicalSorter()
    for task in {task.name: task for task in (*fleet.load_all(Task), *planned)}.values():
        order.add(task.name, *task.after)
        if task.parent:
            order.add(task.parent, task.name)
    try:
        order.prepare()
    except CycleError as error:
        circle = shorten(" waits for ".join(reversed(error.args[1])), 2000)
        hint = "remove one of these dependencies; a parent always waits for its subtasks"
        raise InputError(f"the tasks would form a circle: {circle}", hint) from None


@atomic
def settle(fleet: Fleet, ended: Task) -> None:
    """Update the tasks that waited for one that has ended. If it did not complete, report what it blocks."""
    waiting = _waiting_for(fleet, ended.name)
    fleet.delete(Dependents, ended.name)
    for task in waiting:
        if ended.state == "completed":
            del task.waits_for[ended.name]
        else:
            task.waits_for[ended.name] = ended.state
        fleet.save(task)
        if not task.waits_for:
            set_state(fleet, task, "submitted", f"{ended.name} completed")
            enqueue(fleet, task)
            fleet.store.dequeue(WAITING + task.queue, task.priority, task.number)
            offer(fleet, task)
    if waiting and ended.state != "completed":
        _report_blocked(fleet, ended, waiting)


def catch_up(fleet: Fleet) -> bool:
    """Settle the tasks that an older release has ended. Return whether there were any."""
    awaited = fleet.names(Dependents)
    gone = sorted(set(awaited).difference(fleet.names(Task))) if awaited else []
    ended = [task for name in gone if (task := fleet.load_or_warn(EndedTask, name))]
    for task in ended:
        settle(fleet, task)
    return bool(ended)


def _waiting_for(fleet: Fleet, name: str) -> list[Task]:
    dependents = fleet.load(Dependents, name) or Dependents(name=name)
    tasks = (fleet.load_or_warn(Task, other) for other in dict.fromkeys(dependents.tasks))
    return [task for task in tasks if task and name in task.waits_for]


def _report_blocked(fleet: Fleet, ended: Task, waiting: list[Task]) -> None:
    blocked, unvisited = {task.name: task for task in waiting}, list(waiting)
    while unvisited:
        found = [task for task in _waiting_for(fleet, unvisited.pop().name) if task.name not in blocked]
        blocked |= {task.name: task for task in found}
        unvisited += found
    names = shorten(", ".join(blocked), 1000)
    subject = f"{ended.name} ({ended.state}) blocks {count(len(blocked), 'task')}: {names}"
    body = f"{subject}. {_way_on(waiting[0])}"
    fleet.warn(body)
    for party in sorted({task.origin for task in (ended, *blocked.values())}):
        mail.notify(fleet, party, subject, body, priority="P1")


def _way_on(task: Task) -> str:
    edit = command("fleet task edit {} --after ID", task.name)
    return f"To go on, replace the dependencies, as in {edit}, remove them with `--clear after`, or cancel."
