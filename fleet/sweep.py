"""What time does to a fleet: expiry, rerouting, escalation and lapsed leases.

Each thing is looked for without a lock, then checked again and done in a change of its own, so any
number of sweeps can run at once and do it only once.
"""

from ..memory import clock
from ..memory.clock import Time
from ..memory.errors import DreamfoldError, InputError
from ..memory.home import Home
from ..memory.wording import count
from . import agents, handoffs, locks, mail, reviews, tasks
from .mail import Mail
from .messages import Message, read_message
from .names import SYSTEM
from .project import Fleet, Lesson, atomic
from .storage import fleet_projects
from .storage.store import INBOX, OUTBOX, Letter

PATIENCE_HOURS = {"P0": 0.25, "P1": 2, "P2": 24, "P3": 72}
"""How long a message may wait before it counts as ignored."""
SWEEP_SECONDS = 15
_GRACE_SECONDS = 60
"""A file that looks malformed may be one that someone is still writing."""


def sweep(home: Home, now: Time) -> list[str]:
    """Sweep every project, and return a sentence for each thing done. One project's fault stops no other."""
    ahead = (clock.to_datetime(now) - clock.to_datetime(clock.now())).total_seconds()
    done, faults = [], []
    for project in fleet_projects(home):
        try:
            done += [f"{project}: {line}" for line in sweep_project(Fleet(home, project, ahead=ahead))]
        except (DreamfoldError, OSError) as error:
            faults.append(f"{project} could not be swept: {error}")
    if faults:
        raise DreamfoldError("; ".join(faults), "the other projects were swept")
    return done


def sweep_if_due(reader: Fleet) -> None:
    """There is no daemon, so those who look for mail take turns to sweep. Malformed files stay in sight."""
    fleet = Fleet(reader.home, reader.project, ahead=reader.ahead)
    if _take_turn(fleet):
        sweep_project(fleet, bury_malformed=False)


def sweep_project(fleet: Fleet, *, bury_malformed: bool = True) -> list[str]:
    # Even an empty change finishes one that a killed process left half made.
    fleet.atomically(lambda: None)
    now = fleet.now()
    done = [line for agent in fleet.store.mailboxes() for line in _sweep_inbox(fleet, agent, bury_malformed)]
    done += [
        tasks.recover(fleet, task.name) for task in fleet.load_all(tasks.Task) if _has_stalled(task, now)
    ]
    done += [locks.recover(fleet, lock.name) for lock in fleet.load_all(locks.Lock) if lock.has_lapsed(now)]
    done += [
        _conclude(fleet, review)
        for review in reviews.reviews(fleet)
        if len(review.steps) > 1 and not fleet.is_done("conclude", review.id, review.steps[-1].id)
    ]
    if lessons := fleet.load_all(Lesson):
        fleet.record_lessons(lessons)
    return [sentence for sentence in done if sentence]


@atomic
def _take_turn(fleet: Fleet) -> bool:
    last, now = fleet.store.read("fleet", "swept") or "", fleet.now()
    if clock.shift(now, seconds=-SWEEP_SECONDS) < last <= now:
        return False
    fleet.store.write("fleet", "swept", now)
    return True


def _sweep_inbox(fleet: Fleet, agent: str, bury_malformed: bool) -> list[str]:
    now, done, overdue = fleet.now(), [], []
    for letter in fleet.store.letters(agent, INBOX):
        try:
            message = read_message(letter.data)
        except InputError as error:
            if bury_malformed and letter.arrived < clock.shift(now, seconds=-_GRACE_SECONDS):
                done.append(_bury_malformed(fleet, letter, error.message))
            continue
        patience = clock.shift(now, hours=-PATIENCE_HOURS[message.priority])
        if message.has_expired(now):
            done.append(_expire(fleet, Mail(message, letter)))
        elif message.channel != mail.RECEIPT and message.created_at_utc <= clock.to_second(patience):
            overdue.append(message)
    return [*done, _escalate(fleet, agent, overdue)] if overdue else done


@atomic
def _bury_malformed(fleet: Fleet, letter: Letter, cause: str) -> str:
    if not _is_waiting(fleet, letter):
        return ""
    mail.bury(fleet, letter, f"malformed: {cause}")
    return f"{mail.place_of(fleet, letter)} is now a dead letter: {cause}"


@atomic
def _expire(fleet: Fleet, item: Mail) -> str:
    message, agent = item.message, item.letter.agent
    if not _is_waiting(fleet, item.letter):
        return ""
    if message.id in _answered(fleet, agent):
        mail.archive(fleet, item)
        return ""
    mail.bury(fleet, item.letter, f"expired at {message.expires_at}")
    if message.type == "handoff":
        handoffs.teach(fleet, message)
        if heir := _reroute(fleet, item):
            return f'the handoff "{message.subject}" went to {heir}: {agent} did not take it'
    left = " Nobody else can take it, so the work is yours again." if message.type == "handoff" else ""
    body = f"{agent} had not dealt with {message.id} by {message.expires_at}.{left}"
    priority = min(message.priority, "P2")
    mail.notify(fleet, message.sender, f"EXPIRED: {message.subject}", body, priority=priority, parent=message)
    return f'"{message.subject}" expired in {agent}\'s inbox'


def _reroute(fleet: Fleet, item: Mail) -> str:
    try:
        return handoffs.reroute(fleet, item)
    except InputError as error:
        fleet.warn(f"{item.message.id} could not be rerouted: {error.message}")
        return ""


@atomic
def _escalate(fleet: Fleet, agent: str, overdue: list[Message]) -> str:
    """Tell an agent's supervisor, or else the senders, of the messages that it has ignored; once for each."""
    answered = _answered(fleet, agent)
    still_there = {item.message.id for item in mail.collect(fleet, [agent], [INBOX])} - answered
    ignored = [m for m in overdue if m.id in still_there and fleet.is_first("escalate", agent, m.id)]
    lead = agents.profile(fleet, agent).supervisor
    told: dict[str, list[Message]] = {}
    for message in sorted(ignored, key=Message.urgency):
        if (listener := lead or message.sender) not in (SYSTEM, agent):
            told.setdefault(listener, []).append(message)
    for listener, messages in told.items():
        lines = [f"- {m.priority} {m.type} from {m.sender}: {m.subject} ({m.id})" for m in messages[:10]]
        mail.notify(
            fleet,
            listener,
            f"IGNORED: {agent} has left {count(len(messages), 'message')} waiting",
            "\n".join([*lines, f"See `dreamfold fleet inbox --agent {agent}`."]),
            priority=messages[0].priority,
            channel="escalation" if lead else mail.RECEIPT,
            parent=messages[0],
        )
    return f"told {', '.join(told)} that {agent} has ignored {count(len(ignored), 'message')}" if told else ""


@atomic
def _conclude(fleet: Fleet, review: reviews.Review) -> str:
    if not fleet.is_first("conclude", review.id, review.steps[-1].id):
        return ""
    return f'the review "{review.subject}" went to a supervisor' if reviews.conclude(fleet, review) else ""


def _has_stalled(task: tasks.Task, now: Time) -> bool:
    return task.state == "working" and task.has_lapsed(now)


def _is_waiting(fleet: Fleet, letter: Letter) -> bool:
    return letter in fleet.store.letters(letter.agent, INBOX, letter.name)


def _answered(fleet: Fleet, agent: str) -> set[str]:
    """What an agent has replied to. One that uses `oacp` has no command with which to acknowledge."""
    replies = mail.collect(fleet, [agent], [OUTBOX], holding="parent_message_id")
    return {item.message.parent_message_id for item in replies}
