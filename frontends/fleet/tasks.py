"""The subcommands of `fleet task`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from typing import Annotated, Any

from ...fleet import backlog, dependencies, task_state, tasks
from ...fleet.fleet import Fleet
from ...fleet.locks import retry_lease
from ...fleet.names import one_of, seconds
from ...fleet.storage import WAITING, has_other_machines
from ...fleet.task_rows import read_rows
from ...fleet.task_state import DEFAULT_QUEUE, Task
from ...memory import clock
from ...memory.errors import InputError
from ...memory.limits import BATCH_BYTES
from ...memory.wording import count, shorten
from ..actions import Cli, Result
from .action import LOCAL_ONLY, LeaseId, Priority, Wait, fleet_action, indented, lines, table

TaskId = Annotated[str, "the task, such as task-7"]
Queue = Annotated[str, "the queue"]
Lease = Annotated[str, "how long you keep the task without reporting progress, such as 30m"]
Tokens = Annotated[int, "the tokens used so far"]
Budget = Annotated[int, "the tokens that it may use"]
Text = Annotated[str, "the note, question, answer or reason"]
Report = Annotated[str, "what was done, or why it could not be"]
Artifacts = Annotated[Sequence[str], "a file, commit or link that resulted"]
Learned = Annotated[Sequence[str], "a fact for the project's memory"]
Title = Annotated[str, "one line"]
Body = Annotated[str, "the details"]
To = Annotated[str, "delegate it to this agent"]
Needs = Annotated[str, "a capability that its worker must have"]
Parent = Annotated[str, "your own task, whose budget this one shares"]
After = Annotated[Sequence[str], "a task of this project that must be completed first"]

_CLEARED = {"after": (), "body": "", "to": "", "needs": "", "budget": 0, "parent": ""}


@fleet_action(
    "task submit",
    "'Migrate the orders table' --priority P1",
    "'Write the tests' --to codex --budget 50000 --after task-7",
)
def submit(
    fleet: Fleet,
    title: Title,
    *,
    body: Body = "",
    queue: Queue = DEFAULT_QUEUE,
    priority: Priority = "P2",
    to: To = "",
    needs: Needs = "",
    budget: Budget = 0,
    parent: Parent = "",
    after: After = (),
) -> Result:
    """Queue a task."""
    _warn_if_local(fleet)
    fields: dict[str, Any] = {"queue": queue, "priority": priority, "to": to, "needs": needs}
    return _changed(backlog.submit(fleet, title, body, budget=budget, parent=parent, after=after, **fields))


@fleet_action("task edit", "task-7 --priority P0 --after task-5 --after task-6", "task-7 --clear after")
def edit(
    fleet: Fleet,
    id: TaskId,
    *,
    title: Title | None = None,
    body: Body | None = None,
    queue: Queue | None = None,
    priority: Priority | None = None,
    to: To | None = None,
    needs: Needs | None = None,
    budget: Budget | None = None,
    parent: Parent | None = None,
    after: After | None = None,
    clear: Annotated[Sequence[str], f"a field to empty: {', '.join(_CLEARED)}"] = (),
) -> Result:
    """Replace the given fields of an open task."""
    given = {"title": title, "body": body, "queue": queue, "priority": priority, "to": to, "needs": needs}
    fields = {key: _CLEARED[key] for key in (one_of(name, _CLEARED, "a field to clear") for name in clear)}
    for key, value in (given | {"budget": budget, "parent": parent, "after": after}).items():
        if value is not None:
            fields[key] = value
    if not fields:
        raise InputError("name a field to change", "for example --title, --after or --clear")
    return _changed(backlog.edit(fleet, id, **fields))


@fleet_action("task load", "issues.json", "backlog.jsonl --project shop")
def load(
    fleet: Fleet,
    rows: Annotated[
        str,
        "the output of `gh issue list --json number,title,body,labels,url`, "
        "or JSON lines with a key and the fields of submit",
        Cli("FILE", stdin_bytes=BATCH_BYTES, is_file=True, help_suffix="; - reads stdin"),
    ],
) -> Result:
    """Queue a task for each row, or update the one that it became before."""
    _warn_if_local(fleet)
    results = backlog.load(fleet, read := read_rows(rows))
    value = [{"key": key, "result": how, **_json(task)} for key, (how, task) in results.items()]
    outcomes = Counter(results[row.key][0] if row.key in results else "closed" for row in read)
    counts = ", ".join(f"{number:,} {how}" for how, number in outcomes.items()) or "nothing to load"
    changed = [(how, *_row(task)) for how, task in results.values() if how in ("added", "updated")]
    return Result(value, lines(f"{count(len(read), 'row')}: {counts}.", table(changed, "")))


@fleet_action("task claim", "", "task-7 --lease 2h", "--wait 10m")
def claim(
    fleet: Fleet, id: TaskId = "", *, queue: Queue = DEFAULT_QUEUE, lease: Lease = "30m", wait: Wait = ""
) -> Result:
    """Take the next task, or a named one."""
    span = seconds(lease)
    task = retry_lease(seconds(wait or "0"), lambda: tasks.claim(fleet, queue=queue, id=id, lease=span))
    if task is None:
        waiting = fleet.store.depth(WAITING + queue.lower())
        later = f" Waiting for other tasks: {waiting:,}." if waiting else ""
        return Result(None, f'The queue "{queue}" has no task for {fleet.agent}.{later}', failed=True)
    return _in_detail(fleet, task)


@fleet_action("task progress", "task-7 --text 'Schema done' --tokens 12000")
def progress(
    fleet: Fleet, id: TaskId, *, text: Text = "", tokens: Tokens = 0, lease: Lease = "", lease_id: LeaseId = 0
) -> Result:
    """Renew the lease. A task over budget pauses for input."""
    span = seconds(lease) if lease else None
    return _changed(tasks.progress(fleet, id, text, tokens=tokens, lease=span, token=lease_id or None))


@fleet_action("task ask", "task-7 'Keep the old column?'")
def ask(fleet: Fleet, id: TaskId, text: Text, *, lease_id: LeaseId = 0) -> Result:
    """Pause to ask the submitter."""
    return _changed(tasks.ask(fleet, id, text, token=lease_id or None))


@fleet_action("task answer", "task-7 'Drop it.'", "task-7 'Go on.' --budget 80000")
def answer(fleet: Fleet, id: TaskId, text: Text, *, budget: Budget = 0) -> Result:
    """Resume a paused task."""
    return _changed(tasks.answer(fleet, id, text, budget=budget))


@fleet_action("task complete", "task-7 --report 'Migrated in 3 batches' --learned 'orders has 4M rows'")
def complete(
    fleet: Fleet,
    id: TaskId,
    *,
    report: Report,
    tokens: Tokens = 0,
    artifact: Artifacts = (),
    learned: Learned = (),
    lease_id: LeaseId = 0,
) -> Result:
    """End a task with its report."""
    token = lease_id or None
    return _changed(
        tasks.finish(fleet, id, report, tokens=tokens, artifacts=artifact, learned=learned, token=token)
    )


@fleet_action("task fail", "task-7 --report 'The replica is read-only'")
def fail(
    fleet: Fleet,
    id: TaskId,
    *,
    report: Report,
    tokens: Tokens = 0,
    learned: Learned = (),
    lease_id: LeaseId = 0,
) -> Result:
    """End a task that cannot be done."""
    token = lease_id or None
    return _changed(tasks.finish(fleet, id, report, failed=True, tokens=tokens, learned=learned, token=token))


@fleet_action("task release", "task-7")
def release(fleet: Fleet, id: TaskId, *, lease_id: LeaseId = 0) -> Result:
    """Put a task back for another agent."""
    return _changed(tasks.release(fleet, id, token=lease_id or None))


@fleet_action("task cancel", "task-7 --text 'No longer needed'")
def cancel(fleet: Fleet, id: TaskId, *, text: Text = "") -> Result:
    """End a task that you submitted or supervise, and its subtasks."""
    return _changed(tasks.cancel(fleet, id, text))


@fleet_action("task show", "task-7", paged=True)
def show(fleet: Fleet, id: TaskId) -> Result:
    """Show a task."""
    with fleet.best_effort():
        dependencies.catch_up(fleet)
    task = task_state.get(fleet, id)
    blocks = [other.name for other in task_state.list_tasks(fleet) if task.name in other.waits_for]
    return _in_detail(fleet, task, blocks)


@fleet_action("task list", "", "--state failed", paged=True, spans_projects=True)
def list_tasks(
    fleet: Fleet,
    *,
    queue: Queue = "",
    state: Annotated[str, ", ".join(task_state.STATES)] = "",
    all: Annotated[bool, "include ended tasks"] = False,
) -> Result:
    """List open tasks in the order of their queues."""
    with fleet.best_effort():
        dependencies.catch_up(fleet)
    found = task_state.list_tasks(fleet, ended=all, queue=queue, state=state)
    return Result([_json(task) for task in found], table(map(_row, found), "No tasks."))


@fleet_action("task limit", "200 --queue main")
def limit(
    fleet: Fleet, depth: Annotated[int, "how many open tasks"], *, queue: Queue = DEFAULT_QUEUE
) -> Result:
    """Limit the open tasks in a queue."""
    limits = backlog.set_depth(fleet, queue, depth)
    return Result({"queue": limits.name, "depth": depth}, f'The depth limit of "{limits.name}" is {depth:,}.')


def _warn_if_local(fleet: Fleet) -> None:
    if has_other_machines(fleet.home):
        fleet.warn(LOCAL_ONLY)


def _json(task: Task) -> dict[str, object]:
    values = asdict(task)
    del values["has_subtasks"]
    return {"id": values.pop("name"), "lease_id": values.pop("token"), **values}


def _row(task: Task) -> tuple[str, ...]:
    state = "submitted, ready" if task.state == "submitted" else shorten(task.wait) or task.state
    return task.name, task.queue, task.priority, state, task.holder or task.assignee or "-", task.title


def _changed(task: Task) -> Result:
    return Result(_json(task), lines(_state(task), indented(task.question)))


def _in_detail(fleet: Fleet, task: Task, blocks: Sequence[str] = ()) -> Result:
    text = lines(
        _state(task),
        f"{task.priority} from {task.submitter}: {task.title}",
        f"After: {', '.join(task.after)}" if task.after else "",
        f"Blocks: {', '.join(blocks)}" if blocks else "",
        tasks.usage(fleet, task) if task.budget else "",
        indented(task.body),
        task.report and f"Report:\n{indented(lines(task.report, *task.artifacts))}",
        f"Notes:\n{indented(lines(*task.notes))}" if task.notes else "",
    )
    aside = tasks.reserved_tokens(fleet, task)
    return Result(_json(task) | {"used": task.committed - aside, "set_aside": aside}, text)


def _state(task: Task) -> str:
    if task.state == "working":
        return (
            f"{task.name} is claimed by {task.party} "
            f"until {clock.to_second(task.until)} (lease {task.token})."
        )
    return f"{task.name} is {task.wait or task.state}."
