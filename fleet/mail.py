"""Posting and finding messages. A message reaches every inbox and the sender's outbox, or none of them."""

import random
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..memory import clock
from ..memory.errors import InputError
from ..memory.wording import shorten
from . import agents
from .messages import (
    LONGEST_BODY,
    LONGEST_SUBJECT,
    MOST_RECIPIENTS,
    Message,
    checked,
    read_message,
    write_message,
)
from .names import REMOTE, SYSTEM, pull_request
from .pages import checked_text, one_line
from .project import Fleet
from .storage.store import ARCHIVE, DEAD, INBOX, OUTBOX, Letter

RECEIPT = "receipt"
"""The channel of notices that ask for nothing, and so never escalate."""
EVERY_FOLDER = (INBOX, ARCHIVE, DEAD, OUTBOX)


class Mail(NamedTuple):
    message: Message
    letter: Letter


def compose(
    fleet: Fleet,
    to: Sequence[str],
    type: str,
    subject: str,
    body: str,
    *,
    priority: str = "P2",
    expires: float | None = None,
    parent: Message | None = None,
    channel: str = "",
    pr: str = "",
    packet: str = "",
    sender: str = "",
) -> Message:
    """A valid message from the acting agent, with a new id. `expires` is in seconds from now."""
    sender, now = sender or fleet.agent, fleet.now()
    stamp = _stamp(now)
    # Four random digits would repeat within a busy second.
    number = fleet.next_number("messages", first=random.randrange(0x10000))
    conversation = parent.conversation_id if parent else ""
    if not re.fullmatch(r"conv-\d{8}-[A-Za-z0-9._-]{1,64}-\d{1,6}", conversation):
        conversation = f"conv-{stamp[:8]}-{sender}-{number % 1_000_000}"
    if not re.fullmatch(r"[A-Za-z0-9_-]{0,64}", channel):
        raise InputError(f"{channel!r} cannot name a channel", "use up to 64 letters, digits, _ or -")
    message = Message(
        id=f"msg-{stamp}-{sender}-{number % 0x10000:04x}",
        sender=sender,
        to=tuple(to),
        type=type,
        priority=priority,
        created_at_utc=clock.to_second(now),
        subject=one_line(checked_text(subject, "the subject", LONGEST_BODY)),
        body=checked_text(body, "the body", LONGEST_BODY),
        expires_at="" if expires is None else clock.to_second(clock.shift(now, seconds=expires + 0.999)),
        conversation_id=conversation,
        parent_message_id=parent.id if parent else "",
        channel=channel,
        related_pr=pull_request(pr)
        or (parent.related_pr if parent and parent.related_pr.isdecimal() else ""),
        related_packet=packet,
    )
    return checked(message)


def recipients(fleet: Fleet, names: Sequence[str]) -> list[str]:
    """The agents that typed names mean, with a warning for one that nobody has heard of."""
    typed = [name.strip() for listed in names for name in listed.split(",") if name.strip()]
    found = list(dict.fromkeys(agents.resolve(fleet, name) for name in typed))
    if not 1 <= len(found) <= MOST_RECIPIENTS:
        raise InputError(f"a message goes to 1 to {MOST_RECIPIENTS} agents", "for more, publish to a topic")
    if len(found) > 1 and fleet.agent in found:
        raise InputError("a message to several agents cannot include its sender")
    for name in found:
        if agents.profile(fleet, name) == agents.Agent(name=name) and name not in fleet.store.mailboxes():
            fleet.warn(f'"{name}" is new in {fleet.project}: nobody has read an inbox of that name yet')
    return found


def post(fleet: Fleet, message: Message) -> Message:
    name = f"{_stamp(message.created_at_utc)}_{message.sender}_{message.type}_{message.id[-4:]}.yaml"
    text = write_message(message)
    for agent in message.to:
        fleet.store.make_mailbox(agent)
        fleet.store.deliver(agent, INBOX, name, text)
    if message.sender not in (SYSTEM, REMOTE):
        fleet.store.deliver(message.sender, OUTBOX, name, text)
    fleet.audit("send", message.id, f"{message.type} to {', '.join(message.to)}")
    return message


