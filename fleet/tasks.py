"""Task queues. A task is worked on under a lease and ends exactly once, with a report.

submitted ──claim──▶ working ──▶ completed, failed      (canceled, from any open state)
    ▲──lease lapses───┘ ⇅ input-required
"""

import itertools
import random
from collections.abc import Sequence
from dataclasses import dataclass, field

from ..memory import clock
from ..memory.errors import ConflictError, DreamfoldError, InputError
from ..memory.remedies import command
from ..memory.wording import count, shorten
from . import agents, mail
from .fleet import Fleet, Record, atomic
from .locks import Leased
from .names import REMOTE, address, checked_name, may_be_same, one_of
from .storage.store import PRIORITIES
from .text import checked_text, one_line

_OPEN, _ENDED = ("submitted", "working", "input-required"), ("completed", "failed", "canceled")
STATES = (*_OPEN, *_ENDED)
DEFAULT_QUEUE, DEFAULT_DEPTH, DEFAULT_LEASE = "main", 1000, 30 * 60
MOST_LAPSES = 5
_MOST_ARTIFACTS = 20
_REPORT_TOKENS = 1000
_MOST_CANDIDATES = 32
_OUTCOMES = "fleet/outcomes"
"""Has an empty file `STATE/TASK` for each ended task, so that counting them needs no parsing."""


class QueueFullError(DreamfoldError):
    """The queue has reached its limit of open tasks."""


@dataclass(kw_only=True)
class Queue(Record):
    folder = "fleet/limits"
    depth: int = DEFAULT_DEPTH


@dataclass(kw_only=True)
class Task(Leased):
    folder = "fleet/tasks"
    title: str
    body: str = ""
    queue: str = DEFAULT_QUEUE
    priority: str = "P2"
    state: str = "submitted"
    submitter: str = ""
    submitter_session: str = ""
    assignee: str = ""
    needs: str = ""
    parent: str = ""
    context: str = ""
    """The conversation id, if a remote agent submitted the task through the A2A protocol."""
    budget: int = 0
    """The tokens that the task may use, its subtasks included; 0 for no limit."""
    spent: int = 0
    delegated: int = 0
    """The budgets of open subtasks, plus the tokens that ended subtasks used."""
    has_subtasks: bool = True
    """If false, the search for subtasks is skipped. It defaults to true for older records."""
    lapses: int = 0
    states: list[str] = field(default_factory=list)
    """Every state so far, so that a client that polls misses no transition."""
    notes: list[str] = field(default_factory=list)
    report: str = ""
    artifacts: list[str] = field(default_factory=list)
    updated: str = ""

    @property
    def is_open(self) -> bool:
        return self.state in _OPEN

    @property
    def committed(self) -> int:
        """The tokens spent on this task, plus those spent on or reserved for its subtasks."""
        return self.spent + self.delegated

    @property
    def question(self) -> str:
        """The worker's question if the task is waiting for input; otherwise empty."""
        return self.notes[-1] if self.state == "input-required" and self.notes else ""

    @property
    def origin(self) -> str:
        return address(self.submitter, self.submitter_session)

    def has_stalled(self, now: clock.Time) -> bool:
        return self.state == "working" and self.has_lapsed(now)


@dataclass(kw_only=True)
class EndedTask(Task):
    """Stored separately, so that queue operations do not slow down as ended tasks accumulate."""

    folder = "fleet/ended"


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
    limits = fleet.load(Queue, queue := _queue_name(queue)) or Queue(name=queue)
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
        budget=_checked_tokens(budget),
        context=context,
        has_subtasks=False,
    )
    if parent:
        _delegate(fleet, _leased_task(fleet, parent, None), task)
    task.name = _new_name(fleet)
    if task.assignee not in ("", fleet.agent):
        _notify_assignee(fleet, task)
    fleet.save(limits)
    fleet.store.enqueue(queue, task.priority, _number(task), limits.depth)
    return _set_state(fleet, task, "submitted", task.title)


