"""Handoffs: work passed on with its context. One that nobody takes in time goes to the next agent."""

from collections.abc import Sequence

from ..memory import clock
from ..memory.errors import InputError
from ..memory.wording import shorten
from . import agents, mail
from .mail import Mail
from .messages import Message, list_of, text_of, write_mapping
from .names import checked_name, is_name
from .pages import one_line
from .project import Fleet, atomic

DEFAULT_EXPIRY = 4 * 3600
_NONE = "none"
"""OACP allows no empty list in a handoff packet."""


@atomic
def hand_off(
    fleet: Fleet,
    to: Sequence[str],
    intent: str,
    *,
    done: Sequence[str] = (),
    files: Sequence[str] = (),
    decisions: Sequence[str] = (),
    blockers: Sequence[str] = (),
    next_steps: Sequence[str] = (),
    needs: str = "",
    priority: str = "P1",
    expires: float = DEFAULT_EXPIRY,
) -> Message:
    """Offer work to the first of `to`. The others, then agents that can do what it `needs`, are next in line.

    A file, decision or blocker may add its reason, alternatives or workarounds after ` // `.
    """
    target, *fallback = mail.recipients(fleet, to)
    if target == fleet.agent:
        raise InputError("a handoff goes to another agent")
    if not (intent := one_line(intent)):
        raise InputError("the intent is empty", "say what the next agent should achieve")
    touched = _pairs(files, "path", "rationale")
    packet = {
        "source_agent": fleet.agent,
        "target_agent": target,
        "intent": intent,
        "artifacts_to_review": [file["path"] for file in touched],
        "definition_of_done": [one_line(item) for item in done] or [intent],
        "context_bundle": {
            "files_touched": touched,
            "decisions_made": _pairs(decisions, "decision", "alternatives_considered"),
            "blockers_hit": _pairs(blockers, "blocker", "workarounds_attempted"),
            "suggested_next_steps": [one_line(item) for item in next_steps] or [intent],
        },
        "fallback_agents": fallback,
        "needs": needs and checked_name(needs, "a capability").lower(),
    }
    body = write_mapping({key: value for key, value in packet.items() if value})
    message = mail.compose(
        fleet, [target], "handoff", shorten(intent, 120), body, priority=priority, expires=expires
    )
    teach(fleet, mail.post(fleet, message))
    return message


def teach(fleet: Fleet, handoff: Message) -> None:
    """Record a handoff and its decisions, once however often it is rerouted."""
    packet, session = handoff.fields(), handoff.conversation_id or handoff.id
    source = {"session": session, "agent": handoff.sender, "ref": handoff.id}
    intent = shorten(text_of(packet, "intent") or handoff.subject, 400)
    fleet.teach(f"{handoff.sender} handed off: {intent}", kind="event", detail=handoff.body, **source)
    for item in list_of(packet.get("context_bundle"), "decisions_made"):
        if (decision := text_of(item, "decision")) not in ("", _NONE):
            others = text_of(item, "alternatives_considered")
            why = "" if others in ("", _NONE) else f"chosen over {others}"
            fleet.teach(decision, kind="decision", why=why, **source)


def reroute(fleet: Fleet, expired: Mail) -> str:
    """Pass an expired handoff to the next in line, with as long to take it; return who, if anyone is left."""
    handoff, packet = expired.message, expired.message.fields()
    tried = [name for name in list_of(packet, "offered_to") if isinstance(name, str)] + [expired.letter.agent]
    line = [name for name in _line(fleet, expired) if name not in (*tried, handoff.sender, "")]
    if not line:
        return ""
    if "intent" not in packet:
        packet = {"source_agent": handoff.sender, "intent": handoff.subject, "notes": handoff.body}
    body = write_mapping(packet | {"target_agent": line[0], "offered_to": tried})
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
        sender=handoff.sender,
    )
    mail.post(fleet, offer)
    return line[0]


def _line(fleet: Fleet, expired: Mail) -> list[str]:
    packet = expired.message.fields()
    named = [name for name in list_of(packet, "fallback_agents") if isinstance(name, str) and is_name(name)]
    needs = text_of(packet, "needs")
    lead = agents.profile(fleet, expired.letter.agent).supervisor
    fleet_by_recency = sorted(agents.everyone(fleet), key=lambda agent: agent.last_seen, reverse=True)
    able = [agent for agent in fleet_by_recency if not needs or needs in agent.capabilities]
    # Without a capability to go by, the work stays within the team that it was offered to.
    others = [agent.name for agent in able if needs or (agent.supervisor == lead and agent.last_seen)]
    return [*named, *others, lead, agents.profile(fleet, expired.message.sender).supervisor]


def _pairs(items: Sequence[str], key: str, second: str) -> list[dict[str, str]]:
    parts = [one_line(item).partition(" // ") for item in items or [_NONE]]
    return [{key: first or _NONE, second: rest or _NONE} for first, _, rest in parts]
