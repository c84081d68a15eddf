"""Task records and their queues: how they are stored, found and repaired, and who may change them."""

from dataclasses import dataclass, field

from ..memory import clock, ids
from ..memory.errors import ConflictError, InputError
from ..memory.remedies import command
from ..memory.wording import count, shorten
from . import agents, blockers, mail
from .fleet import Fleet, Record, atomic
from .locks import Leased
from .names import REMOTE, address, checked_name, one_of
from .storage import WAITING
from .text import checked_text, one_line

_OPEN, _ENDED = ("submitted", "waiting", "working", "input-required"), ("completed", "failed", "canceled")
STATES = (*_OPEN, *_ENDED)
DEFAULT_QUEUE, DEFAULT_DEPTH = "main", 1000
OUTCOMES = "fleet/outcomes"
"""Has an empty file `STATE/TASK` for each ended task, so that counting them needs no parsing."""
CLAIMS = "fleet/claims"
"""Has the time at which an urgent task was last claimed, by `Task.claimants`."""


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
    after: list[str] = field(default_factory=list)
    waits_for: dict[str, str] = field(default_factory=dict)
    """The tasks in `after` that are not complete, each with `open`, `failed` or `canceled`."""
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
    def number(self) -> int:
        return int(self.name.removeprefix("task-"))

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
    def wait(self) -> str:
        """What a waiting task waits for, such as `waiting for task-1, task-2 (failed)`; otherwise empty."""
        names = [name if state == "open" else f"{name} ({state})" for name, state in self.waits_for.items()]
        return f"waiting for {', '.join(names)}" if self.state == "waiting" else ""

    @property
    def line(self) -> str:
        """The queue in the store that lists it."""
        return WAITING + self.queue if self.state == "waiting" else self.queue

    @property
    def needs_worker(self) -> bool:
        """Whether it is urgent and ready, and nobody has claimed it."""
        return self.state == "submitted" and self.priority in ("P0", "P1")

    @property
    def claimants(self) -> str:
        """A key that is equal for the tasks that the same workers would claim one after another."""
        return ids.derive(self.queue, self.priority, self.assignee, self.needs, length=16)

    @property
    def origin(self) -> str:
        return address(self.submitter, self.submitter_session)

    def has_stalled(self, now: clock.Time) -> bool:
        return self.state == "working" and self.has_lapsed(now)


@dataclass(kw_only=True)
class EndedTask(Task):
    """Stored separately, so that queue operations do not slow down as ended tasks accumulate."""

    folder = "fleet/ended"


def get(fleet: Fleet, id: str) -> Task:
    name = f"task-{id}" if id.isdecimal() else checked_name(id, "a task")
    if task := fleet.load(EndedTask, name) or fleet.load(Task, name) or fleet.load(EndedTask, name):
        return task
    raise InputError(f'there is no task "{id}" in {fleet.project}', "`dreamfold fleet task list` shows them")


def list_tasks(fleet: Fleet, *, ended: bool = False, queue: str = "", state: str = "") -> list[Task]:
    """The open tasks in queue order, followed if requested by the ended ones, newest first."""
    state = state and one_of(state, STATES, "a task's state")
    tasks = sorted(fleet.load_all(Task), key=lambda task: (task.queue, task.priority, task.number))
    if ended or state in _ENDED:
        tasks += sorted(fleet.load_all(EndedTask), key=lambda task: (task.updated, task.number), reverse=True)
    return [task for task in tasks if queue.lower() in ("", task.queue) and state in ("", task.state)]


def leased_task(fleet: Fleet, id: str, token: int | None) -> Task:
    """Load a task, and check that the acting session holds its lease."""
    task = get(fleet, id)
    if task.state != "working":
        hints = {"submitted": "claim it first", "input-required": f"wait for {task.submitter} to answer"}
        raise ConflictError(
            f"{task.name} is {task.wait or task.state}", hints.get(task.state, "stop working on it")
        )
    task.check_holder(fleet, token)
    return task


def managed_task(fleet: Fleet, id: str) -> Task:
    """Load an open task, and check that the acting agent may answer, edit or cancel it."""
    task = get(fleet, id)
    if not task.is_open:
        raise ConflictError(f"{task.name} has already ended: it is {task.state}")
    leads = [
        lead for name in (task.submitter, task.holder) if name for lead in agents.supervisors(fleet, name)
    ]
    if task.submitter != REMOTE and fleet.agent not in (task.submitter, "human", *leads):
        raise ConflictError(f"only {task.submitter} or a supervisor can edit, answer or cancel {task.name}")
    return task


