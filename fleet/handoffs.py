"""Handoffs: work passed on with its context. One that nobody takes in time goes to the next agent."""

from collections.abc import Sequence

from ..memory import clock
from ..memory.errors import ConflictError, InputError
from ..memory.wording import shorten
from . import agents, handoff_threads, mail
from .handoff_packet import Handoff, first_offer, read_handoff
from .mail import Mail
from .messages import Message, list_of, write_mapping
from .names import checked_name, is_name
from .project import Fleet, atomic
from .sessions import agent_of, may_be_same
from .storage.store import ARCHIVE, DEAD, OUTBOX

DEFAULT_EXPIRY = 4 * 3600


@atomic
def hand_off(
    fleet: Fleet, to: Sequence[str], parts: Handoff, *, priority: str = "P1", expires: float = DEFAULT_EXPIRY
) -> Message:
    """Offer work to the first of `to`. The others, then agents with what it needs, are next in line."""
    crosses = handoff_threads.crosses_machines(fleet)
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
    handoff_threads.share(fleet, handoff)


def take(fleet: Fleet, item: Mail) -> None:
    """Make the work the acting agent's. Its sender can take it back while another machine might take it."""
    handoff, folder = item.message, item.letter.folder
    if not handoff_threads.is_on_offer(fleet, handoff):
        leave = "leave the work: it may be another agent's by now"
        taker = handoff_threads.taker_of(fleet, handoff)
        if taker and not may_be_same(taker, fleet.party):
            raise ConflictError(f"{taker} has taken this handoff", leave)
        if folder in (ARCHIVE, OUTBOX):
            return
        if folder == DEAD or handoff.has_expired(fleet.now()):
            when = handoff.expires_at or clock.to_second(item.letter.arrived)
            raise ConflictError(f"this handoff expired at {when}", leave)
    if folder not in (ARCHIVE, OUTBOX):
        mail.archive(fleet, item)
    handoff_threads.note_taker(fleet, first_offer(handoff), fleet.party)
    handoff_threads.close(fleet, handoff, f"{fleet.agent} took over")
    if handoff.channel != handoff_threads.SYNCED and handoff.origin != fleet.party:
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
        packet | {"target_agent": line[0], "offered_to": tried, "first_offer": first_offer(handoff)}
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
