"""A handoff is also an open thread in memory, which is how it reaches other machines through git.

Where the thread arrives, it becomes a message again. Taking that closes the thread, and a machine that finds
the thread closed withdraws its own copy. A fleet on a server needs none of this.
"""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..memory import clock, ids, layout, limits
from ..memory.errors import InputError
from ..memory.files import read_file
from ..memory.wording import shorten
from . import mail
from .handoff_packet import first_offer, from_steps, labelled, read_handoff
from .messages import Message, checked, write_mapping, write_message
from .project import Fleet, Lesson, Record, atomic
from .storage.store import INBOX

if TYPE_CHECKING:
    from ..memory.recall.view import View

SYNCED = "synced"
"""The channel of a handoff that came from another machine."""
_TAKE = "dreamfold fleet ack"
_LONGEST_STEPS = limits.STATEMENT_CHARACTERS - 500
_TAKERS = "fleet/takers"


@dataclass(kw_only=True)
class _Offer(Record):
    """A handoff whose thread is open, as far as this machine knows. Its name is that of `first_offer`."""

    folder = "fleet/offers"
    thread: str
    subject: str
    sender: str
    """Who hears that it was taken; nobody, if it was sent on another machine."""


def share(fleet: Fleet, handoff: Message) -> None:
    """Have the thread recorded, once."""
    key, parts = first_offer(handoff), read_handoff(handoff)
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
    return fleet.store.is_server or fleet.is_done("thread", first_offer(handoff))


def crosses_machines(fleet: Fleet) -> bool:
    return mail.has_other_machines(fleet) and fleet.layer() not in fleet.home.private_projects()


def is_on_offer(fleet: Fleet, handoff: Message) -> bool:
    """Whether any machine may still take it, however long it has waited on this one."""
    return crosses_machines(fleet) and fleet.load(_Offer, first_offer(handoff)) is not None


def note_taker(fleet: Fleet, key: str, party: str) -> None:
    fleet.store.write(_TAKERS, ids.derive(key, length=16), party)


def taker_of(fleet: Fleet, handoff: Message) -> str:
    """Who has taken it; empty if nobody has."""
    return fleet.store.read(_TAKERS, ids.derive(first_offer(handoff), length=16)) or ""


def message_id(fleet: Fleet, id: str) -> str:
    """The handoff's id, if this is the id of its thread; else `id` itself."""
    offers = fleet.load_all(_Offer) if len(id) >= ids.ENTRY_LENGTH else []
    return next((offer.name for offer in offers if offer.thread.startswith(id)), id)


def close(fleet: Fleet, handoff: Message, outcome: str) -> None:
    """End a handoff's thread, and withdraw the copies that wait here."""
    key = first_offer(handoff)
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
    from ..memory.recall.beliefs import Recall

    memory = Recall(fleet.home, [fleet.layer()])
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
    sender, target, parts = _field(thread, "From"), _field(thread, "For"), from_steps(thread.attributes.steps)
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
    note_taker(fleet, key, "someone else")
    body = f"The thread of {key} has ended: it was taken on another machine, or someone closed it."
    mail.notify(fleet, offer.sender, f"TAKEN: {offer.subject}", body, priority="P3")
    return f'the handoff "{offer.subject}" is withdrawn: its thread has ended'


def _withdraw(fleet: Fleet, offer: _Offer) -> None:
    fleet.delete(_Offer, offer.name)
    for item in mail.collect(
        fleet, fleet.store.mailboxes(), [INBOX], wanted=lambda name: "_handoff_" in name
    ):
        if first_offer(item.message) == offer.name:
            mail.archive(fleet, item, "withdraw")


def _field(thread: "View", label: str) -> str:
    return "".join(labelled(thread.attributes.steps, label)[:1])
