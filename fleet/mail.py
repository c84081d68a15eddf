"""Composes, delivers, finds and archives messages. Delivery to all recipients is atomic."""

import random
import re
from collections.abc import Callable, Iterable, Sequence
from itertools import product
from typing import NamedTuple

from ..memory import clock
from ..memory.errors import InputError
from ..memory.wording import shorten
from . import agents
from .fleet import Fleet, atomic
from .message_format import LONGEST_BODY, LONGEST_SUBJECT, Message, checked, read_message, write_message
from .names import REMOTE, SYSTEM, agent_of, has_session, pull_request
from .storage import has_other_machines
from .storage.store import ARCHIVE, COUNTERS, DEAD, INBOX, OUTBOX, Letter
from .text import checked_text, one_line

RECEIPT = "receipt"
"""The channel for notices that need no action. They are never escalated."""
DIRECTED = "directed"
"""The folder for handoffs to one machine. In a shared inbox, `oacp` or an older release would offer them."""
EVERY_FOLDER = (INBOX, DIRECTED, ARCHIVE, DEAD, OUTBOX)
MOST_RECIPIENTS = 10
_ABSENT_DAYS = 7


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
    sender: str = "",
) -> Message:
    """Build a valid message from the acting session, with a new id. `expires` is in seconds from now.

    A reply to `parent` is addressed to the session that sent `parent`.
    """
    origin, now = sender or fleet.party, fleet.now()
    sender, stamp = agent_of(origin), _stamp(now)
    if parent and parent.origin != origin:
        to = [parent.origin if party == parent.sender else party for party in to]
    route = f"from {origin} to {' '.join(to)}"
    # Use a counter: four random hex digits would collide within a busy second.
    number = fleet.store.draw("messages", first=_first_number(fleet))
    conversation = parent.conversation_id if parent else ""
    if not re.fullmatch(r"conv-\d{8}-[A-Za-z0-9._-]{1,64}-\d{1,6}", conversation):
        conversation = f"conv-{stamp[:8]}-{sender}-{number % 1_000_000}"
    if not re.fullmatch(r"[A-Za-z0-9_-]{0,64}", channel):
        raise InputError(f"{channel!r} cannot name a channel", "use up to 64 letters, digits, _ or -")
    message = Message(
        id=f"msg-{stamp}-{sender}-{number % 0x10000:04x}",
        sender=sender,
        to=tuple(map(agent_of, to)),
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
        context_keys=route if "@" in route else "",
    )
    return checked(message)


def recipients(fleet: Fleet, names: Sequence[str], *, warn: bool = True) -> list[str]:
    """Resolve typed names to addresses. Warn about recipients that may never read the message."""
    typed = [name.strip() for listed in names for name in listed.split(",") if name.strip()]
    found = list(dict.fromkeys(agents.resolve_party(fleet, name) for name in typed))
    readers = list(map(agent_of, found))
    if not 1 <= len(found) <= MOST_RECIPIENTS:
        raise InputError(f"a message needs 1 to {MOST_RECIPIENTS} recipients", "for more, publish to a topic")
    if len(found) > 1 and fleet.agent in readers:
        raise InputError("a message to several agents cannot include its sender")
    if len(set(readers)) < len(readers):
        raise InputError("the recipients name one agent twice; name either the agent or one of its sessions")
    if warn:
        for name in readers:
            _warn_if_absent(fleet, name)
    return found


def file_name(message: Message) -> str:
    return f"{_stamp(message.created_at_utc)}_{message.sender}_{message.type}_{message.id[-4:]}.yaml"


def post(fleet: Fleet, message: Message) -> Message:
    name, text = file_name(message), write_message(message)
    is_directed = message.machine and (fleet.store.is_server or not fleet.is_here(message.machine))
    for agent in message.to:
        fleet.store.make_mailbox(agent)
        fleet.store.deliver(agent, DIRECTED if is_directed else INBOX, name, text)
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
    """Send a notice from the fleet itself. Do nothing if the recipient is empty or is not a real agent."""
    if agent in ("", SYSTEM, REMOTE):
        return
    content = "notification", shorten(subject, LONGEST_SUBJECT), shorten(body, LONGEST_BODY)
    notice = compose(
        fleet, [agent], *content, priority=priority, channel=channel, parent=parent, sender=SYSTEM
    )
    post(fleet, notice)


def collect(
    fleet: Fleet,
    names: Iterable[str],
    folders: Iterable[str],
    *,
    wanted: Callable[[str], bool] = bool,
    containing: str = "",
) -> list[Mail]:
    """Parse the mail in these agents' folders, oldest first. `wanted` filters by file name."""
    found = []
    for agent, folder in product(names, folders):
        for letter in fleet.store.letters(agent, folder, wanted):
            if containing.encode() in letter.data:
                try:
                    found.append(Mail(read_message(letter.data), letter))
                except InputError as error:
                    if folder == INBOX:
                        fleet.warn(f"{path_of(fleet, letter)} is malformed: {error.message}")
    return sorted(found, key=lambda mail: (mail.message.created_at_utc, mail.letter.arrived))


