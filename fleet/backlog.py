"""Submits, edits and loads tasks. A request is checked whole before any of its tasks is numbered."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from ..memory import ids
from ..memory.errors import ConflictError, DreamfoldError, InputError
from ..memory.remedies import command
from ..memory.wording import count
from . import dependencies, mail
from .fleet import Fleet, Record, atomic
from .names import checked_name, one_of
from .storage import WAITING
from .storage.store import PRIORITIES
from .task_rows import BODY_TOKENS, TITLE_TOKENS, Row, naming
from .task_state import (
    EndedTask,
    Queue,
    Task,
    checked_tokens,
    dequeue,
    enqueue,
    get,
    leased_task,
    managed_task,
    offer,
    queue_name,
    reserve,
    set_state,
)
from .text import checked_text, one_line

_EDITABLE_WHEN_CLAIMED = {"title", "body", "priority", "budget"}
_ROUTING = {"queue", "priority", "assignee", "needs"}
"""Only a change to these offers a ready task again, and restarts the time until it escalates."""


class QueueFullError(DreamfoldError):
    """The queue has reached its limit of open tasks."""


@dataclass(kw_only=True)
class Source(Record):
    """The task that a loaded row became. The name is a hash of the row's key."""

    folder = "fleet/sources"
    task: str
    key: str = ""
    """An issue is stored under both its URL and its number. Both records have the URL here."""
    hashes: dict[str, str] = field(default_factory=dict)
    """A hash of each field as it was last loaded, so that loading the same value again undoes no edit."""


@atomic
def submit(fleet: Fleet, /, title: str, body: str = "", *, context: str = "", **fields: Any) -> Task:
    """Queue a task, for anyone or for one agent. `fields` are those of `task_rows.FIELDS`."""
    changes, task = _Changes(fleet), replace(_draft(fleet, "the new task"), context=context)
    changes.add(task, {"title": title, "body": body, **fields})
    if fields.get("parent") and fields.get("after"):
        changes.refuse_circle()
    return changes.apply()[task.name]


@atomic
def edit(fleet: Fleet, /, id: str, **fields: Any) -> Task:
    """Change the given fields of an open task."""
    changes, task = _Changes(fleet), managed_task(fleet, id)
    changes.add(task, fields)
    changes.refuse_circle()
    return changes.apply().get(task.name, task)


@atomic
def load(fleet: Fleet, rows: Sequence[Row]) -> dict[str, tuple[str, Task]]:
    """Submit or update each row's task. Return it by key, with `added`, `updated`, `unchanged` or `ended`."""
    changes, sources = _Changes(fleet), _sources(fleet, rows)
    rows = [row for row in rows if sources[row.key].task or not row.is_closed]
    tasks = {row.key: _loaded(fleet, sources[row.key]) or _draft(fleet, row.label) for row in rows}

    def resolve(key: str) -> str:
        if task := tasks.get(key) or _loaded(fleet, _source(fleet, key)):
            return task.name
        if key.startswith("task-"):
            return get(fleet, key).name
        raise InputError(f"{key!r} is neither a row's key nor a task of {fleet.project}, such as task-7")

    for row in rows:
        task, hashes = tasks[row.key], sources[row.key].hashes
        fields = {name: value for name, value in row.fields.items() if hashes.get(name) != _hash(value)}
        if not task.is_open:
            continue
        with naming(row.label):
            changes.add(task, fields if task.states else row.defaults | row.fields, resolve)
        if row.is_closed:
            fleet.warn(f"{row.key} is closed, but {task.name} is open. Cancel it if it is not needed.")
    changes.refuse_circle()
    changed, results = changes.apply(), {}
    for row in rows:
        task = tasks[row.key]
        if task.name in changed:
            results[row.key] = "updated" if task.states else "added", changed[task.name]
        else:
            results[row.key] = "unchanged" if task.is_open else "ended", task
        _save_source(fleet, sources[row.key], row, results[row.key][1])
    return results


