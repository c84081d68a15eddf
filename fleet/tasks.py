"""A task is worked on under a lease and ends exactly once, with a report.

waiting ──▶ submitted ──claim──▶ working ──▶ completed, failed      (canceled, from any open state)
                ▲──lease lapses───┘ ⇅ input-required
"""

import itertools
import random
from collections.abc import Sequence

from ..memory.errors import ConflictError, InputError
from ..memory.remedies import command
from ..memory.wording import shorten
from . import agents, dependencies, mail
from .fleet import Fleet, atomic
from .names import may_be_same
from .task_state import (
    DEFAULT_QUEUE,
    OUTCOMES,
    EndedTask,
    Task,
    checked_tokens,
    dequeue,
    get,
    leased_task,
    managed_task,
    queue_name,
    repair_queues,
    reserve,
    set_state,
)
from .text import checked_text, one_line

DEFAULT_LEASE = 30 * 60
MOST_LAPSES = 5
_MOST_ARTIFACTS = 20
_REPORT_TOKENS = 1000
_MOST_CANDIDATES = 32


def claim(
    fleet: Fleet, *, queue: str = DEFAULT_QUEUE, id: str = "", lease: float = DEFAULT_LEASE
) -> Task | None:
    """Take the named task, or the first in the queue that the acting agent may do; None if there is none."""
    tries = itertools.count()

    def attempt() -> Task | None:
        me = agents.profile(fleet, fleet.agent)
        if not id:
            task = _next_in_line(fleet, queue_name(queue), me, races_lost=next(tries))
        elif reason := _claim_refusal(fleet, task := get(fleet, id), me):
            raise ConflictError(f"{task.name} cannot be claimed: {reason}")
        return task and _start(fleet, task, lease)

    if id and get(fleet, id).wait:
        dependencies.catch_up(fleet)
    claimed = fleet.atomically(attempt)
    if claimed is None and _repair_if_changed(fleet):
        tries = itertools.count()
        return fleet.atomically(attempt)
    return claimed


@atomic
def progress(
    fleet: Fleet,
    id: str,
    note: str = "",
    *,
    tokens: int = 0,
    lease: float | None = None,
    token: int | None = None,
) -> Task:
    """Renew the lease and record the tokens used so far. A task over its budget pauses for input."""
    task = leased_task(fleet, id, token)
    task.spent = max(task.spent, checked_tokens(tokens))
    task.extend(fleet, lease)
    if note:
        _add_note(fleet, task, note)
    if 0 < task.budget < task.committed:
        return _wait_for_input(fleet, task, f"{usage(fleet, task)}. Raise the budget, or cancel.")
    return set_state(fleet, task, "working", note)


@atomic
def ask(fleet: Fleet, id: str, question: str, *, token: int | None = None) -> Task:
    """Pause a task until its submitter answers. The lease cannot expire during the pause."""
    return _wait_for_input(fleet, leased_task(fleet, id, token), question)


@atomic
def answer(fleet: Fleet, id: str, text: str, *, budget: int = 0) -> Task:
    """Resume a paused task with an answer, and optionally a larger budget."""
    task = managed_task(fleet, id)
    if task.state != "input-required":
        raise ConflictError(f"{task.name} is {task.state}, and is not waiting for an answer")
    if checked_tokens(budget):
        if parent := fleet.load(Task, task.parent) if task.parent else None:
            reserve(fleet, parent, budget - task.budget)
        task.budget = budget
    if 0 < task.budget < task.committed:
        raise InputError(
            f"{task.name} has used or set aside {task.committed:,} tokens",
            "give it a larger --budget, or cancel it",
        )
    _add_note(fleet, task, text)
    task.extend(fleet)
    mail.withdraw(fleet, task.name, task.submitter)
    mail.notify(
        fleet, task.party, f"{task.name} may go on: {task.title}", task.notes[-1], priority=task.priority
    )
    return set_state(fleet, task, "working", task.notes[-1])


