"""Actions that send, read and acknowledge messages, including handoffs."""

from collections.abc import Sequence
from typing import Annotated

from ...fleet import handoffs, inbox, mail
from ...fleet.fleet import Fleet
from ...fleet.handoffs import PACKET_KEYS, SYNCED, Handoff, crosses_machines, parse_pairs, read_handoff
from ...fleet.message_format import TYPES, Message, text_of
from ...fleet.names import seconds
from ...fleet.text import one_line
from ...memory.remedies import command
from ...memory.wording import count, shorten
from ..actions import Result
from .action import Expires, Priority, fleet_action, indented, lines, table

MessageId = Annotated[str, "a message's id, or its last four characters"]
Body = Annotated[str, "the text"]

_PREVIEW = 800
_SYNC = "with the daily job, or at once with `dreamfold dream && dreamfold sync`"
_NEXT = {
    "review_request": "answer with `fleet review feedback` or `fleet review lgtm`",
    "review_feedback": "see `fleet review show`, fix, then send `fleet review addressed`",
    "handoff": "`fleet ack` accepts the work; otherwise it is passed on, or returned",
}
_ESCALATED = (
    "no review rounds are left, so stop and tell your user; `fleet review close` ends it once they decide"
)


@fleet_action(
    "send", "--from codex --to claude --type question --subject 'Which port?' --body 'For staging.'"
)
def send(
    fleet: Fleet,
    *,
    to: Annotated[Sequence[str], "the recipients, up to 10; AGENT@TAG is one session"],
    type: Annotated[str, ", ".join(TYPES)] = "notification",
    subject: Annotated[str, "one line"],
    body: Body,
    priority: Priority = "P2",
    expires: Expires = "",
    reply_to: Annotated[str, "the id of the message that this answers"] = "",
    channel: Annotated[str, "a label for the receiver"] = "",
    pr: Annotated[str, "the pull request's number"] = "",
) -> Result:
    """Send a message to other agents."""
    span = seconds(expires) if expires else None
    message = inbox.send(
        fleet,
        to,
        type,
        subject,
        body,
        priority=priority,
        expires=span,
        reply_to=reply_to,
        channel=channel,
        pr=pr,
    )
    return _sent(message)


@fleet_action(
    "inbox", "--project shop --agent claude", "--all-projects", "--dead", paged=True, spans_projects=True
)
def list_inbox(
    fleet: Fleet,
    *,
    sent: Annotated[bool, "list the outbox instead"] = False,
    dead: Annotated[bool, "list the dead letters instead"] = False,
    all_sessions: Annotated[bool, "include those for the agent's other sessions"] = False,
) -> Result:
    """List pending messages, most urgent first."""
    if dead:
        letters = [
            (mail.path_of(fleet, letter), one_line(why))
            for letter, why in mail.dead_letters(fleet, fleet.agent)
        ]
        return Result(
            [{"path": path, "reason": why} for path, why in letters], table(letters, "No dead letters.")
        )
    if sent:
        return _listed(inbox.sent(fleet), f"{fleet.agent} has sent nothing in {fleet.project}.")
    found = inbox.check(fleet, every_session=all_sessions)
    return _listed(found, f"No messages for {fleet.agent} in {fleet.project}.", advise=True)


@fleet_action("show", "3f2a", "3f2a --thread", paged=True)
def show(fleet: Fleet, id: MessageId, *, thread: Annotated[bool, "its whole conversation"] = False) -> Result:
    """Show a message in full."""
    [id] = inbox.resolve_ids(fleet, [id])
    found = inbox.thread(fleet, id) if thread else [mail.find(fleet, id, anywhere=True).message]
    values = [message.to_json() for message in found]
    return Result(values if thread else values[0], "\n\n".join(_message_text(m, _body(m)) for m in found))


@fleet_action("ack", "3f2a 3f2b")
def ack(fleet: Fleet, ids: Annotated[Sequence[str], "the messages' ids"]) -> Result:
    """Archive messages as handled. Acking a handoff accepts the work."""
    done = inbox.ack(fleet, inbox.resolve_ids(fleet, ids))
    taken = [f"You have taken over: {message.subject}" for message in done if message.type == "handoff"]
    sync_note = f"Other machines are updated {_SYNC}." if taken and crosses_machines(fleet) else ""
    text = lines(f"Acked {count(len(done), 'message')}.", *taken, sync_note)
    return Result([message.to_json() for message in done], text)


