"""Time-driven upkeep: expires messages and leases, reroutes handoffs, escalates, and prunes old data.

Work is found without a lock, then checked again and done in its own transaction. Concurrent sweeps are
therefore safe, and each action happens once.
"""

from contextlib import suppress

from ..memory import clock
from ..memory.clock import Time
from ..memory.errors import DreamfoldError, InputError, as_failure
from ..memory.files import list_folder
from ..memory.home import Home
from ..memory.remedies import command
from ..memory.wording import count, shorten
from . import agents, blockers, dependencies, handoffs, locks, mail, names, reviews, task_state, tasks
from .blockers import Blocker
from .fleet import Fleet, Lesson, atomic
from .mail import Mail
from .message_format import Message, read_message
from .names import SYSTEM
from .storage import fleet_name, fleet_projects
from .storage.store import INBOX, OUTBOX, Letter
from .task_state import Task
from .topics import Delta

OVERDUE_HOURS = {"P0": 0.25, "P1": 2, "P2": 24, "P3": 72}
"""By priority, how long a message may wait before it is escalated as ignored."""
SWEEP_SECONDS = 15
_IGNORED = "IGNORED: "
_SESSION_MARK_DAYS = 30
_CENTURY_DAYS = 36_500
_GRACE_SECONDS = 60
"""A malformed file is left alone for this long, in case another tool is still writing it."""


def sweep(home: Home, now: Time) -> list[str]:
    """Sweep every project, and return a line for each action. Errors are raised after all are swept."""
    ahead = (clock.to_datetime(now) - clock.to_datetime(clock.now())).total_seconds()
    done, faults = [], []
    with_fleet = fleet_projects(home)
    for project in sorted({*with_fleet, *home.projects()}):
        try:
            fleet = Fleet(home, project, ahead=ahead)
            # Check projects without a fleet too: a synced handoff may be their first message.
            lines = handoffs.sync_threads(fleet) if fleet_name(home, project) == project else []
            if project in with_fleet:
                lines += [*sweep_project(fleet), *_prune(fleet)]
            else:
                blockers.note_unclaimed(fleet)  # Its note may be from before `fleet_url` changed.
            done += [f"{project}: {line}" for line in lines if line]
        except (DreamfoldError, OSError) as error:
            faults.append(f"{project} could not be swept: {as_failure(error).message}")
    _drop_session_marks(home, clock.shift(now, days=-_SESSION_MARK_DAYS))
    if faults:
        raise DreamfoldError("; ".join(faults), "the other projects were swept")
    return done


def sweep_if_due(reader: Fleet) -> None:
    """Run a quick sweep if none ran recently. There is no daemon, so agents do this when they check mail."""
    fleet = Fleet(reader.home, reader.project, ahead=reader.ahead)
    fleet.timeout = reader.timeout
    if _claim_sweep(fleet):
        sweep_project(fleet, thorough=False)


def sweep_project(fleet: Fleet, *, thorough: bool = True) -> list[str]:
    """Sweep one project. Only a `thorough` sweep moves malformed files and searches archived reviews."""
    # Starting a transaction finishes any earlier one that a killed process left half applied.
    fleet.atomically(lambda: None)
    now = fleet.now()
    done = [line for agent in fleet.store.mailboxes() for line in _sweep_inbox(fleet, agent, thorough)]
    open_tasks = fleet.load_all(Task)
    done += [tasks.recover(fleet, task.name) for task in open_tasks if task.has_stalled(now)]
    _report_unclaimed(fleet, open_tasks)
    done += [locks.recover(fleet, lock.name) for lock in fleet.load_all(locks.Lock) if lock.has_lapsed(now)]
    dependencies.catch_up(fleet)
    done.append(task_state.repair_queues(fleet))
    done += [_update_blocker(fleet, blocker) for blocker in blockers.open_blockers(fleet)]
    blockers.note_unclaimed(fleet)
    escalated = reviews.refresh(fleet, thorough=thorough)
    done += [f'the review "{review.subject}" went to a supervisor' for review in escalated]
    if lessons := fleet.load_all(Lesson):
        fleet.record_lessons(lessons)
    return [sentence for sentence in done if sentence]


def _prune(fleet: Fleet) -> list[str]:
    """Delete idle sessions, unused locks, and mail and reviews older than `fleet_keep_days`."""
    agents.drop_idle_sessions(fleet)
    locks.drop_unused(fleet)
    task_state.backfill_outcomes(fleet)
    if not (days := fleet.home.settings.fleet_keep_days):
        return []
    before = clock.shift(fleet.now(), days=-min(days, _CENTURY_DAYS))
    reviews.prune(fleet, before)
    pruned = sum(mail.prune(fleet, agent, before) for agent in fleet.store.mailboxes())
    return [f"deleted {count(pruned, 'handled message')} older than {count(days, 'day')}"] if pruned else []