@atomic
def finish(
    fleet: Fleet,
    id: str,
    report: str,
    *,
    failed: bool = False,
    tokens: int = 0,
    artifacts: Sequence[str] = (),
    learned: Sequence[str] = (),
    token: int | None = None,
) -> Task:
    """End a task with a report. Only `learned` stays in the active memory."""
    task = leased_task(fleet, id, token)
    if not failed and (unfinished := [subtask.name for subtask in _subtasks(fleet, task)]):
        raise ConflictError(
            f"{task.name} has open subtasks: {', '.join(unfinished[:10])}", "wait for them, or cancel them"
        )
    if len(artifacts) > _MOST_ARTIFACTS:
        raise InputError(f"a report names at most {_MOST_ARTIFACTS} artifacts", "name their folder instead")
    task.spent = max(task.spent, checked_tokens(tokens))
    task.artifacts = [one_line(checked_text(artifact, "an artifact", 100)) for artifact in artifacts]
    report = checked_text(report, "the report", _REPORT_TOKENS)
    ended = _end(fleet, task, "failed" if failed else "completed", report)
    outcome = f'{"Could not do" if failed else "Completed"} "{task.title}": {shorten(one_line(report), 300)}'
    detail = "\n".join([ended.report, *task.artifacts])
    fleet.defer_activity(outcome, session=task.name, ref=task.name, detail=detail)
    for lesson in learned:
        fleet.defer_event(
            checked_text(lesson, "a lesson", 400), session=task.name, kind="fact", ref=task.name
        )
    return ended


@atomic
def cancel(fleet: Fleet, id: str, reason: str = "") -> Task:
    """End a task and its open subtasks."""
    task = managed_task(fleet, id)
    report = checked_text(reason or f"canceled by {fleet.agent}", "the reason", _REPORT_TOKENS)
    return _end(fleet, task, "canceled", report)


@atomic
def release(fleet: Fleet, id: str, *, token: int | None = None) -> Task:
    """Give up a claimed task, which returns to its original position in the queue."""
    task = leased_task(fleet, id, token)
    task.clear_lease()
    return set_state(fleet, task, "submitted", "released")


@atomic
def recover(fleet: Fleet, id: str) -> str:
    """Requeue a task whose lease expired, or fail it after `MOST_LAPSES`. Return a line for the report."""
    task = fleet.load(Task, id)
    if not task or not task.has_stalled(fleet.now()):
        return ""
    worker = _expire_lease(fleet, task)
    if task.lapses >= MOST_LAPSES:
        _end(fleet, task, "failed", f"its lease lapsed {task.lapses} times")
        return f"{task.name} failed: its lease expired {task.lapses} times"
    set_state(fleet, task, "submitted", "requeued")
    return f"{task.name} is back in the queue: {worker}'s lease expired"


def reserved_tokens(fleet: Fleet, task: Task) -> int:
    """The total budget of a task's open subtasks."""
    return sum(subtask.budget for subtask in _subtasks(fleet, task)) if task.delegated else 0


def usage(fleet: Fleet, task: Task) -> str:
    aside = reserved_tokens(fleet, task)
    used = f"{task.committed - aside:,}" + (f" of {task.budget:,}" if task.budget else "")
    return f"Tokens: {used}" + (f", and {aside:,} set aside for open subtasks" if aside else "")


def _repair_if_changed(fleet: Fleet) -> bool:
    """Look for ready tasks that no queue lists, and return whether there may be some now.

    This lists every open task, and idle workers poll. So skip it until the audit trail has a new line.
    """
    last_change = "".join(fleet.store.last("audit", 1))
    if last_change == (fleet.store.read("fleet", "checked") or ""):
        return False
    repaired = any([dependencies.catch_up(fleet), repair_queues(fleet)])
    fleet.atomically(lambda: fleet.store.write("fleet", "checked", last_change))
    return repaired


def _next_in_line(fleet: Fleet, queue: str, agent: agents.Agent, races_lost: int) -> Task | None:
    """The first task in `queue` that `agent` may claim.

    After `races_lost` failed attempts, pick at random among the first few, so that agents stop colliding.
    """
    queued = (fleet.load_or_warn(Task, f"task-{number}") for number in fleet.store.queued(queue))
    claimable = (task for task in queued if task and not _claim_refusal(fleet, task, agent))
    first = list(itertools.islice(claimable, min(2**races_lost, _MOST_CANDIDATES)))
    return random.choice([task for task in first if task.priority == first[0].priority]) if first else None