def waiting(fleet: Fleet, agent: str) -> list[Message]:
    """An agent's unexpired messages on this machine, most urgent first."""
    now, messages = fleet.now(), distinct(collect(fleet, [agent], [INBOX, DIRECTED]))
    current = (one for one in messages if not one.has_expired(now) and fleet.is_here(one.machine))
    return sorted(current, key=Message.urgency)


def distinct(mail: Iterable[Mail]) -> list[Message]:
    """The messages, each once, even if it is in several folders."""
    return list({item.message.id: item.message for item in mail}.values())


def find(fleet: Fleet, id: str, *, anywhere: bool = False) -> Mail:
    """Find the acting agent's message by its id or the id's last part. The inbox is searched first."""

    def is_likely(name: str) -> bool:
        """Whether a file name ends like `id`, as those that we write do. Such files are read first."""
        return name.endswith(f"_{id[-4:]}.yaml")

    searches: list[tuple[list[str], Sequence[str], Callable[[str], bool]]] = [
        ([fleet.agent], [INBOX], bool),
        *(([fleet.agent], [folder], wanted) for wanted in (is_likely, bool) for folder in EVERY_FOLDER[1:]),
        (fleet.store.mailboxes() if anywhere else [], EVERY_FOLDER, bool),
    ]
    for names, folders, wanted in searches:
        found = collect(fleet, names, folders, wanted=wanted, containing=id)
        found = [mail for mail in found if mail.message.id == id or mail.message.id.endswith(f"-{id}")]
        if len(distinct(found)) > 1:
            raise InputError(f'"{id}" matches several messages', "give the whole id")
        if found:
            return found[0]
    raise InputError(
        f'{fleet.agent} has no message "{id}" in {fleet.project}',
        "`dreamfold fleet inbox` lists pending messages",
    )


def archive(fleet: Fleet, mail: Mail, action: str = "ack") -> None:
    if mail.letter not in fleet.moved:
        fleet.moved.add(mail.letter)
        fleet.store.move(mail.letter, ARCHIVE)
        fleet.audit(action, mail.message.id)


def withdraw(fleet: Fleet, channel: str, *names: str) -> None:
    """Archive the messages on `channel` in the inboxes of `names`, once they need no more action."""
    for item in collect(fleet, set(names) - {""}, [INBOX], containing=f"channel: {channel}\n"):
        if item.message.channel == channel:
            archive(fleet, item, "withdraw")


@atomic
def prune(fleet: Fleet, agent: str, before: str) -> int:
    """Delete an agent's archived, sent and dead messages older than `before`. Return the count."""
    pruned = 0
    for folder in (ARCHIVE, OUTBOX, DEAD):
        place = f"agents/{agent}/{folder}"
        beside = set(fleet.store.names(place))
        for letter in fleet.store.letters(agent, folder):
            # A `.retain` file is OACP's marker for a message that must be kept.
            if letter.arrived < before and f"{letter.name}.retain" not in beside:
                fleet.store.discard(letter)
                pruned += 1
                if _reason_file(letter) in beside:
                    fleet.store.remove(place, _reason_file(letter))
    return pruned


def dead_letter(fleet: Fleet, letter: Letter, reason: str) -> None:
    """Move a letter to its owner's dead letters, and store the reason in a file next to it."""
    fleet.moved.add(letter)
    fleet.store.move(letter, DEAD)
    fleet.store.write(f"agents/{letter.agent}/{DEAD}", _reason_file(letter), f"{reason}\n")
    fleet.audit("dead-letter", one_line(letter.name), reason)


def dead_letters(fleet: Fleet, agent: str) -> list[tuple[Letter, str]]:
    folder = f"agents/{agent}/{DEAD}"
    return [
        (letter, (fleet.store.read(folder, _reason_file(letter)) or "no reason was given").strip())
        for letter in fleet.store.letters(agent, DEAD)
    ]


def path_of(fleet: Fleet, letter: Letter) -> str:
    return one_line(f"projects/{fleet.project}/agents/{letter.agent}/{letter.folder}/{letter.name}")


def _warn_if_absent(fleet: Fleet, name: str) -> None:
    agent = agents.profile(fleet, name)
    since = clock.shift(fleet.now(), days=-_ABSENT_DAYS)
    if name == fleet.agent or agent.last_seen >= since or has_session(fleet.home, name, since):
        return
    if has_other_machines(fleet.home):
        fleet.warn(
            f"this message is on this machine only, where {name} has not been seen lately, and cannot arrive "
            "on another; to reach other machines, use `dreamfold fleet handoff` or set fleet_url"
        )
    if agent == agents.Agent(name=name) and name not in fleet.store.mailboxes():
        fleet.warn(f'"{name}" is new in {fleet.project}: nobody has read an inbox of that name yet')


def _first_number(fleet: Fleet) -> int:
    """Start a new counter at a random value, so that two machines are unlikely to issue the same id."""
    return 0 if fleet.store.read(COUNTERS, "messages") else random.randrange(0x10000)


def _reason_file(letter: Letter) -> str:
    return f"{one_line(letter.name).encode()[:200].decode(errors='ignore')}.reason"


def _stamp(time: str) -> str:
    return re.sub(r"\D", "", time[:19])