def _drop_session_marks(home: Home, before: Time) -> None:
    for name in list_folder(folder := names.fleet_sessions_folder(home)):
        with suppress(OSError):
            if clock.from_epoch((folder / name).stat().st_mtime) < before:
                (folder / name).unlink()


@atomic
def _claim_sweep(fleet: Fleet) -> bool:
    last, now = fleet.store.read("fleet", "swept") or "", fleet.now()
    if clock.shift(now, seconds=-SWEEP_SECONDS) < last <= now:
        return False
    fleet.store.write("fleet", "swept", now)
    return True


def _sweep_inbox(fleet: Fleet, agent: str, move_malformed: bool) -> list[str]:
    now, done, overdue = fleet.now(), [], []
    for letter in (*fleet.store.letters(agent, INBOX), *fleet.store.letters(agent, mail.DIRECTED)):
        try:
            message = read_message(letter.data)
        except InputError as error:
            if move_malformed and letter.arrived < clock.shift(now, seconds=-_GRACE_SECONDS):
                done.append(_dead_letter_malformed(fleet, letter, error.message))
            continue
        cutoff = clock.shift(now, hours=-OVERDUE_HOURS[message.priority])
        if message.has_expired(now):
            done.append(_expire(fleet, Mail(message, letter)))
            continue
        if _is_settled(fleet, message):
            _archive_settled(fleet, Mail(message, letter))
            continue
        if message.type == "handoff" and not handoffs.is_shared(fleet, message):
            handoffs.record_offer(fleet, message)
        is_late = message.created_at_utc <= clock.to_second(cutoff)
        if is_late and _can_escalate(message) and not fleet.is_done("escalate", agent, message.id):
            overdue.append(message)
    return [*done, _escalate(fleet, agent, overdue)] if overdue else done


def _is_settled(fleet: Fleet, message: Message) -> bool:
    """Whether it is an old notice, or reports ignored messages of which none needs an answer any more."""
    if _needs_no_action(message) and message.is_old(fleet.now()):
        return True
    if message.sender != SYSTEM or not message.subject.startswith(_IGNORED):
        return False
    waiting = mail.distinct(mail.collect(fleet, fleet.store.mailboxes(), [INBOX]))
    return not any(one.id in message.body and _can_escalate(one) for one in waiting)


@atomic
def _archive_settled(fleet: Fleet, item: Mail) -> None:
    if _is_waiting(fleet, item.letter):
        mail.archive(fleet, item, "withdraw")


@atomic
def _dead_letter_malformed(fleet: Fleet, letter: Letter, cause: str) -> str:
    if not _is_waiting(fleet, letter):
        return ""
    mail.dead_letter(fleet, letter, f"malformed: {cause}")
    return f"{mail.path_of(fleet, letter)} is now a dead letter: {cause}"


@atomic
def _expire(fleet: Fleet, item: Mail) -> str:
    message, agent = item.message, item.letter.agent
    if not _is_waiting(fleet, item.letter):
        return ""
    if message.id in _answered_ids(fleet, agent):
        mail.archive(fleet, item)
        if message.type == "handoff":
            handoffs.close_thread(fleet, message, f"{agent} took over")
        return ""
    mail.dead_letter(fleet, item.letter, f"expired at {message.expires_at}")
    outcome = ""
    if message.type == "handoff":
        handoffs.record_events(fleet, message)
        try:
            if successor := handoffs.reroute(fleet, item):
                return f'the handoff "{message.subject}" went to {successor}: {agent} did not take it'
        except InputError as error:
            fleet.warn(f"{message.id} could not be rerouted: {error.message}")
        outcome = _return_to_sender(fleet, message)
    body = f"{agent} had not dealt with {message.id} by {message.expires_at}.{outcome}"
    priority = min(message.priority, "P2")
    mail.notify(fleet, message.sender, f"EXPIRED: {message.subject}", body, priority=priority, parent=message)
    return f'"{message.subject}" expired in {agent}\'s inbox'


def _return_to_sender(fleet: Fleet, handoff: Message) -> str:
    if handoffs.is_on_offer(fleet, handoff):
        ack = command("fleet ack {}", handoff.id)
        return f" It can still be taken on {handoff.machine or 'another machine'}; {ack} takes it back."
    handoffs.close_thread(fleet, handoff, f"Nobody took over from {handoff.sender}")
    return " Nobody else can take it, so the work is yours again."