def _claim_refusal(fleet: Fleet, task: Task, agent: agents.Agent) -> str:
    if task.wait:
        return f"it is {task.wait}"
    if task.state != "submitted" and not task.has_stalled(fleet.now()):
        return f"it is {task.state}" + (f", with {task.holder}" if task.is_open else "")
    if task.state == "working" and task.lapses + 1 >= MOST_LAPSES:
        return "its lease expired too often, and the next sweep marks it failed"
    if task.assignee not in ("", agent.name):
        return f"it was given to {task.assignee}"
    return f"it needs the capability {task.needs}" if task.needs not in ("", *agent.capabilities) else ""


def _start(fleet: Fleet, task: Task, lease: float) -> Task:
    if task.holder:
        _expire_lease(fleet, task)
    task.grant(fleet, lease, max(task.token + 1, fleet.store.lowest_number()))
    mail.withdraw(fleet, task.name, task.assignee)
    return set_state(fleet, task, "working", f"lease {task.token}")


def _expire_lease(fleet: Fleet, task: Task) -> str:
    worker, task.lapses = task.holder, task.lapses + 1
    task.clear_lease()
    fleet.audit("lapse", task.name, worker)
    return worker


def _wait_for_input(fleet: Fleet, task: Task, question: str) -> Task:
    _add_note(fleet, task, question)
    body = f"{task.notes[-1]}\n\nAnswer with {command('fleet task answer {} TEXT', task.name)}."
    subject = f"{task.name} needs input: {task.title}"
    mail.notify(fleet, task.origin, subject, body, priority=min(task.priority, "P1"), channel=task.name)
    return set_state(fleet, task, "input-required", task.notes[-1])


def _subtasks(fleet: Fleet, task: Task) -> list[Task]:
    """A task's open subtasks."""
    return [other for other in fleet.load_all(Task) if other.parent == task.name] if task.has_subtasks else []


def _end(fleet: Fleet, task: Task, state: str, report: str) -> Task:
    """End a task. Its open subtasks are canceled first, the deepest before their parents."""
    family = [task]
    for member in family:
        family += _subtasks(fleet, member)
    fleet.save(task)
    reason = f"{task.name} {'was canceled' if state == 'canceled' else state}"
    ended = [_close(fleet, get(fleet, member.name), "canceled", reason) for member in reversed(family[1:])]
    ended.append(_close(fleet, get(fleet, task.name), state, report))
    for member in ended:
        dependencies.settle(fleet, member)
    return ended[-1]


def _close(fleet: Fleet, task: Task, state: str, report: str) -> Task:
    ended = EndedTask(**vars(task))
    ended.report, ended.until = report, ""
    fleet.delete(Task, task.name)
    dequeue(fleet, task)
    fleet.store.write(f"{OUTCOMES}/{state}", task.name, "")
    if parent := fleet.load(Task, task.parent) if task.parent else None:
        parent.delegated += task.committed - task.budget
        fleet.save(parent)
    if state == "canceled":
        mail.withdraw(fleet, task.name, task.assignee, task.submitter)
        if not may_be_same(worker := task.party or task.assignee, fleet.party):
            mail.notify(fleet, worker, f"{task.name} was canceled: {task.title}", report, priority="P1")
    if not may_be_same(task.origin, fleet.party):
        cost = [usage(fleet, task)] if task.committed else []
        body = "\n".join([f"{task.holder or fleet.agent}: {report}", *task.artifacts, *cost])
        priority = "P3" if state == "completed" else "P1"
        mail.notify(fleet, task.origin, f"{task.name} {state}: {task.title}", body, priority=priority)
    return set_state(fleet, ended, state, report)


def _add_note(fleet: Fleet, task: Task, text: str) -> None:
    task.notes.append(f"{fleet.agent}: {checked_text(text, 'the note', 500)}")
