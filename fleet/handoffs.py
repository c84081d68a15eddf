"""Handoffs: work passed to another agent with its context, and rerouted if it is not taken in time.

A handoff is a message whose body is an OACP packet. It is also recorded as an open thread in memory, so that
git sync carries it to other machines, where it is delivered as a message again. Taking it closes the thread,
and each machine that sees the thread closed withdraws its copy. A fleet on a server uses no threads.
A handoff that names a machine is delivered only there, and its thread is in no other machine's brief.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from ..memory import clock, ids, layout, limits
from ..memory.errors import ConflictError, InputError
from ..memory.files import read_file
from ..memory.wording import shorten
from . import agents, mail
from .fleet import MACHINES, Fleet, Lesson, Record, atomic
from .mail import Mail
from .message_format import OLD_DAYS, Message, checked, list_of, text_of, write_mapping, write_message
from .names import agent_of, checked_name, is_name, may_be_same
from .storage import fleet_projects, has_other_machines, open_store
from .storage.store import ARCHIVE, DEAD, INBOX, OUTBOX
from .text import checked_text, one_line

if TYPE_CHECKING:
    from ..memory.index.view import View

Pair = tuple[str, str]

DEFAULT_EXPIRY = 4 * 3600
SYNCED = "synced"
"""The channel of a handoff that came from another machine."""

_OACP_KEYS = {"source_agent", "target_agent", "intent", "artifacts_to_review", "definition_of_done"}
_OWN_KEYS = {"fallback_agents", "needs", "notes", "offered_to", "first_offer", "target_machine"}
PACKET_KEYS = {*_OACP_KEYS, "context_bundle", *_OWN_KEYS}
_PAIRS = {
    "files": ("files_touched", "path", "rationale"),
    "decisions": ("decisions_made", "decision", "alternatives_considered"),
    "blockers": ("blockers_hit", "blocker", "workarounds_attempted"),
}
"""Maps a `Handoff` field to the name of its list in the packet and the two keys of each list item."""
_LABELS = {
    "machine": "Machine",
    "intent": "Intent",
    "next_steps": "Next",
    "files": "File",
    "blockers": "Blocker",
    "decisions": "Decision",
    "done": "Done when",
    "needs": "Needs",
    "fallback": "Next in line",
    "notes": "Note",
}
"""The label of each `Handoff` field in a thread's markdown steps."""
_STEP = re.compile(r"^\s*[-*+] ([A-Z][a-z ]*): (.+)$", re.MULTILINE)
_PLACEHOLDER = "none"
"""Some senders write this instead of an empty list."""
_ACK = "dreamfold fleet ack"
_LONGEST_STEPS = limits.STATEMENT_CHARACTERS - 500
_SUBJECT_CHARACTERS = 120
_TAKERS = "fleet/takers"


class Handoff(NamedTuple):
    """The content of a handoff. A message stores it as YAML (`body`), and a thread as markdown (`steps`)."""

    intent: str
    next_steps: Sequence[str] = ()
    files: Sequence[Pair] = ()
    """Each path, and why it was touched."""
    blockers: Sequence[Pair] = ()
    """Each blocker, and what was tried."""
    decisions: Sequence[Pair] = ()
    """Each decision, and the alternatives that were considered."""
    done: Sequence[str] = ()
    needs: str = ""
    fallback: Sequence[str] = ()
    notes: Sequence[str] = ()
    """The lines of a handoff that was written as free text."""
    machine: str = ""

    @property
    def subject(self) -> str:
        return shorten(self.intent, _SUBJECT_CHARACTERS)

    def body(self, source: str, target: str) -> str:
        """Format it as an OACP packet in YAML."""
        bundle = {
            name: [{key: first} | ({second: rest} if rest else {}) for first, rest in getattr(self, part)]
            for part, (name, key, second) in _PAIRS.items()
        }
        packet = {
            "source_agent": source,
            "target_agent": target,
            "intent": self.intent,
            "artifacts_to_review": [path for path, _ in self.files],
            "definition_of_done": list(self.done or [self.intent]),
            "context_bundle": bundle | {"suggested_next_steps": list(self.next_steps or [self.intent])},
        }
        extra = {"fallback_agents": list(self.fallback), "needs": self.needs, "notes": "\n".join(self.notes)}
        extra["target_machine"] = self.machine
        return write_mapping(packet | {key: value for key, value in extra.items() if value})

    def steps(self) -> str:
        """Format it as a markdown list of labelled items. `_parse_steps` is the inverse."""
        lines = []
        for part, label in _LABELS.items():
            value = getattr(self, part)
            for item in [value] if isinstance(value, str) else value:
                text = item if isinstance(item, str) else " // ".join(filter(None, item))
                lines += [f"- {label}: {text}"] if text else []
        return "\n".join(lines)