@atomic
def _escalate(fleet: Fleet, agent: str, overdue: list[Message]) -> str:
    """Report each `overdue` message once: to `agent`'s supervisor, or to the sender if it has none."""
    answered = _answered_ids(fleet, agent)
    still_there = {item.message.id for item in mail.collect(fleet, [agent], [INBOX])} - answered
    ignored = [m for m in overdue if fleet.is_first("escalate", agent, m.id) and m.id in still_there]
    lead = agents.profile(fleet, agent).supervisor
    notices: dict[str, list[Message]] = {}
    for message in sorted(ignored, key=Message.urgency):
        if (recipient := lead or message.sender) not in (SYSTEM, agent):
            notices.setdefault(recipient, []).append(message)
    for recipient, messages in notices.items():
        lines = [f"- {m.priority} {m.type} from {m.sender}: {m.subject} ({m.id})" for m in messages[:10]]
        mail.notify(
            fleet,
            recipient,
            f"{_IGNORED}{agent} has left {count(len(messages), 'message')} waiting",
            "\n".join([*lines, f"See {command('fleet inbox --agent {}', agent)}."]),
            priority=messages[0].priority,
            channel="escalation" if lead else mail.RECEIPT,
            parent=messages[0],
        )
    return (
        f"notified {', '.join(notices)} that {agent} has ignored {count(len(ignored), 'message')}"
        if notices
        else ""
    )


def _overdue_since(fleet: Fleet, line: list[Task]) -> Time:
    """When a line of urgent tasks has gone too long without a claim. The first one has waited longest."""
    first = line[0]
    last_claim = fleet.store.read(task_state.CLAIMS, first.claimants) or ""
    return clock.shift(max(first.updated, last_claim), hours=OVERDUE_HOURS[first.priority])


def _report_unclaimed(fleet: Fleet, open_tasks: list[Task]) -> None:
    """Open one blocker for each submitter's urgent tasks that wait for the same workers in vain."""
    lines: dict[tuple[str, str], list[Task]] = {}
    for task in sorted(open_tasks, key=lambda task: (task.updated, task.number)):
        if task.needs_worker:
            lines.setdefault((task.submitter, task.claimants), []).append(task)
    reported = set(fleet.names(Blocker)) if lines else set()
    for line in lines.values():
        since = _overdue_since(fleet, line)
        if since < fleet.now() and not any(blockers.PREFIX + task.name in reported for task in line):
            _open_blocker(fleet, line, since)


@atomic
def _open_blocker(fleet: Fleet, line: list[Task], since: Time) -> None:
    """Once someone has taken the blocker, it is opened again only if the line changes."""
    first, others = line[0], [task.name for task in line[1:]]
    if fleet.load(Task, first.name) != first or not fleet.is_first("unclaimed", since, first.name, *others):
        return
    fleet.depend_on(Task, first.name)
    text = f'nobody has claimed {first.name} ({first.priority}), "{shorten(first.title, 80)}"'
    if others:
        text += f", or {len(others):,} more ({shorten(', '.join(others), 40)})"
    delta = Delta(
        since, "tasks", "blocker", first.submitter, text, first.name, id=blockers.PREFIX + first.name
    )
    fleet.save(delta.as_blocker(first.submitter, told=[], minutes=OVERDUE_HOURS[first.priority] * 60))


def _update_blocker(fleet: Fleet, blocker: Blocker) -> str:
    """Close a blocker if its task has ended or is no longer unclaimed, and otherwise escalate it when due."""
    task = fleet.load_or_warn(Task, blocker.task) if blocker.task else None
    if blocker.task and (not task or (blocker.is_unclaimed_task and not task.needs_worker)):
        fleet.atomically(lambda: blockers.end(fleet, blocker))
        return ""
    return blockers.escalate(fleet, blocker.name) if blockers.due(fleet, blocker) else ""


def _needs_no_action(message: Message) -> bool:
    return message.channel == mail.RECEIPT or message.type in ("review_lgtm", "handoff_complete")


def _can_escalate(message: Message) -> bool:
    """Whether to report the message if it is ignored. Blockers and synced handoffs are exempt."""
    is_exempt = _needs_no_action(message) or message.channel == handoffs.SYNCED
    return not (is_exempt or message.channel.startswith(blockers.PREFIX))


def _is_waiting(fleet: Fleet, letter: Letter) -> bool:
    return letter in fleet.store.letters(letter.agent, letter.folder, lambda name: name == letter.name)


def _answered_ids(fleet: Fleet, agent: str) -> set[str]:
    """The ids that an agent has replied to. A reply counts as an ack, since `oacp` has no ack command."""
    replies = mail.collect(fleet, [agent], [OUTBOX], containing="parent_message_id")
    return {item.message.parent_message_id for item in replies}