def claim(
    fleet: Fleet, *, queue: str = DEFAULT_QUEUE, id: str = "", lease: float = DEFAULT_LEASE
) -> Task | None:
    """Take the named task, or the first in the queue that the acting agent may do; None if there is none."""
    tries = itertools.count()

    def attempt() -> Task | None:
        me = agents.profile(fleet, fleet.agent)
        if not id:
            task = _next_in_line(fleet, _queue_name(queue), me, races_lost=next(tries))
        elif reason := _claim_refusal(fleet, task := get(fleet, id), me):
            raise ConflictError(f"{task.name} cannot be claimed: {reason}")
        return task and _start(fleet, task, lease)

    claimed = fleet.atomically(attempt)
    if claimed is None and repair_queues(fleet):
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
    task = _leased_task(fleet, id, token)
    task.spent = max(task.spent, _checked_tokens(tokens))
    task.extend(fleet, lease)
    if note:
        _add_note(fleet, task, note)
    if 0 < task.budget < task.committed:
        return _wait_for_input(fleet, task, f"{usage(fleet, task)}. Raise the budget, or cancel.")
    return _set_state(fleet, task, "working", note)


@atomic
def ask(fleet: Fleet, id: str, question: str, *, token: int | None = None) -> Task:
    """Pause a task until its submitter answers. The lease cannot expire during the pause."""
    return _wait_for_input(fleet, _leased_task(fleet, id, token), question)


@atomic
def answer(fleet: Fleet, id: str, text: str, *, budget: int = 0) -> Task:
    """Resume a paused task with an answer, and optionally a larger budget."""
    task = _managed_task(fleet, id)
    if task.state != "input-required":
        raise ConflictError(f"{task.name} is {task.state}, and is not waiting for an answer")
    if _checked_tokens(budget):
        if parent := fleet.load(Task, task.parent) if task.parent else None:
            _reserve(fleet, parent, budget - task.budget)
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
    return _set_state(fleet, task, "working", task.notes[-1])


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
    """End a task with a report. The report and each item of `learned` are recorded as memory events."""
    task = _leased_task(fleet, id, token)
    if not failed and (unfinished := [subtask.name for subtask in _subtasks(fleet, task)]):
        raise ConflictError(
            f"{task.name} has open subtasks: {', '.join(unfinished[:10])}", "wait for them, or cancel them"
        )
    if len(artifacts) > _MOST_ARTIFACTS:
        raise InputError(f"a report names at most {_MOST_ARTIFACTS} artifacts", "name their folder instead")
    task.spent = max(task.spent, _checked_tokens(tokens))
    task.artifacts = [one_line(checked_text(artifact, "an artifact", 100)) for artifact in artifacts]
    report = checked_text(report, "the report", _REPORT_TOKENS)
    ended = _end(fleet, task, "failed" if failed else "completed", report)
    outcome = f'{"Could not do" if failed else "Completed"} "{task.title}": {shorten(one_line(report), 300)}'
    detail = "\n".join([ended.report, *task.artifacts])
    fleet.defer_event(outcome, session=task.name, kind="event", ref=task.name, detail=detail)
    for lesson in learned:
        fleet.defer_event(
            checked_text(lesson, "a lesson", 400), session=task.name, kind="fact", ref=task.name
        )
    return ended


@atomic
def cancel(fleet: Fleet, id: str, reason: str = "") -> Task:
    """End a task and its open subtasks."""
    task = _managed_task(fleet, id)
    report = checked_text(reason or f"canceled by {fleet.agent}", "the reason", _REPORT_TOKENS)
    return _end(fleet, task, "canceled", report)


@atomic
def release(fleet: Fleet, id: str, *, token: int | None = None) -> Task:
    """Give up a claimed task, which returns to its original position in the queue."""
    task = _leased_task(fleet, id, token)
    task.clear_lease()
    return _set_state(fleet, task, "submitted", "released")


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
    _set_state(fleet, task, "submitted", "requeued")
    return f"{task.name} is back in the queue: {worker}'s lease expired"


@atomic
def set_depth(fleet: Fleet, queue: str, depth: int) -> Queue:
    if depth < 1:
        raise InputError("a queue's limit must be at least 1")
    limits = Queue(name=_queue_name(queue), depth=depth)
    fleet.save(limits)
    fleet.audit("limit", limits.name, str(depth))
    return limits