@dataclass(kw_only=True)
class _Offer(Record):
    """A handoff whose thread in memory was open at the last check. Its `name` is the `_original_id`."""

    folder = "fleet/offers"
    thread: str
    subject: str
    sender: str
    """The agent to notify when it is taken; empty if it was sent from another machine."""


def parse_pairs(typed: Sequence[str]) -> list[Pair]:
    """Split each `FIRST // SECOND` into a pair. The second half is optional."""
    parts = (one_line(item).partition(" // ") for item in typed)
    return [(first, rest) for first, _, rest in parts if first]


def read_handoff(message: Message) -> Handoff:
    """Parse a message's packet. A body that is free text becomes the notes."""
    packet = message.fields()
    if not (intent := text_of(packet, "intent")):
        return Handoff(message.subject, notes=_clean_lines(message.body.splitlines()))
    bundle, notes = packet.get("context_bundle"), packet.get("notes")

    def paired(part: str) -> list[Pair]:
        name, key, second = _PAIRS[part]
        found = [
            (item, "") if isinstance(item, str) else (text_of(item, key), _joined_field(item, second))
            for item in list_of(bundle, name)
        ]
        return [(one_line(first), rest) for first, rest in found if first not in ("", _PLACEHOLDER)]

    files = paired("files")
    artifacts = _clean_lines(list_of(packet, "artifacts_to_review"), *(path for path, _ in files))
    return Handoff(
        intent=intent,
        next_steps=_clean_lines(list_of(bundle, "suggested_next_steps"), intent),
        files=[*files, *parse_pairs(artifacts)],
        blockers=paired("blockers"),
        decisions=paired("decisions"),
        done=_clean_lines(list_of(packet, "definition_of_done"), intent),
        needs=text_of(packet, "needs"),
        fallback=_clean_lines(list_of(packet, "fallback_agents")),
        notes=_clean_lines(notes.splitlines() if isinstance(notes, str) else []),
        machine=message.machine,
    )


@atomic
def hand_off(
    fleet: Fleet, to: Sequence[str], parts: Handoff, *, priority: str = "P1", expires: float = DEFAULT_EXPIRY
) -> Message:
    """Offer work to the first agent in `to`. The others are fallbacks in case the offer expires."""
    crosses = crosses_machines(fleet)
    target, *fallback = mail.recipients(fleet, to, warn=not crosses)
    if target == fleet.party and (fleet.session or not (fleet.store.is_server or crosses)):
        raise InputError("a handoff must go to another agent, or to another session")
    if not parts.intent:
        raise InputError("the intent is empty", "say what the next agent should achieve")
    needs = parts.needs and checked_name(parts.needs, "a capability").lower()
    parts = parts._replace(needs=needs, fallback=list(map(agent_of, fallback)))
    parts = parts._replace(machine=parts.machine and _resolve_machine(fleet, parts.machine))
    subject, body = parts.subject, parts.body(fleet.agent, agent_of(target))
    message = mail.compose(fleet, [target], "handoff", subject, body, priority=priority, expires=expires)
    record_offer(fleet, mail.post(fleet, message))
    return message


@atomic
def record_offer(fleet: Fleet, handoff: Message) -> None:
    """Record the events and the thread of a handoff that is waiting. Idempotent."""
    record_events(fleet, handoff)
    _open_thread(fleet, handoff)


def take(fleet: Fleet, item: Mail) -> None:
    """Assign a handoff to the acting agent. Its sender can take it back while `is_on_offer` is true."""
    handoff, folder = item.message, item.letter.folder
    is_offered = is_on_offer(fleet, handoff)
    is_taken_back = is_offered and fleet.agent == handoff.sender and folder != mail.DIRECTED
    if not (fleet.is_here(handoff.machine) or is_taken_back):
        raise ConflictError(
            f"this handoff is for the machine {handoff.machine}", "do not start the work here"
        )
    if not is_offered:
        leave = "do not start the work: another agent may have it by now"
        taker = _taker_of(fleet, handoff)
        if taker and not may_be_same(taker, fleet.party):
            raise ConflictError(f"{taker} has taken this handoff", leave)
        if folder in (ARCHIVE, OUTBOX):
            return
        if folder == DEAD or handoff.has_expired(fleet.now()):
            when = handoff.expires_at or clock.to_second(item.letter.arrived)
            raise ConflictError(f"this handoff expired at {when}", leave)
    if folder not in (ARCHIVE, OUTBOX):
        mail.archive(fleet, item)
    _save_taker(fleet, _original_id(handoff), fleet.party)
    close_thread(fleet, handoff, f"{fleet.agent} took over")
    if handoff.channel != SYNCED and handoff.origin != fleet.party:
        record_events(fleet, handoff)
        taken = f"{fleet.party} took over the work."
        mail.notify(fleet, handoff.sender, f"TAKEN: {handoff.subject}", taken, priority="P3", parent=handoff)


