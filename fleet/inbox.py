"""What an agent does with messages: send, read, acknowledge, reply and wait. Reading acks nothing."""

import time
from collections.abc import Sequence
from contextlib import suppress

from ..memory import clock
from ..memory.errors import ConflictError, InputError
from ..memory.wording import shorten
from . import handoffs, mail, review_loop, reviews
from .mail import Mail
from .messages import LONGEST_SUBJECT, TYPES, Message
from .names import SYSTEM, one_of
from .project import Fleet, atomic
from .storage.store import ARCHIVE, DEAD, OUTBOX
from .sweep import SWEEP_SECONDS, sweep_if_due

_ANSWERS = {"brainstorm_request": "brainstorm_followup", "brainstorm_followup": "brainstorm_followup"}


@atomic
def send(
    fleet: Fleet,
    to: Sequence[str],
    type: str,
    subject: str,
    body: str,
    *,
    priority: str = "P2",
    expires: float | None = None,
    reply_to: str = "",
    channel: str = "",
    pr: str = "",
) -> Message:
    parent = mail.find(fleet, reply_to).message if reply_to else None
    names = mail.recipients(fleet, to)
    if type.lower() == "handoff" and expires is None:
        expires = handoffs.DEFAULT_EXPIRY
    message = mail.compose(
        fleet,
        names,
        type,
        subject,
        body,
        priority=priority,
        expires=expires,
        parent=parent,
        channel=channel,
        pr=pr,
    )
    if message.type.startswith("handoff") and len(names) > 1:
        raise InputError(f"a {message.type} goes to one agent")
    mail.post(fleet, message)
    if message.type.startswith("review_"):
        review_loop.admit(fleet, message)
    elif message.type == "handoff":
        handoffs.teach(fleet, message)
    return message


def check(fleet: Fleet) -> list[Message]:
    """What waits. It works on a read-only home, and makes no inbox for an agent that has none."""
    if fleet.agent in fleet.store.mailboxes():
        _look_in(fleet)
    return mail.waiting(fleet, fleet.agent)


def sent(fleet: Fleet) -> list[Message]:
    return mail.distinct(mail.collect(fleet, [fleet.agent], [OUTBOX]))[::-1]


def thread(fleet: Fleet, id: str) -> list[Message]:
    """A message's whole conversation, oldest first."""
    message = mail.find(fleet, id, anywhere=True).message
    if not message.conversation_id:
        return [message]
    found = mail.collect(fleet, fleet.store.mailboxes(), mail.EVERY_FOLDER, holding=message.conversation_id)
    return [other for other in mail.distinct(found) if other.conversation_id == message.conversation_id]


@atomic
def ack(fleet: Fleet, ids: Sequence[str]) -> list[Message]:
    """Archive messages as dealt with. For a handoff this is taking it, which only one agent can do."""
    found = {item.message.id: item for item in (mail.find(fleet, id) for id in ids)}
    for item in found.values():
        if item.letter.folder == OUTBOX:
            raise InputError(f"{item.message.id} was sent by {fleet.agent}; only a recipient can ack it")
        _settle(fleet, item)
    return [item.message for item in found.values()]


@atomic
def reply(
    fleet: Fleet, id: str, body: str, *, type: str = "", subject: str = "", priority: str = ""
) -> Message:
    """Answer a message in its thread, and acknowledge it."""
    item = mail.find(fleet, id)
    parent = item.message
    if parent.sender == SYSTEM:
        raise InputError("this notice came from the fleet itself", f"use `dreamfold fleet ack {parent.id}`")
    _settle(fleet, item)
    return send(
        fleet,
        parent.to if parent.sender == fleet.agent else [parent.sender],
        type or _ANSWERS.get(parent.type, "notification"),
        subject or shorten(f"Re: {parent.subject.removeprefix('Re: ')}", LONGEST_SUBJECT),
        body,
        priority=priority or parent.priority,
        reply_to=parent.id,
    )


def wait(fleet: Fleet, timeout: float, *, thread: str = "", type: str = "") -> list[Message]:
    """Block until something waits, optionally in one message's thread or of one type; none on timeout."""
    type = type and one_of(type, TYPES, "a message type")
    start = mail.find(fleet, thread).message if thread else None
    deadline, next_sweep = time.monotonic() + timeout, 0.0
    while True:
        if time.monotonic() >= next_sweep:
            _look_in(fleet)
            next_sweep = time.monotonic() + SWEEP_SECONDS
        found = [
            message
            for message in mail.waiting(fleet, fleet.agent)
            if type in ("", message.type) and _answers(message, start)
        ]
        if found or time.monotonic() >= deadline:
            return found
        fleet.store.pause(fleet.agent, max(0, deadline - time.monotonic()))


def _look_in(fleet: Fleet) -> None:
    with suppress(OSError):
        fleet.atomically(fleet.appear)
        sweep_if_due(fleet)


def _answers(message: Message, start: Message | None) -> bool:
    if start is None or message.parent_message_id == start.id:
        return True
    return message.id != start.id and message.conversation_id == start.conversation_id != ""


def _settle(fleet: Fleet, item: Mail) -> None:
    message, folder = item.message, item.letter.folder
    if folder in (ARCHIVE, OUTBOX):
        return
    if message.type == "handoff":
        if folder == DEAD or message.has_expired(fleet.now()):
            raise ConflictError(
                f"this handoff expired at {message.expires_at or clock.to_second(item.letter.arrived)}",
                "leave the work: it may be another agent's by now",
            )
        handoffs.teach(fleet, message)
        taken = f"{fleet.agent} took over the work."
        mail.notify(fleet, message.sender, f"TAKEN: {message.subject}", taken, priority="P3", parent=message)
    if message.type in (reviews.ADDRESSED, reviews.LGTM, reviews.FEEDBACK):
        for review in reviews.reviews(fleet, [fleet.agent]):
            if message in review.steps:
                reviews.conclude(fleet, review)
    mail.archive(fleet, item)
