"""The message commands: send, check, ack, reply and wait. Reading a message does not acknowledge it."""

import time
from collections.abc import Sequence

from ..memory.errors import InputError
from ..memory.remedies import command
from ..memory.wording import count, shorten
from . import handoffs, mail, reviews
from .fleet import Fleet, atomic
from .mail import Mail
from .message_format import LONGEST_SUBJECT, TYPES, Message
from .names import SYSTEM, one_of
from .storage.store import ARCHIVE, INBOX, OUTBOX
from .sweep import SWEEP_SECONDS, sweep_if_due

_REPLY_TYPES = {"brainstorm_request": "brainstorm_followup", "brainstorm_followup": "brainstorm_followup"}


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
    is_handoff = type.lower() == "handoff"
    names = mail.recipients(fleet, to, warn=not (is_handoff and handoffs.crosses_machines(fleet)))
    if is_handoff and expires is None:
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
        raise InputError(f"a {message.type} must go to exactly one agent")
    mail.post(fleet, message)
    if message.type.startswith("review_"):
        reviews.apply_sent(fleet, message)
    elif message.type == "handoff":
        handoffs.record_offer(fleet, message)
    return message


def check(fleet: Fleet, *, every_session: bool = False) -> list[Message]:
    """List the acting agent's waiting messages. This works on a read-only home, and creates no inbox."""
    _do_upkeep(fleet, mark_present=fleet.agent in fleet.store.mailboxes())
    waiting, now = mail.waiting(fleet, fleet.agent), fleet.now()
    if not every_session and (kept := sum(message.is_reserved(fleet.party, now) for message in waiting)):
        fleet.warn(
            f"other sessions of {fleet.agent} have {count(kept, 'message')}; --all-sessions lists them"
        )
    return waiting if every_session else _for_session(fleet, waiting)


def resolve_ids(fleet: Fleet, ids: Sequence[str]) -> list[str]:
    """Deliver newly synced handoffs, then replace each handoff's thread id in `ids` with its message id."""
    with fleet.best_effort():
        handoffs.sync_threads(fleet)
    return [handoffs.resolve_id(fleet, id) for id in ids]


def sent(fleet: Fleet) -> list[Message]:
    return mail.distinct(mail.collect(fleet, [fleet.agent], [OUTBOX]))[::-1]


def thread(fleet: Fleet, id: str) -> list[Message]:
    """A message's whole conversation, oldest first."""
    message = mail.find(fleet, id, anywhere=True).message
    if not message.conversation_id:
        return [message]
    found = mail.collect(
        fleet, fleet.store.mailboxes(), mail.EVERY_FOLDER, containing=message.conversation_id
    )
    return [other for other in mail.distinct(found) if other.conversation_id == message.conversation_id]


@atomic
def ack(fleet: Fleet, ids: Sequence[str]) -> list[Message]:
    """Archive messages as dealt with. Acknowledging a handoff takes it, which only one agent can do."""
    found = {item.message.id: item for item in (mail.find(fleet, id) for id in ids)}
    for item in found.values():
        is_taken_back = item.message.type == "handoff" and handoffs.is_on_offer(fleet, item.message)
        if item.letter.folder == OUTBOX and not is_taken_back:
            raise InputError(f"{item.message.id} was sent by {fleet.agent}; only a recipient can ack it")
        _acknowledge(fleet, item)
    return [item.message for item in found.values()]


@atomic
def restore(fleet: Fleet, id: str) -> Message:
    """Move an acknowledged message back to the inbox."""
    item = mail.find(fleet, id)
    if item.message.type == "handoff":
        raise InputError("a handoff that was taken cannot be put back", "hand the work off again")
    if item.letter.folder == ARCHIVE:
        fleet.store.move(item.letter, INBOX)
        fleet.audit("restore", item.message.id)
    return item.message


@atomic
def reply(
    fleet: Fleet, id: str, body: str, *, type: str = "", subject: str = "", priority: str = ""
) -> Message:
    """Answer a message in its thread, and acknowledge it."""
    item = mail.find(fleet, id)
    parent = item.message
    if parent.sender == SYSTEM:
        raise InputError(
            "this notice came from the fleet itself", f"use {command('fleet ack {}', parent.id)}"
        )
    if item.letter.folder != OUTBOX:
        _acknowledge(fleet, item)
        if parent.type == "handoff":
            fleet.warn("replying accepts a handoff, so the work is yours; to give it back, hand it off again")
    return send(
        fleet,
        parent.to if item.letter.folder == OUTBOX else [parent.sender],
        type or _REPLY_TYPES.get(parent.type, "notification"),
        subject or shorten(f"Re: {parent.subject.removeprefix('Re: ')}", LONGEST_SUBJECT),
        body,
        priority=priority or parent.priority,
        reply_to=parent.id,
    )


def wait(fleet: Fleet, timeout: float, *, thread: str = "", type: str = "") -> list[Message]:
    """Block until a message arrives, optionally of one thread or type. Return an empty list on timeout."""
    type = type and one_of(type, TYPES, "a message type")
    start = mail.find(fleet, thread).message if thread else None
    deadline, next_sweep = time.monotonic() + timeout, 0.0
    while True:
        if time.monotonic() >= next_sweep:
            _do_upkeep(fleet, mark_present=True)
            next_sweep = time.monotonic() + SWEEP_SECONDS
        found = [
            message
            for message in _for_session(fleet, mail.waiting(fleet, fleet.agent))
            if type in ("", message.type) and _answers(message, start)
        ]
        if found or time.monotonic() >= deadline:
            return found
        fleet.store.pause(fleet.agent, max(0, deadline - time.monotonic()))


def _for_session(fleet: Fleet, messages: list[Message]) -> list[Message]:
    now = fleet.now()
    return [m for m in messages if not (m.is_reserved(fleet.party, now) or m.is_own_request(fleet.party))]


def _do_upkeep(fleet: Fleet, *, mark_present: bool) -> None:
    with fleet.best_effort():
        handoffs.sync_threads(fleet)
        if mark_present:
            fleet.atomically(fleet.mark_present)
            sweep_if_due(fleet)


def _answers(message: Message, start: Message | None) -> bool:
    if start is None or message.parent_message_id == start.id:
        return True
    return message.id != start.id and message.conversation_id == start.conversation_id != ""


def _acknowledge(fleet: Fleet, item: Mail) -> None:
    if item.message.type == "handoff":
        handoffs.take(fleet, item)
    elif item.letter.folder != ARCHIVE:
        if item.message.type.startswith("review_"):
            # Update the reviews first: a quick refresh sees another tool's message only in an inbox.
            reviews.refresh(fleet)
        mail.archive(fleet, item)