def record_events(fleet: Fleet, handoff: Message) -> None:
    """Record a handoff and its decisions as memory events. Idempotent, even across reroutes."""
    parts, session = read_handoff(handoff), handoff.conversation_id or handoff.id
    source: dict[str, Any] = {"session": session, "agent": handoff.sender, "ref": handoff.id}
    text = f"{handoff.sender} handed off: {shorten(parts.intent, 400)}"
    fleet.defer_activity(text, detail=handoff.body, **source)
    for decision, others in parts.decisions:
        fleet.defer_event(decision, kind="decision", why=others and f"chosen over {others}", **source)


def reroute(fleet: Fleet, expired: Mail) -> str:
    """Resend an expired handoff to the next candidate, with the same time limit. Return that agent, or ""."""
    handoff, packet = expired.message, expired.message.fields()
    tried = [name for name in list_of(packet, "offered_to") if isinstance(name, str)] + [expired.letter.agent]
    line = [name for name in _next_in_line(fleet, expired) if name not in (*tried, handoff.sender, "")]
    if not line:
        return ""
    if "intent" not in packet:
        packet = {"source_agent": handoff.sender, "intent": handoff.subject, "notes": handoff.body}
    body = write_mapping(
        packet | {"target_agent": line[0], "offered_to": tried, "first_offer": _original_id(handoff)}
    )
    span = clock.to_datetime(handoff.expires_at) - clock.to_datetime(handoff.created_at_utc)
    message = mail.compose(
        fleet,
        line[:1],
        "handoff",
        handoff.subject,
        body,
        priority=handoff.priority,
        expires=max(span.total_seconds() - 1, 60),
        parent=handoff,
        sender=handoff.origin,
    )
    mail.post(fleet, message)
    return line[0]


def is_shared(fleet: Fleet, handoff: Message) -> bool:
    """Whether nothing is left to do to share the handoff: its thread exists, or the fleet is on a server."""
    return fleet.store.is_server or fleet.is_done("thread", _original_id(handoff))


def crosses_machines(fleet: Fleet) -> bool:
    """Whether this project's handoffs reach other machines through git sync."""
    return has_other_machines(fleet.home) and fleet.layer() not in fleet.home.private_projects()


def is_on_offer(fleet: Fleet, handoff: Message) -> bool:
    """Whether another machine may still take the handoff, even if it has expired on this one."""
    if handoff.machine and fleet.is_here(handoff.machine):
        return False
    return crosses_machines(fleet) and fleet.load(_Offer, _original_id(handoff)) is not None


def resolve_id(fleet: Fleet, id: str) -> str:
    """Convert the id of a handoff's thread to the handoff's id. Return any other id unchanged."""
    offers = fleet.load_all(_Offer) if len(id) >= ids.ENTRY_LENGTH else []
    return next((offer.name for offer in offers if offer.thread.startswith(id)), id)


def close_thread(fleet: Fleet, handoff: Message, outcome: str) -> None:
    """Close a handoff's thread, and withdraw its copies from this machine's inboxes."""
    if offer := fleet.load(_Offer, _original_id(handoff)):
        _close(fleet, offer, outcome)


def sync_threads(fleet: Fleet) -> list[str]:
    """Deliver handoffs from newly synced threads, and withdraw those whose thread has closed or is old.

    Return a line for each action.
    """
    if fleet.store.is_server:
        return []
    offers = {offer.name: offer for offer in fleet.load_all(_Offer)}
    if not (offers or _mentions_a_handoff(fleet)):
        return []
    # A thread that is not written yet would look closed. So check for unwritten events before reading
    # memory, and withdraw nothing if there are any.
    is_all_recorded = not fleet.names(Lesson)
    from ..memory.index.current import CurrentEntries

    memory = CurrentEntries(fleet.home, [fleet.layer()])
    threads = memory.views(["thread"])
    by_key = {key: view for view in threads if _ACK in view.text and (key := _thread_field(view, "Id"))}
    open_ids = {view.id for view in threads}
    here = {key: view for key, view in by_key.items() if fleet.is_here(_thread_field(view, "Machine"))}
    done = [_receive(fleet, key, view) for key, view in here.items() if not fleet.is_done("thread", key)]
    since = clock.shift(fleet.now(), days=-OLD_DAYS)
    done += [
        _give_up(fleet, key) for key, view in by_key.items() if key in offers and view.first_seen < since
    ]
    done += [
        _withdraw_ended(fleet, key)
        for key, offer in offers.items()
        if is_all_recorded and key not in by_key and memory.resolve(offer.thread) not in open_ids
    ]
    return list(filter(None, done))