@fleet_action("reply", "3f2a --body 'Port 8443.'")
def reply(
    fleet: Fleet,
    id: MessageId,
    *,
    body: Body,
    type: Annotated[str, "the reply's type, if not notification"] = "",
    subject: Annotated[str, "a new subject"] = "",
    priority: Priority = "",
) -> Result:
    """Answer a message in its thread, and ack it."""
    return _sent(inbox.reply(fleet, id, body, type=type, subject=subject, priority=priority))


@fleet_action("wait", "--timeout 10m", "--thread 3f2a")
def wait(
    fleet: Fleet,
    *,
    timeout: Annotated[str, "how long to wait"] = "50s",
    thread: Annotated[str, "only for an answer in the thread of this message or review"] = "",
    type: Annotated[str, "only for this type"] = "",
) -> Result:
    """Wait for a message, then list the pending ones."""
    found = inbox.wait(fleet, seconds(timeout), thread=thread, type=type)
    return _listed(found, f"Nothing came within {timeout}.", advise=True)._replace(failed=not found)


@fleet_action("handoff", "'Finish the refund flow' --to codex,gemini --file 'src/refund.py // half done'")
def handoff(
    fleet: Fleet,
    intent: Annotated[str, "what the next agent should achieve"],
    *,
    to: Annotated[Sequence[str], "the agents to offer it to, in order"],
    done: Annotated[Sequence[str], "a completion criterion"] = (),
    file: Annotated[Sequence[str], "PATH // why it was touched"] = (),
    decision: Annotated[Sequence[str], "DECISION // the alternatives"] = (),
    blocker: Annotated[Sequence[str], "BLOCKER // what was tried"] = (),
    next: Annotated[Sequence[str], "a suggested next step"] = (),
    needs: Annotated[str, "a capability that a fallback agent needs"] = "",
    machine: Annotated[str, "the only machine on which it is offered"] = "",
    priority: Priority = "P1",
    expires: Expires = "4h",
) -> Result:
    """Pass work on with its context. If it is not taken in time, it goes to the next agent."""
    steps, conditions = (list(filter(None, map(one_line, texts))) for texts in (next, done))
    parts = Handoff(
        one_line(intent),
        steps,
        parse_pairs(file),
        parse_pairs(blocker),
        parse_pairs(decision),
        conditions,
        needs,
        machine=machine,
    )
    message = handoffs.hand_off(fleet, to, parts, priority=priority, expires=seconds(expires))
    sent, machine = _sent(message), message.machine
    if crosses_machines(fleet) and not (machine and fleet.is_here(machine)):
        return sent._replace(text=f"{sent.text} It reaches {machine or 'other machines'} {_SYNC}.")
    return sent


def _sent(message: Message) -> Result:
    return Result(message.to_json(), f"Sent {message.id} to {', '.join(message.to)}.")


def _listed(found: list[Message], otherwise: str, *, advise: bool = False) -> Result:
    texts = [
        lines(
            _message_text(message, shorten(body := _body(message), _PREVIEW)),
            f"  the rest: {command('fleet show {}', message.id)}" if len(body) > _PREVIEW else "",
            f"  next: {_next_step(message)}" if advise and message.type in _NEXT else "",
        )
        for message in found
    ]
    return Result([message.to_json() for message in found], "\n\n".join(texts) or otherwise)


def _body(message: Message) -> str:
    """Return the body to show: a markdown list for a handoff with only known fields, else the raw text."""
    is_plain = (
        message.type == "handoff" and "intent" in (keys := message.fields().keys()) and keys <= PACKET_KEYS
    )
    return read_handoff(message).steps() if is_plain else message.body


def _next_step(message: Message) -> str:
    if message.channel == SYNCED:
        return "`fleet ack` takes the work, which comes from another machine"
    is_escalated = message.type == "review_feedback" and text_of(message.fields(), "escalation")
    return _ESCALATED if is_escalated else _NEXT[message.type]


def _message_text(message: Message, body: str) -> str:
    expiry = message.expires_at and f", expires {message.expires_at}"
    to = ", ".join(map(message.destination, message.to))
    return lines(
        f"{message.priority} {message.type} from {message.origin} to {to}: {message.subject}",
        f"  {message.id}, sent {message.created_at_utc}{expiry}",
        indented(body),
    )
