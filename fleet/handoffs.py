"""Handoffs: work passed on with its context. One that nobody takes in time goes to the next agent."""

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
from .fleet import Fleet, Lesson, Record, atomic
from .mail import Mail
from .messages import Message, checked, list_of, text_of, write_mapping, write_message
from .names import agent_of, checked_name, is_name, may_be_same
from .storage.store import ARCHIVE, DEAD, INBOX, OUTBOX
from .text import one_line

if TYPE_CHECKING:
    from ..memory.index.view import View

Pair = tuple[str, str]

PACKET_KEYS = {
    *(
        "source_agent",
        "target_agent",
        "intent",
        "artifacts_to_review",
        "definition_of_done",
        "context_bundle",
    ),
    *("fallback_agents", "needs", "notes", "offered_to", "first_offer"),
}
"""OACP's, then our own."""

_PAIRS = {
    "files": ("files_touched", "path", "rationale"),
    "decisions": ("decisions_made", "decision", "alternatives_considered"),
    "blockers": ("blockers_hit", "blocker", "workarounds_attempted"),
}
_LABELS = {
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
_STEP = re.compile(r"^\s*[-*+] ([A-Z][a-z ]*): (.+)$", re.MULTILINE)
_FILLER = "none"
"""What some senders put in a list that has nothing to say."""

DEFAULT_EXPIRY = 4 * 3600

SYNCED = "synced"
"""The channel of a handoff that came from another machine."""
_TAKE = "dreamfold fleet ack"
_LONGEST_STEPS = limits.STATEMENT_CHARACTERS - 500
_TAKERS = "fleet/takers"


# What a handoff says, in its two forms: OACP's packet in a message, and a thread's steps in markdown.


class Handoff(NamedTuple):
    intent: str
    next_steps: Sequence[str] = ()
    files: Sequence[Pair] = ()
    """Each path, and why it was touched."""
    blockers: Sequence[Pair] = ()
    """Each with what was tried."""
    decisions: Sequence[Pair] = ()
    """Each with its alternatives."""
    done: Sequence[str] = ()
    needs: str = ""
    fallback: Sequence[str] = ()
    notes: Sequence[str] = ()
    """The lines of a handoff that was written as free text."""

    def packet(self, source: str, target: str) -> dict[str, Any]:
        bundle = {
            name: [{key: first} | ({second: rest} if rest else {}) for first, rest in getattr(self, part)]
            for part, (name, key, second) in _PAIRS.items()
        }
        optional = {
            "fallback_agents": list(self.fallback),
            "needs": self.needs,
            "notes": "\n".join(self.notes),
        }
        return {
            "source_agent": source,
            "target_agent": target,
            "intent": self.intent,
            "artifacts_to_review": [path for path, _ in self.files],
            "definition_of_done": list(self.done or [self.intent]),
            "context_bundle": bundle | {"suggested_next_steps": list(self.next_steps or [self.intent])},
        } | {key: value for key, value in optional.items() if value}

    def steps(self) -> str:
        """A markdown list, with an item for each thing said."""
        lines = []
        for part, label in _LABELS.items():
            value = getattr(self, part)
            for item in [value] if isinstance(value, str) else value:
                text = item if isinstance(item, str) else " // ".join(filter(None, item))
                lines += [f"- {label}: {text}"] if text else []
        return "\n".join(lines)


def pairs(typed: Sequence[str]) -> list[Pair]:
    """Texts typed as `THING // WHAT GOES WITH IT`."""
    parts = (one_line(item).partition(" // ") for item in typed)
    return [(first, rest) for first, _, rest in parts if first]


def read_handoff(message: Message) -> Handoff:
    packet = message.fields()
    if not (intent := text_of(packet, "intent")):
        return Handoff(message.subject, notes=_texts(message.body.splitlines()))
    bundle, notes = packet.get("context_bundle"), packet.get("notes")

    def paired(part: str) -> list[Pair]:
        name, key, second = _PAIRS[part]
        found = [
            (item, "") if isinstance(item, str) else (text_of(item, key), _joined(item, second))
            for item in list_of(bundle, name)
        ]
        return [(one_line(first), rest) for first, rest in found if first not in ("", _FILLER)]

    files = paired("files")
    artifacts = _texts(list_of(packet, "artifacts_to_review"), *(path for path, _ in files))
    return Handoff(
        intent=intent,
        next_steps=_texts(list_of(bundle, "suggested_next_steps"), intent),
        files=[*files, *pairs(artifacts)],
        blockers=paired("blockers"),
        decisions=paired("decisions"),
        done=_texts(list_of(packet, "definition_of_done"), intent),
        needs=text_of(packet, "needs"),
        fallback=_texts(list_of(packet, "fallback_agents")),
        notes=_texts(notes.splitlines() if isinstance(notes, str) else []),
    )


def _labelled(steps: str, label: str) -> list[str]:
    """The items of a markdown list that start with a label."""
    return [one_line(text) for found, text in _STEP.findall(steps) if found == label]


def _from_steps(steps: str) -> Handoff:
    values: dict[str, Any] = {part: _labelled(steps, label) for part, label in _LABELS.items()}
    values |= {part: pairs(values[part]) for part in _PAIRS}
    values |= {part: " ".join(values[part]) for part in ("intent", "needs")}
    return Handoff(**values)


def _first_offer(message: Message) -> str:
    """The id that names a handoff however often it is rerouted."""
    return text_of(message.fields(), "first_offer") or message.id


def _joined(item: object, key: str) -> str:
    return "; ".join(_texts([text_of(item, key), *list_of(item, key)]))


def _texts(items: Sequence[object], *unwanted: str) -> list[str]:
    lines = (one_line(item) for item in items if isinstance(item, str))
    return [line for line in lines if line not in ("", _FILLER, *unwanted)]


@atomic
def hand_off(
    fleet: Fleet, to: Sequence[str], parts: Handoff, *, priority: str = "P1", expires: float = DEFAULT_EXPIRY
) -> Message:
    """Offer work to the first of `to`. The others, then agents with what it needs, are next in line."""
    crosses = crosses_machines(fleet)
    target, *fallback = mail.recipients(fleet, to, warn=not crosses)
    if target == fleet.party and (fleet.session or not (fleet.store.is_server or crosses)):
        raise InputError("a handoff goes to another agent, or to another session")
    if not parts.intent:
        raise InputError("the intent is empty", "say what the next agent should achieve")
    needs = parts.needs and checked_name(parts.needs, "a capability").lower()
    parts = parts._replace(needs=needs, fallback=list(map(agent_of, fallback)))
    body, subject = write_mapping(parts.packet(fleet.agent, agent_of(target))), shorten(parts.intent, 120)
    message = mail.compose(fleet, [target], "handoff", subject, body, priority=priority, expires=expires)
    offer(fleet, mail.post(fleet, message))
    return message


@atomic
def offer(fleet: Fleet, handoff: Message) -> None:
    """Record a handoff that waits."""
    teach(fleet, handoff)
    _share(fleet, handoff)


def take(fleet: Fleet, item: Mail) -> None:
    """Make the work the acting agent's. Its sender can take it back while another machine might take it."""
    handoff, folder = item.message, item.letter.folder
    if not is_on_offer(fleet, handoff):
        leave = "leave the work: it may be another agent's by now"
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
    _note_taker(fleet, _first_offer(handoff), fleet.party)
    close(fleet, handoff, f"{fleet.agent} took over")
    if handoff.channel != SYNCED and handoff.origin != fleet.party:
        teach(fleet, handoff)
        taken = f"{fleet.party} took over the work."
        mail.notify(fleet, handoff.sender, f"TAKEN: {handoff.subject}", taken, priority="P3", parent=handoff)


def teach(fleet: Fleet, handoff: Message) -> None:
    """Record a handoff and its decisions, once however often it is rerouted."""
    parts, session = read_handoff(handoff), handoff.conversation_id or handoff.id
    source = {"session": session, "agent": handoff.sender, "ref": handoff.id}
    text = f"{handoff.sender} handed off: {shorten(parts.intent, 400)}"
    fleet.teach(text, kind="event", detail=handoff.body, **source)
    for decision, others in parts.decisions:
        fleet.teach(decision, kind="decision", why=others and f"chosen over {others}", **source)


def reroute(fleet: Fleet, expired: Mail) -> str:
    """Pass an expired handoff to the next in line, with as long to take it; return who, if anyone is left."""
    handoff, packet = expired.message, expired.message.fields()
    tried = [name for name in list_of(packet, "offered_to") if isinstance(name, str)] + [expired.letter.agent]
    line = [name for name in _line(fleet, expired) if name not in (*tried, handoff.sender, "")]
    if not line:
        return ""
    if "intent" not in packet:
        packet = {"source_agent": handoff.sender, "intent": handoff.subject, "notes": handoff.body}
    body = write_mapping(
        packet | {"target_agent": line[0], "offered_to": tried, "first_offer": _first_offer(handoff)}
    )
    span = clock.to_datetime(handoff.expires_at) - clock.to_datetime(handoff.created_at_utc)
    offer = mail.compose(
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
    mail.post(fleet, offer)
    return line[0]


def _line(fleet: Fleet, expired: Mail) -> list[str]:
    parts = read_handoff(expired.message)
    named, needs = filter(is_name, parts.fallback), parts.needs
    lead = agents.profile(fleet, expired.letter.agent).supervisor
    fleet_by_recency = sorted(agents.everyone(fleet), key=lambda agent: agent.last_seen, reverse=True)
    able = [agent for agent in fleet_by_recency if not needs or needs in agent.capabilities]
    # Without a capability to go by, the work stays within the team that it was offered to.
    others = [agent.name for agent in able if needs or (agent.supervisor == lead and agent.last_seen)]
    return [*named, *others, lead, agents.profile(fleet, expired.message.sender).supervisor]


# A handoff is also an open thread in memory, which is how it reaches other machines through git.
# Where the thread arrives, it becomes a message again. Taking that closes the thread, and a machine that
# finds
# the thread closed withdraws its own copy. A fleet on a server needs none of this.


@dataclass(kw_only=True)
class _Offer(Record):
    """A handoff whose thread is open, as far as this machine knows. Its name is that of `first_offer`."""

    folder = "fleet/offers"
    thread: str
    subject: str
    sender: str
    """Who hears that it was taken; nobody, if it was sent on another machine."""


def _share(fleet: Fleet, handoff: Message) -> None:
    """Have the thread recorded, once."""
    key, parts = _first_offer(handoff), read_handoff(handoff)
    if fleet.store.is_server or not fleet.is_first("thread", key):
        return
    header = {"Id": key, "From": handoff.sender, "For": handoff.to[0], "Priority": handoff.priority}
    if len(parts.steps()) > _LONGEST_STEPS:
        fleet.warn(f"other machines get only the first {_LONGEST_STEPS:,} characters of this handoff")
    listed = (f"- {label}: {value}" for label, value in header.items())
    steps = "\n".join([shorten(parts.steps(), _LONGEST_STEPS), *listed])
    intent = shorten(parts.intent, 300)
    text = f"Handoff from {handoff.sender} to {handoff.to[0]}: {intent} (`{_TAKE} {key}` takes it)"
    lesson = fleet.teach(text, session=key, kind="thread", agent=handoff.sender, ref=key, steps=steps)
    # If the thread cannot be recorded, the sender is warned, and the handoff is a message like any other.
    with suppress(InputError):
        if lesson:
            thread = lesson.as_event().id
            fleet.save(_Offer(name=key, thread=thread, subject=handoff.subject, sender=handoff.sender))


def is_shared(fleet: Fleet, handoff: Message) -> bool:
    return fleet.store.is_server or fleet.is_done("thread", _first_offer(handoff))


def crosses_machines(fleet: Fleet) -> bool:
    return mail.has_other_machines(fleet) and fleet.layer() not in fleet.home.private_projects()


def is_on_offer(fleet: Fleet, handoff: Message) -> bool:
    """Whether any machine may still take it, however long it has waited on this one."""
    return crosses_machines(fleet) and fleet.load(_Offer, _first_offer(handoff)) is not None


def _note_taker(fleet: Fleet, key: str, party: str) -> None:
    fleet.store.write(_TAKERS, ids.derive(key, length=16), party)


def _taker_of(fleet: Fleet, handoff: Message) -> str:
    """Who has taken it; empty if nobody has."""
    return fleet.store.read(_TAKERS, ids.derive(_first_offer(handoff), length=16)) or ""


def message_id(fleet: Fleet, id: str) -> str:
    """The handoff's id, if this is the id of its thread; else `id` itself."""
    offers = fleet.load_all(_Offer) if len(id) >= ids.ENTRY_LENGTH else []
    return next((offer.name for offer in offers if offer.thread.startswith(id)), id)


def close(fleet: Fleet, handoff: Message, outcome: str) -> None:
    """End a handoff's thread, and withdraw the copies that wait here."""
    key = _first_offer(handoff)
    if offer := fleet.load(_Offer, key):
        fleet.teach(f"{outcome}: {offer.subject}", session=key, kind="event", ref=key, closes=[offer.thread])
        _withdraw(fleet, offer)


def exchange(fleet: Fleet) -> list[str]:
    """Deliver the handoffs that a sync has brought and withdraw those that were taken; say what was done."""
    if fleet.store.is_server:
        return []
    offers = {offer.name: offer for offer in fleet.load_all(_Offer)}
    if not (offers or _mentions_a_handoff(fleet)):
        return []
    # This comes before the memory is read: a thread that is still to be recorded has not ended.
    is_all_recorded = not fleet.names(Lesson)
    from ..memory.index.current import CurrentEntries

    memory = CurrentEntries(fleet.home, [fleet.layer()])
    threads = memory.views(["thread"])
    by_key = {key: view for view in threads if _TAKE in view.text and (key := _field(view, "Id"))}
    open_ids = {view.id for view in threads}
    done = [_receive(fleet, key, view) for key, view in by_key.items() if not fleet.is_done("thread", key)]
    done += [
        _learn_of_end(fleet, key)
        for key, offer in offers.items()
        if is_all_recorded and key not in by_key and memory.resolve(offer.thread) not in open_ids
    ]
    return list(filter(None, done))


def _mentions_a_handoff(fleet: Fleet) -> bool:
    return _TAKE.encode() in (read_file(fleet.home.path(layout.file_for(fleet.layer(), "thread"))) or b"")


@atomic
def _receive(fleet: Fleet, key: str, thread: "View") -> str:
    if not fleet.is_first("thread", key):
        return ""
    sender, target, parts = (
        _field(thread, "From"),
        _field(thread, "For"),
        _from_steps(thread.attributes.steps),
    )
    subject = shorten(parts.intent, 120)
    packet, sent = write_mapping(parts.packet(sender, target)), clock.to_second(thread.first_seen)
    message = Message(key, sender, (target,), "handoff", _field(thread, "Priority"), sent, subject, packet)
    try:
        # Anyone may have edited the thread, and its id becomes a part of file names.
        if not re.fullmatch(r"[\w.-]{4,120}", key, re.ASCII):
            raise InputError("its id is not a message's")
        message = checked(message._replace(channel=SYNCED))
    except InputError as error:
        fleet.warn(f"the handoff in thread {thread.id} cannot be delivered: {error.message}")
        return ""
    fleet.save(_Offer(name=key, thread=thread.id, subject=subject, sender=""))
    fleet.store.make_mailbox(target)
    fleet.store.deliver(target, INBOX, mail.file_name(message), write_message(message))
    fleet.audit("arrive", key, f"handoff to {target}")
    return f'the handoff "{subject}" came from another machine for {target}'


@atomic
def _learn_of_end(fleet: Fleet, key: str) -> str:
    if not (offer := fleet.load(_Offer, key)):
        return ""
    _withdraw(fleet, offer)
    _note_taker(fleet, key, "someone else")
    body = f"The thread of {key} has ended: it was taken on another machine, or someone closed it."
    mail.notify(fleet, offer.sender, f"TAKEN: {offer.subject}", body, priority="P3")
    return f'the handoff "{offer.subject}" is withdrawn: its thread has ended'


def _withdraw(fleet: Fleet, offer: _Offer) -> None:
    fleet.delete(_Offer, offer.name)
    for item in mail.collect(
        fleet, fleet.store.mailboxes(), [INBOX], wanted=lambda name: "_handoff_" in name
    ):
        if _first_offer(item.message) == offer.name:
            mail.archive(fleet, item, "withdraw")


def _field(thread: "View", label: str) -> str:
    return "".join(_labelled(thread.attributes.steps, label)[:1])