def repair_queues(fleet: Fleet) -> str:
    """Requeue open tasks whose queue was lost, as when Redis evicts it. Return a line for the report."""
    before = set(fleet.names(Task))
    queued = sum(map(fleet.store.depth, fleet.names(Queue))) if before else 0
    # Tasks may start or end while we count, so compare only with those open both before and after.
    return _refill(fleet) if queued < len(before.intersection(fleet.names(Task))) else ""


def ended_names(fleet: Fleet) -> dict[str, list[str]]:
    """The names of the ended tasks by state, most recently submitted first."""
    names = _outcomes(fleet)
    for task in _without_outcome(fleet, names):
        names[task.state].append(task.name)
    return {state: sorted(found, key=lambda name: (len(name), name))[::-1] for state, found in names.items()}


@atomic
def backfill_outcomes(fleet: Fleet) -> None:
    """Write the `_OUTCOMES` markers for tasks that an older version ended."""
    for task in _without_outcome(fleet, _outcomes(fleet)):
        fleet.store.write(f"{_OUTCOMES}/{task.state}", task.name, "")


def reserved_tokens(fleet: Fleet, task: Task) -> int:
    """The total budget of a task's open subtasks."""
    return sum(subtask.budget for subtask in _subtasks(fleet, task)) if task.delegated else 0


def usage(fleet: Fleet, task: Task) -> str:
    aside = reserved_tokens(fleet, task)
    used = f"{task.committed - aside:,}" + (f" of {task.budget:,}" if task.budget else "")
    return f"Tokens: {used}" + (f", and {aside:,} set aside for open subtasks" if aside else "")


def get(fleet: Fleet, id: str) -> Task:
    name = f"task-{id}" if id.isdecimal() else checked_name(id, "a task")
    if task := fleet.load(EndedTask, name) or fleet.load(Task, name) or fleet.load(EndedTask, name):
        return task
    raise InputError(f'there is no task "{id}" in {fleet.project}', "`dreamfold fleet task list` shows them")


def list_tasks(fleet: Fleet, *, ended: bool = False, queue: str = "", state: str = "") -> list[Task]:
    """The open tasks in queue order, followed if requested by the ended ones, newest first."""
    state = state and one_of(state, STATES, "a task's state")
    tasks = sorted(fleet.load_all(Task), key=lambda task: (task.queue, task.priority, _number(task)))
    if ended or state in _ENDED:
        tasks += sorted(
            fleet.load_all(EndedTask), key=lambda task: (task.updated, _number(task)), reverse=True
        )
    return [task for task in tasks if queue.lower() in ("", task.queue) and state in ("", task.state)]


def _next_in_line(fleet: Fleet, queue: str, agent: agents.Agent, races_lost: int) -> Task | None:
    """The first task in `queue` that `agent` may claim.

    After `races_lost` failed attempts, pick at random among the first few, so that agents stop colliding.
    """
    queued = (fleet.load_or_warn(Task, f"task-{number}") for number in fleet.store.queued(queue))
    claimable = (task for task in queued if task and not _claim_refusal(fleet, task, agent))
    first = list(itertools.islice(claimable, min(2**races_lost, _MOST_CANDIDATES)))
    return random.choice([task for task in first if task.priority == first[0].priority]) if first else None


def _claim_refusal(fleet: Fleet, task: Task, agent: agents.Agent) -> str:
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
    return _set_state(fleet, task, "working", f"lease {task.token}")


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
    return _set_state(fleet, task, "input-required", task.notes[-1])


@atomic
def _refill(fleet: Fleet) -> str:
    lines: dict[tuple[str, str], list[Task]] = {}
    for task in list_tasks(fleet):
        lines.setdefault((task.queue, task.priority), []).append(task)
    lost = 0
    for (queue, priority), line in lines.items():
        if missing := set(map(_number, line)) - set(fleet.store.queued(queue)):
            lost += len(missing)
            fleet.store.refill(queue, priority, list(map(_number, line)))
            # Retry if one of these tasks ends concurrently, so that it is not requeued. A task submitted
            # concurrently may be dropped from the queue, and the next repair restores it.
            for task in line:
                fleet.depend_on(Task, task.name)
    return f"put {count(lost, 'task')} back in a queue that was lost" if lost else ""