@atomic
def set_depth(fleet: Fleet, queue: str, depth: int) -> Queue:
    if depth < 1:
        raise InputError("a queue's limit must be at least 1")
    limits = Queue(name=queue_name(queue), depth=depth)
    fleet.save(limits)
    fleet.audit("limit", limits.name, str(depth))
    return limits


class _Changes:
    """Planned changes to tasks. A new task has no `states`, and a description in place of its name."""

    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self._planned: list[tuple[Task, dict[str, Any]]] = []
        self._depths: Counter[str] = Counter()
        self._arrivals: Counter[str] = Counter()

    def add(self, task: Task, fields: dict[str, Any], resolve: Callable[[str], str] | None = None) -> None:
        """Check and plan the `fields` that differ. `resolve` turns a reference into a task's name."""
        values = _checked(self._fleet, fields, resolve or partial(_task_name, self._fleet))
        if not (values := {key: value for key, value in values.items() if value != getattr(task, key)}):
            return
        if task.states:
            managed_task(self._fleet, task.name)
        if task.holder and (fixed := sorted(values.keys() - _EDITABLE_WHEN_CLAIMED)):
            raise ConflictError(
                f"{task.name} is claimed by {task.holder}, so these cannot change: {', '.join(fixed)}",
                "ask its worker to release it, or cancel it",
            )
        if "queue" in values or not task.states:
            self._require_room(values.get("queue", task.queue))
        if values.keys() & {"parent", "budget"}:
            _move_budget(self._fleet, task, replace(task, **values))
        self._planned.append((task, values))

    def refuse_circle(self) -> None:
        if any(values.keys() & {"parent", "after"} for _, values in self._planned):
            dependencies.refuse_circle(self._fleet, [replace(task, **new) for task, new in self._planned])

    def apply(self) -> dict[str, Task]:
        """Store the changes. Return the tasks by the names under which they were planned."""
        fleet = self._fleet
        names = {task.name: _new_name(fleet) for task, _ in self._planned if not task.states}
        for task, _ in self._planned:
            if task.name in names:
                fleet.save(replace(task, name=names[task.name]))
        for _, values in self._planned:
            if "after" in values:
                values["after"] = [names.get(name, name) for name in values["after"]]
        return {task.name: _store(fleet, names.get(task.name, task.name), new) for task, new in self._planned}

    def _require_room(self, queue: str) -> None:
        fleet, both = self._fleet, (WAITING + queue, queue)
        limits = fleet.load(Queue, queue) or Queue(name=queue)
        if queue not in self._depths:
            self._depths[queue] = sum(map(fleet.store.depth, both))
        self._arrivals[queue] += 1
        if self._depths[queue] + self._arrivals[queue] > limits.depth:
            remedy = command("fleet task limit N --queue {}", queue)
            raise QueueFullError(
                f'the queue "{queue}" is full: its limit is {count(limits.depth, "open task")}',
                f"wait for some to end, or raise the limit: {remedy}",
            )
        fleet.store.require_depth(both, limits.depth - self._arrivals[queue])


def _checked(fleet: Fleet, fields: dict[str, Any], resolve: Callable[[str], str]) -> dict[str, Any]:
    """The fields as the values of a `Task`."""
    checks: dict[str, Callable[[Any], object]] = {
        "title": lambda title: one_line(checked_text(title, "the title", TITLE_TOKENS)),
        "body": lambda body: checked_text(body, "the task's text", BODY_TOKENS, required=False),
        "queue": queue_name,
        "priority": lambda priority: one_of(priority, PRIORITIES, "a priority"),
        "to": lambda to: to and mail.recipients(fleet, [checked_name(to, "an agent")])[0],
        "needs": lambda needs: needs and checked_name(needs, "a capability").lower(),
        "budget": checked_tokens,
        "parent": lambda parent: parent and resolve(parent),
        "after": lambda after: list(dict.fromkeys(map(resolve, filter(None, after)))),
    }
    return {"assignee" if key == "to" else key: checks[key](value) for key, value in fields.items()}