def _labelled_items(steps: str, label: str) -> list[str]:
    """The values of the `- LABEL: value` items in a markdown list."""
    return [one_line(text) for found, text in _STEP.findall(steps) if found == label]


def _parse_steps(steps: str) -> Handoff:
    values: dict[str, Any] = {part: _labelled_items(steps, label) for part, label in _LABELS.items()}
    values |= {part: parse_pairs(values[part]) for part in _PAIRS}
    values |= {part: " ".join(values[part]) for part in ("intent", "needs", "machine")}
    return Handoff(**values)


def _original_id(message: Message) -> str:
    """The id of the handoff's first message, which stays the same when the handoff is rerouted."""
    return text_of(message.fields(), "first_offer") or message.id


def _joined_field(item: object, key: str) -> str:
    """Return `item[key]`, which is a string or a list of strings, as one line."""
    return "; ".join(_clean_lines([text_of(item, key), *list_of(item, key)]))


def _clean_lines(items: Sequence[object], *unwanted: str) -> list[str]:
    lines = (one_line(item) for item in items if isinstance(item, str))
    return [line for line in lines if line not in ("", _PLACEHOLDER, *unwanted)]


def _next_in_line(fleet: Fleet, expired: Mail) -> list[str]:
    """Candidates for an expired handoff, in order: named fallbacks, suitable agents, supervisors."""
    parts = read_handoff(expired.message)
    named, needs = filter(is_name, parts.fallback), parts.needs
    if parts.machine:
        # Which agents run there is unknown, and a thread names only the first one.
        return list(named) if fleet.store.is_server or fleet.is_here(parts.machine) else []
    lead = agents.profile(fleet, expired.letter.agent).supervisor
    fleet_by_recency = sorted(agents.everyone(fleet), key=lambda agent: agent.last_seen, reverse=True)
    able = [agent for agent in fleet_by_recency if not needs or needs in agent.capabilities]
    # With no required capability, use only agents that have acted and share the recipient's supervisor.
    others = [agent.name for agent in able if needs or (agent.supervisor == lead and agent.last_seen)]
    return [*named, *others, lead, agents.profile(fleet, expired.message.sender).supervisor]


def _resolve_machine(fleet: Fleet, typed: str) -> str:
    """Return the known spelling of a machine's name. Warn if it is unknown; raise if it is out of reach."""
    from ..memory.ledger.run_files import read_ledger

    home, name = fleet.home, one_line(checked_text(typed, "the machine's name", 50))
    if not (fleet.is_here(name) or fleet.store.is_server or crosses_machines(fleet)):
        raise InputError(
            f'a handoff in {fleet.project} cannot leave this machine, "{home.settings.machine}"',
            "set a remote and keep the project shared, or set fleet_url to a Redis server",
        )
    known = {home.settings.machine, *(run.machine for run in read_ledger(home))}
    known.update(*(open_store(home, project).names(MACHINES) for project in fleet_projects(home)))
    spellings = {machine.lower(): machine for machine in sorted(known) if machine}
    if name.lower() not in spellings:
        fleet.warn(f'no known machine is named "{name}"; the known ones are {", ".join(spellings.values())}')
    return spellings.get(name.lower(), name)


def _open_thread(fleet: Fleet, handoff: Message) -> None:
    """Record the thread that carries a handoff to other machines. Idempotent."""
    key, parts = _original_id(handoff), read_handoff(handoff)
    if fleet.store.is_server or not fleet.is_first("thread", key):
        return
    header = {"Id": key, "From": handoff.sender, "For": handoff.to[0], "Priority": handoff.priority}
    if len(parts.steps()) > _LONGEST_STEPS:
        fleet.warn(f"other machines get only the first {_LONGEST_STEPS:,} characters of this handoff")
    listed = (f"- {label}: {value}" for label, value in header.items())
    steps = "\n".join([shorten(parts.steps(), _LONGEST_STEPS), *listed])
    intent = shorten(parts.intent, 300)
    text = f"Handoff from {handoff.sender} to {handoff.to[0]}: {intent} (`{_ACK} {key}` takes it)"
    lesson = fleet.defer_event(
        text, session=key, machine=parts.machine, kind="thread", agent=handoff.sender, ref=key, steps=steps
    )
    # If the thread is not a valid event, `record_lessons` warns the sender and the handoff stays local.
    with suppress(InputError):
        if lesson:
            thread = lesson.as_event().id
            fleet.save(_Offer(name=key, thread=thread, subject=handoff.subject, sender=handoff.sender))