def _new_name(fleet: Fleet) -> str:
    while True:
        name = f"task-{fleet.store.draw('tasks', first=fleet.store.lowest_number())}"
        if not (fleet.load(Task, name) or fleet.load(EndedTask, name)):
            return name


def _outcomes(fleet: Fleet) -> dict[str, list[str]]:
    return {state: fleet.store.names(f"{_OUTCOMES}/{state}") for state in _ENDED}


def _without_outcome(fleet: Fleet, counted: dict[str, list[str]]) -> list[Task]:
    names = set(fleet.names(EndedTask)).difference(*counted.values())
    return [task for name in names if (task := fleet.load_or_warn(EndedTask, name)) and task.state in counted]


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
    for member in reversed(family[1:]):
        _close(fleet, get(fleet, member.name), "canceled", reason)
    return _close(fleet, get(fleet, task.name), state, report)


def _close(fleet: Fleet, task: Task, state: str, report: str) -> Task:
    ended = EndedTask(**vars(task))
    ended.report, ended.until = report, ""
    fleet.delete(Task, task.name)
    fleet.store.dequeue(task.queue, task.priority, _number(task))
    fleet.store.write(f"{_OUTCOMES}/{state}", task.name, "")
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
    return _set_state(fleet, ended, state, report)


def _set_state(fleet: Fleet, task: Task, state: str, detail: str) -> Task:
    if task.states[-1:] != [state]:
        task.states.append(state)
    task.state, task.updated = state, clock.to_second(fleet.now())
    fleet.save(task)
    fleet.audit(state, task.name, shorten(one_line(checked_text(detail, "the note", 2000, required=False))))
    return task


def _delegate(fleet: Fleet, parent: Task, task: Task) -> None:
    if parent.budget and not task.budget:
        raise InputError(
            f"{parent.name} has a budget, so its subtask needs one", "give it a share with --budget"
        )
    task.parent, parent.has_subtasks = parent.name, True
    _reserve(fleet, parent, task.budget)


def _reserve(fleet: Fleet, parent: Task, tokens: int) -> None:
    if parent.budget and tokens > (left := max(0, parent.budget - parent.committed)):
        raise InputError(f"{parent.name} has {left:,} tokens left to give, not {tokens:,}")
    parent.delegated += tokens
    fleet.save(parent)


def _notify_assignee(fleet: Fleet, task: Task) -> None:
    budget = f"\nBudget: {task.budget:,} tokens." if task.budget else ""
    body = f"Start with {command('fleet task claim {}', task.name)}, which shows the whole task.{budget}"
    subject = shorten(f"{task.name}: {task.title}", 200)
    request = mail.compose(
        fleet, [task.assignee], "task_request", subject, body, priority=task.priority, channel=task.name
    )
    mail.post(fleet, request)


def _leased_task(fleet: Fleet, id: str, token: int | None) -> Task:
    """Load a task, and check that the acting session holds its lease."""
    task = get(fleet, id)
    if task.state != "working":
        hints = {"submitted": "claim it first", "input-required": f"wait for {task.submitter} to answer"}
        raise ConflictError(f"{task.name} is {task.state}", hints.get(task.state, "stop working on it"))
    task.check_holder(fleet, token)
    return task


def _managed_task(fleet: Fleet, id: str) -> Task:
    """Load an open task, and check that the acting agent may answer or cancel it."""
    task = get(fleet, id)
    if not task.is_open:
        raise ConflictError(f"{task.name} has already ended: it is {task.state}")
    leads = [
        lead for name in (task.submitter, task.holder) if name for lead in agents.supervisors(fleet, name)
    ]
    if task.submitter != REMOTE and fleet.agent not in (task.submitter, "human", *leads):
        raise ConflictError(f"only {task.submitter} or a supervisor can answer or cancel {task.name}")
    return task


def _add_note(fleet: Fleet, task: Task, text: str) -> None:
    task.notes.append(f"{fleet.agent}: {checked_text(text, 'the note', 500)}")


def _checked_tokens(tokens: int) -> int:
    if tokens < 0:
        raise InputError("a number of tokens cannot be negative")
    return tokens


def _queue_name(queue: str) -> str:
    return checked_name(queue, "a queue").lower()


def _number(task: Task) -> int:
    return int(task.name.removeprefix("task-"))