def _store(fleet: Fleet, name: str, values: dict[str, Any]) -> Task:
    task = replace(before := get(fleet, name), **values)
    is_new = not before.states
    if not is_new:
        fleet.audit("edit", name, ", ".join(values))
    if "after" in values:
        dependencies.link(fleet, task)
    state = "waiting" if task.waits_for else "submitted"
    if task.holder:
        body = f"Changed: {', '.join(values)}. Read it with {command('fleet task show {}', name)}."
        mail.notify(fleet, task.party, f"{name} was edited: {task.title}", body, priority=task.priority)
    elif is_new or state != task.state or values.keys() & _ROUTING:
        mail.withdraw(fleet, name, before.assignee)
        offer(fleet, set_state(fleet, task, state, task.title))
    fleet.save(task)
    if is_new:
        enqueue(fleet, task)
    elif (before.line, before.priority) != (task.line, task.priority):
        dequeue(fleet, before)
        enqueue(fleet, task)
    return task


def _draft(fleet: Fleet, name: str) -> Task:
    return Task(
        name=name, title="", submitter=fleet.agent, submitter_session=fleet.session, has_subtasks=False
    )


def _task_name(fleet: Fleet, id: str) -> str:
    if "/" in id or ":" in id:
        raise InputError(f"{id!r} is not a task of {fleet.project}", "tasks of two projects cannot be linked")
    return get(fleet, id).name


def _sources(fleet: Fleet, rows: Sequence[Row]) -> dict[str, Source]:
    """Each row's source, by key. That of a new row has no task."""
    sources: dict[str, Source] = {}
    labels: dict[str, str] = {}
    for row in rows:
        source = _source(fleet, row.key)
        # The issue may have been loaded without its URL before.
        if not source.task and (by_number := _source(fleet, row.issue)).key == row.issue:
            source = replace(by_number, key=row.key)
        if source.task and labels.setdefault(source.task, row.label) != row.label:
            with naming(row.label):
                raise InputError(f"it is the same task as {labels[source.task]}")
        sources[row.key] = source
    return sources


def _source(fleet: Fleet, key: str) -> Source:
    return fleet.load(Source, _hash(key)) or Source(name=_hash(key), task="", key=key)


def _save_source(fleet: Fleet, source: Source, row: Row, task: Task) -> None:
    hashes = source.hashes | {name: _hash(value) for name, value in row.fields.items()}
    keys = {source.key, row.key}
    # Of two repositories' issues with one number, the first keeps it.
    if row.issue and _source(fleet, row.issue).task in ("", source.task):
        keys.add(row.issue)
    for key in keys:
        if (new := Source(name=_hash(key), task=task.name, key=source.key, hashes=hashes)) != _source(
            fleet, key
        ):
            fleet.save(new)


def _loaded(fleet: Fleet, source: Source) -> Task | None:
    return (fleet.load(Task, source.task) or fleet.load(EndedTask, source.task)) if source.task else None


def _hash(value: object) -> str:
    return ids.derive(str(value), length=16)


def _new_name(fleet: Fleet) -> str:
    while True:
        name = f"task-{fleet.store.draw('tasks', first=fleet.store.lowest_number())}"
        if not (fleet.load(Task, name) or fleet.load(EndedTask, name)):
            return name


def _move_budget(fleet: Fleet, before: Task, task: Task) -> None:
    """A subtask's budget comes out of its parent's. Return the old budget, and take the new one."""
    if former := fleet.load(Task, before.parent) if before.parent else None:
        former.delegated -= before.budget
        fleet.save(former)
    if not task.parent:
        return
    parent = former if former and former.name == task.parent else leased_task(fleet, task.parent, None)
    if parent.budget and not task.budget:
        raise InputError(
            f"{parent.name} has a budget, so its subtask needs one", "give it a share with --budget"
        )
    parent.has_subtasks = True
    reserve(fleet, parent, task.budget)