def _save_taker(fleet: Fleet, key: str, party: str) -> None:
    fleet.store.write(_TAKERS, ids.derive(key, length=16), party)


def _taker_of(fleet: Fleet, handoff: Message) -> str:
    """The address of whoever took the handoff; empty if nobody has."""
    return fleet.store.read(_TAKERS, ids.derive(_original_id(handoff), length=16)) or ""


def _mentions_a_handoff(fleet: Fleet) -> bool:
    """A quick search of the project's threads file, to avoid loading the index."""
    return _ACK.encode() in (read_file(fleet.home.path(layout.file_for(fleet.layer(), "thread"))) or b"")


@atomic
def _receive(fleet: Fleet, key: str, thread: "View") -> str:
    if not fleet.is_first("thread", key):
        return ""
    sender, target, priority = (_thread_field(thread, label) for label in ("From", "For", "Priority"))
    parts, sent = _parse_steps(thread.attributes.steps), clock.to_second(thread.first_seen)
    subject, body = parts.subject, parts.body(sender, target)
    message = Message(key, sender, (target,), "handoff", priority, sent, subject, body, channel=SYNCED)
    try:
        # Validate the id: it goes into file names, and the thread may have been edited by hand.
        if not re.fullmatch(r"[\w.-]{4,120}", key, re.ASCII):
            raise InputError("its id is not a message's")
        message = checked(message)
    except InputError as error:
        fleet.warn(f"the handoff in thread {thread.id} cannot be delivered: {error.message}")
        return ""
    fleet.save(_Offer(name=key, thread=thread.id, subject=subject, sender=""))
    fleet.store.make_mailbox(target)
    fleet.store.deliver(target, INBOX, mail.file_name(message), write_message(message))
    fleet.audit("arrive", key, f"handoff to {target}")
    return f'the handoff "{subject}" came from another machine for {target}'


@atomic
def _withdraw_ended(fleet: Fleet, key: str) -> str:
    if not (offer := fleet.load(_Offer, key)):
        return ""
    _withdraw(fleet, offer)
    _save_taker(fleet, key, "someone else")
    body = f"The thread of {key} has ended: it was taken on another machine, or someone closed it."
    mail.notify(fleet, offer.sender, f"TAKEN: {offer.subject}", body, priority="P3")
    return f'the handoff "{offer.subject}" is withdrawn: its thread has ended'


@atomic
def _give_up(fleet: Fleet, key: str) -> str:
    """Close the thread of a handoff from this machine, once its last offer here has expired."""
    offer, now = fleet.load(_Offer, key), fleet.now()
    if not (offer and offer.sender) or not all(one.message.has_expired(now) for one in _copies(fleet, key)):
        return ""
    _close(fleet, offer, f"Nobody took over from {offer.sender}")
    body = f"No machine has reported taking {key} in {OLD_DAYS} days, so the work is yours again."
    mail.notify(fleet, offer.sender, f"EXPIRED: {offer.subject}", body)
    return f'the handoff "{offer.subject}" is withdrawn: nobody took it'


def _close(fleet: Fleet, offer: _Offer, outcome: str) -> None:
    text = f"{outcome}: {offer.subject}"
    fleet.defer_activity(text, session=offer.name, ref=offer.name, closes=[offer.thread])
    _withdraw(fleet, offer)


def _withdraw(fleet: Fleet, offer: _Offer) -> None:
    fleet.delete(_Offer, offer.name)
    for item in _copies(fleet, offer.name):
        mail.archive(fleet, item, "withdraw")


def _copies(fleet: Fleet, key: str) -> list[Mail]:
    folders = INBOX, mail.DIRECTED
    found = mail.collect(fleet, fleet.store.mailboxes(), folders, wanted=lambda name: "_handoff_" in name)
    return [item for item in found if _original_id(item.message) == key]


def _thread_field(thread: "View", label: str) -> str:
    return "".join(_labelled_items(thread.attributes.steps, label)[:1])