def notify(
    fleet: Fleet,
    agent: str,
    subject: str,
    body: str,
    *,
    priority: str = "P2",
    channel: str = RECEIPT,
    parent: Message | None = None,
) -> None:
    """Send a notice from the fleet itself, if there is an agent to read it."""
    if agent not in ("", SYSTEM, REMOTE):
        texts = shorten(subject, LONGEST_SUBJECT), shorten(body, LONGEST_BODY)
        notice = compose(
            fleet,
            [agent],
            "notification",
            *texts,
            priority=priority,
            channel=channel,
            parent=parent,
            sender=SYSTEM,
        )
        post(fleet, notice)


def collect(
    fleet: Fleet, names: Iterable[str], folders: Iterable[str], *, named: str = "", holding: str = ""
) -> list[Mail]:
    """The readable mail in these agents' folders, oldest first, narrowed by a part of its name or text."""
    found = []
    for agent, folder in ((agent, folder) for agent in names for folder in folders):
        for letter in fleet.store.letters(agent, folder, named):
            if holding.encode() in letter.data:
                try:
                    found.append(Mail(read_message(letter.data), letter))
                except InputError as error:
                    if folder == INBOX:
                        fleet.warn(f"{place_of(fleet, letter)} is malformed: {error.message}")
    return sorted(found, key=lambda mail: (mail.message.created_at_utc, mail.letter.arrived))


def waiting(fleet: Fleet, agent: str) -> list[Message]:
    """The messages that wait for an agent, most urgent first. Expired ones are left for the sweep."""
    now, messages = fleet.now(), distinct(collect(fleet, [agent], [INBOX]))
    return sorted((message for message in messages if not message.has_expired(now)), key=Message.urgency)


def distinct(mail: Iterable[Mail]) -> list[Message]:
    """Each message once, however many folders hold it."""
    return list({item.message.id: item.message for item in mail}.values())


def find(fleet: Fleet, id: str, *, anywhere: bool = False) -> Mail:
    """The acting agent's message with this id, or with this end of an id. The inbox is looked at first."""
    places = [([fleet.agent], [folder]) for folder in EVERY_FOLDER]
    for names, folders in [*places, (fleet.store.mailboxes(), list(EVERY_FOLDER))] if anywhere else places:
        found = collect(fleet, names, folders, holding=id)
        found = [mail for mail in found if mail.message.id == id or mail.message.id.endswith(f"-{id}")]
        if len(distinct(found)) > 1:
            raise InputError(f'"{id}" fits several messages', "give the whole id")
        if found:
            return found[0]
    raise InputError(
        f'{fleet.agent} has no message "{id}" in {fleet.project}', "`dreamfold fleet inbox` lists what waits"
    )


def archive(fleet: Fleet, mail: Mail) -> None:
    if mail.letter not in fleet.archived:
        fleet.archived.add(mail.letter)
        fleet.store.move(mail.letter, ARCHIVE)
        fleet.audit("ack", mail.message.id)


def bury(fleet: Fleet, letter: Letter, reason: str) -> None:
    """Move a letter to its owner's dead letters, with the reason beside it."""
    fleet.store.move(letter, DEAD)
    fleet.store.write(f"agents/{letter.agent}/{DEAD}", _reason_file(letter), f"{reason}\n")
    fleet.audit("dead-letter", one_line(letter.name), reason)


def dead_letters(fleet: Fleet) -> list[tuple[Letter, str]]:
    folder = f"agents/{fleet.agent}/{DEAD}"
    return [
        (letter, (fleet.store.read(folder, _reason_file(letter)) or "no reason was given").strip())
        for letter in fleet.store.letters(fleet.agent, DEAD)
    ]


def place_of(fleet: Fleet, letter: Letter) -> str:
    return one_line(f"projects/{fleet.project}/agents/{letter.agent}/{letter.folder}/{letter.name}")


def _reason_file(letter: Letter) -> str:
    return f"{one_line(letter.name).encode()[:200].decode(errors='ignore')}.reason"


def _stamp(time: str) -> str:
    return re.sub(r"\D", "", time[:19])