def set_state(fleet: Fleet, task: Task, state: str, detail: str) -> Task:
    if task.needs_worker and state == "working":
        fleet.store.write(CLAIMS, task.claimants, clock.to_second(fleet.now()))
    if task.states[-1:] != [state]:
        task.states.append(state)
    task.state, task.updated = state, clock.to_second(fleet.now())
    fleet.save(task)
    if not task.needs_worker and (unclaimed := fleet.load(blockers.Blocker, blockers.PREFIX + task.name)):
        blockers.end(fleet, unclaimed)
    fleet.audit(state, task.name, shorten(one_line(checked_text(detail, "the note", 2000, required=False))))
    return task


def enqueue(fleet: Fleet, task: Task) -> None:
    if not fleet.load(Queue, task.line):
        fleet.save(Queue(name=task.line))
    fleet.store.enqueue(task.line, task.priority, task.number)


def dequeue(fleet: Fleet, task: Task) -> None:
    # An older release that repairs a queue also adds the waiting tasks to it.
    for line in {task.line, task.queue}:
        fleet.store.dequeue(line, task.priority, task.number)


def ended_names(fleet: Fleet) -> dict[str, list[str]]:
    """The names of the ended tasks by state, most recently submitted first."""
    names = _outcomes(fleet)
    for task in _without_outcome(fleet, names):
        names[task.state].append(task.name)
    return {state: sorted(found, key=lambda name: (len(name), name))[::-1] for state, found in names.items()}


@atomic
def backfill_outcomes(fleet: Fleet) -> None:
    """Write the `OUTCOMES` markers for tasks that an older version ended."""
    for task in _without_outcome(fleet, _outcomes(fleet)):
        fleet.store.write(f"{OUTCOMES}/{task.state}", task.name, "")


def repair_queues(fleet: Fleet) -> str:
    """Make the queues list the open tasks, as after Redis evicts one. Return a line for the report."""
    before = set(fleet.names(Task))
    queued = sum(map(fleet.store.depth, fleet.names(Queue)))
    # Tasks may start or end while we count.
    after = set(fleet.names(Task))
    return "" if len(before & after) <= queued <= len(before | after) else _refill(fleet)


def offer(fleet: Fleet, task: Task) -> None:
    """Tell the agent that a task was given to, if the task is ready."""
    if task.state != "submitted" or task.assignee in ("", task.submitter):
        return
    budget = f"\nBudget: {task.budget:,} tokens." if task.budget else ""
    body = f"Start with {command('fleet task claim {}', task.name)}, which shows the whole task.{budget}"
    subject = shorten(f"{task.name}: {task.title}", 200)
    content = [task.assignee], "task_request", subject, body
    request = mail.compose(fleet, *content, priority=task.priority, channel=task.name, sender=task.origin)
    mail.post(fleet, request)


def checked_tokens(tokens: int) -> int:
    if tokens < 0:
        raise InputError("a number of tokens cannot be negative")
    return tokens


def queue_name(queue: str) -> str:
    return checked_name(queue, "a queue").lower()


def reserve(fleet: Fleet, parent: Task, tokens: int) -> None:
    if parent.budget and tokens > (left := max(0, parent.budget - parent.committed)):
        raise InputError(f"{parent.name} has {left:,} tokens left to give, not {tokens:,}")
    parent.delegated += tokens
    fleet.save(parent)


@atomic
def _refill(fleet: Fleet) -> str:
    tasks = list_tasks(fleet)
    queued = {(line, number) for line in fleet.names(Queue) for number in fleet.store.queued(line)}
    # An older release leaves a waiting task that it cancels in its queue, and may add one to the wrong queue.
    for line, number in queued - {(task.line, task.number) for task in tasks}:
        name = f"task-{number}"
        stray = fleet.load_or_warn(Task, name) or fleet.load_or_warn(EndedTask, name)
        if stray and (stray.line != line or not stray.is_open):
            fleet.store.dequeue(line, stray.priority, number)
            fleet.depend_on(Task, name)
    lost = [task for task in tasks if (task.line, task.number) not in queued]
    for task in lost:
        enqueue(fleet, task)
        # Retry if the task ends concurrently, so that it is not requeued.
        fleet.depend_on(Task, task.name)
    return f"put {count(len(lost), 'task')} back in a queue that was lost" if lost else ""


def _outcomes(fleet: Fleet) -> dict[str, list[str]]:
    return {state: fleet.store.names(f"{OUTCOMES}/{state}") for state in _ENDED}


def _without_outcome(fleet: Fleet, counted: dict[str, list[str]]) -> list[Task]:
    names = set(fleet.names(EndedTask)).difference(*counted.values())
    return [task for name in names if (task := fleet.load_or_warn(EndedTask, name)) and task.state in counted]
