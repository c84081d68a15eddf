"""Actions on the fleet as a whole: its agents, audit trail, status and sweep."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from typing import Annotated

from ...fleet import agents
from ...fleet.agents import Agent
from ...fleet.fleet import Fleet
from ...fleet.names import RUNTIMES, agent_of, choose_name
from ...fleet.overview import ProjectOverview, overview, project_overview
from ...fleet.storage import fleet_url
from ...memory import clock
from ...memory.errors import InputError
from ...memory.wording import count
from ..actions import Call, Cli, Option, Result, action
from .action import LOCAL_ONLY, fleet_action, lines, table
from .reviews import review_json
from .sharing import blocker_json


@fleet_action("register", "--agent nova --runtime claude --capability python --supervisor lead")
def register(
    fleet: Fleet,
    *,
    runtime: Annotated[str | None, ", ".join(RUNTIMES)] = None,
    capability: Annotated[Sequence[str] | None, "something that it can do, in one word"] = None,
    supervisor: Annotated[str | None, "who gets its digests and escalated messages"] = None,
    this_session: Annotated[bool, "use the agent's name for this session from now on"] = False,
) -> Result:
    """Set an agent's runtime, capabilities and supervisor."""
    listed = capability and [
        name.strip() for names in capability for name in names.split(",") if name.strip()
    ]
    if this_session and not fleet.session:
        raise InputError(
            "the runtime provides no session id", "give one with --session, or set DREAMFOLD_AGENT"
        )
    agent = agents.register(fleet, runtime=runtime, capabilities=listed, supervisor=supervisor)
    if this_session:
        choose_name(fleet.home, fleet.session, agent.name)
    return Result(asdict(agent), f"Registered {agent.name} in {fleet.project}.")


@fleet_action("agents", "", paged=True)
def list_agents(fleet: Fleet) -> Result:
    """List the project's agents, and their recent sessions."""
    found = agents.everyone(fleet)
    rows = [("agent", "runtime", "supervisor", "last seen", "capabilities"), *map(_row, found)]
    recent = agents.recent_sessions(fleet)
    values = [
        asdict(agent) | {"sessions": [party for party in recent if agent_of(party) == agent.name]}
        for agent in found
    ]
    session_rows = [
        (party, seen, "this one" if party == fleet.party else "") for party, seen in recent.items()
    ]
    text = lines(
        table(rows if found else [], "No agents yet."),
        f"\n{table([('session', 'last seen', ''), *session_rows], '')}" if recent else "",
    )
    return Result(values, text)


@fleet_action("audit", "--limit 100", paged=True)
def audit(fleet: Fleet, *, limit: Annotated[int, "how many lines"] = 30) -> Result:
    """Show the latest actions in the audit log."""
    trail = fleet.trail(limit)
    return Result(trail, lines(*(" ".join(line.values()).rstrip() for line in trail)) or "Nothing yet.")


@action("status", "", tool=[Option("project", str, "default: all")], paged=True)
def status(call: Call, *, project: Annotated[str, "default: every project", Cli("PROJECT")] = "") -> Result:
    """Show pending and active work, in one project or in all."""
    if project:
        found = [project_overview(agents.join(call.home, project), most_ended=0)]
    else:
        found = overview(call.home.require(), most_ended=0)
    results = [_project_status(one) for one in found]
    text = "\n\n".join(one.text for one in results) or "No project has a fleet yet."
    reach = None if fleet_url(call.home) else LOCAL_ONLY
    values = [one.value | {"reach": reach} for one in results]
    return Result(values, f"{text}\n\nnote: {reach}" if reach else text)


@action("sweep", "", overflow_hint="see `dreamfold fleet audit`")
def sweep(call: Call, *, now: Annotated[str, "use this as the current time", Cli("TIME")] = "") -> Result:
    """Expire, reroute, escalate and requeue now, as the daily job does."""
    from ...fleet.sweep import sweep

    done = sweep(call.home.require(), clock.parse(now) if now else clock.now())
    return Result(done, "\n".join(done) or "Nothing was due.")


def _row(agent: Agent) -> tuple[str, ...]:
    seen = agent.last_seen or "never"
    return agent.name, agent.runtime, agent.supervisor or "-", seen, ", ".join(agent.capabilities)


def _project_status(found: ProjectOverview) -> Result:
    waiting = Counter({agent: len(messages) for agent, messages in found.waiting.items()})
    states = found.task_counts
    rows = {
        "waiting": ", ".join(f"{number} for {agent}" for agent, number in waiting.most_common()),
        "reviews": ", ".join(f'"{review.subject}" waits for {review.turn}' for review in found.reviews),
        "disputed": ", ".join(f'"{review.subject}" is escalated ({review.id})' for review in found.escalated),
        "blocked": ", ".join(f"{one.reporter} ({one.name})" for one in found.blockers),
        "tasks": ", ".join(f"{number} {state}" for state, number in states.items() if number),
        "locks": ", ".join(f"{lock.name} ({lock.party})" for lock in found.locks),
        "dead": count(found.dead_letters, "letter") if found.dead_letters else "",
    }
    text = lines(
        f"{found.project}: {count(len(found.agents), 'agent')}",
        *(f"  {name:<9}{row}" for name, row in rows.items() if row),
        *(f"  warning: {warning}" for warning in found.warnings),
    )
    value = {
        "project": found.project,
        "agents": [agent.name for agent in found.agents],
        "waiting": waiting,
        "reviews": [review_json(review) for review in (*found.reviews, *found.escalated)],
        "tasks": states,
        "locks": {lock.name: lock.holder for lock in found.locks},
        "blockers": [blocker_json(blocker) for blocker in found.blockers],
        "dead_letters": found.dead_letters,
        "warnings": found.warnings,
    }
    return Result(value, text)
