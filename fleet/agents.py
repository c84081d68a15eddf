"""The registry of a project's agents, with their capabilities and supervisors.

Registration is optional: a new name is accepted on first use, unless it looks like a typo of a known one.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..memory import clock, layout
from ..memory.errors import InputError
from ..memory.home import Home
from ..memory.projects.detect import detect_project
from ..memory.remedies import command
from ..memory.runtimes import detect_agent, detect_session
from . import names
from .fleet import SESSIONS, Fleet, Record, atomic
from .message_format import list_of, read_mapping, text_of
from .names import REMOTE, RUNTIMES, SYSTEM, checked_name, likely_intended, misspelled_runtime, one_of
from .storage import fleet_name, fleet_projects
from .text import one_line

_SESSION_DAYS = 1


@dataclass(kw_only=True)
class Agent(Record):
    folder = "fleet/agents"
    runtime: str = "unknown"
    capabilities: list[str] = field(default_factory=list)
    supervisor: str = ""
    last_seen: str = ""


def join(
    home: Home,
    project: str | None = None,
    agent: str | None = None,
    session: str | None = None,
    *,
    new: bool = False,
) -> Fleet:
    """Open a project's fleet as an agent, detecting any omitted name. `new` skips the check for typos."""
    home.require()
    fleet = Fleet(home, _project(home, project, new), session=names.tag_of(session or detect_session()))
    name = agent or names.agent_name(home, fleet.session, detect_agent())
    fleet.agent = resolve(fleet, name, new=new or not agent)
    return fleet


def resolve_party(fleet: Fleet, typed: str) -> str:
    """Validate a typed `AGENT` or `AGENT@SESSION`, and return its canonical address."""
    name, tag = resolve(fleet, names.agent_of(typed)), names.session_of(typed).lower()
    if "@" in typed and names.address(name, tag) not in (known := fleet.store.names(SESSIONS)):
        others = ", ".join(party for party in known if names.agent_of(party) == name)
        raise InputError(
            f"{typed!r} is not a recent session in {fleet.project}",
            f'"{name}" reaches any of its sessions' + (f"; the recent ones are {others}" if others else ""),
        )
    return names.address(name, tag)


def resolve(fleet: Fleet, name: str, *, new: bool = False) -> str:
    """Return the known spelling of an agent's name. Reject a likely typo, unless `new` is set."""
    if checked_name(name, "an agent").lower() in (SYSTEM, REMOTE):
        raise InputError(f'the name "{name}" is reserved for the fleet itself')
    others = [other for other in fleet.store.mailboxes() if other != fleet.agent]
    known = {other.lower(): other for other in (*RUNTIMES, *others, fleet.agent)}
    if name.lower() in known or new:
        return known.get(name.lower(), name)
    if guess := likely_intended(name, others) or misspelled_runtime(name):
        raise InputError(
            f'there is no agent "{name}" in {fleet.project}; did you mean "{guess}"?',
            f"if it is new, run {command('fleet register --agent {}', name)} first",
        )
    return name


@atomic
def register(
    fleet: Fleet,
    *,
    runtime: str | None = None,
    capabilities: Sequence[str] | None = None,
    supervisor: str | None = None,
) -> Agent:
    """Update the given fields of the acting agent's profile."""
    agent = profile(fleet, fleet.agent)
    if runtime is not None:
        agent.runtime = one_of(runtime, (*RUNTIMES, "unknown"), "a runtime")
    if capabilities is not None:
        agent.capabilities = sorted({checked_name(name, "a capability").lower() for name in capabilities})
    if supervisor is not None:
        agent.supervisor = supervisor and _supervisor(fleet, supervisor)
    fleet.save(agent)
    fleet.audit("register", agent.name)
    return agent


def profile(fleet: Fleet, name: str) -> Agent:
    """An agent's registered profile, falling back to its OACP `status.yaml`."""
    agent = fleet.load_or_warn(Agent, name) or _from_status(fleet, name)
    agent.last_seen = fleet.store.read("fleet/seen", name) or agent.last_seen
    return agent


def everyone(fleet: Fleet) -> list[Agent]:
    return [profile(fleet, name) for name in fleet.store.mailboxes()]


def recent_sessions(fleet: Fleet) -> dict[str, str]:
    """Map each session's address (`AGENT@TAG`) to when it last acted. The daily sweep drops idle ones."""
    return {party: fleet.store.read(SESSIONS, party) or "" for party in fleet.store.names(SESSIONS)}


@atomic
def drop_idle_sessions(fleet: Fleet) -> None:
    for party, seen in recent_sessions(fleet).items():
        if seen < clock.shift(fleet.now(), days=-_SESSION_DAYS):
            fleet.store.remove(SESSIONS, party)


def supervisors(fleet: Fleet, name: str) -> list[str]:
    """An agent's chain of supervisors, nearest first."""
    chain = [name]
    while (lead := profile(fleet, chain[-1]).supervisor) and lead not in chain:
        chain.append(lead)
    return chain[1:]


def _from_status(fleet: Fleet, name: str) -> Agent:
    try:
        status = read_mapping(fleet.store.read(f"agents/{name}", "status.yaml") or "")
    except InputError:
        status = {}
    runtime = status.get("runtime")
    return Agent(
        name=name,
        runtime=next((known for known in RUNTIMES if known == runtime or name.startswith(known)), "unknown"),
        capabilities=[one_line(item) for item in list_of(status, "capabilities") if isinstance(item, str)],
        last_seen=text_of(status, "updated_at"),
    )


def _supervisor(fleet: Fleet, name: str) -> str:
    lead = resolve(fleet, name)
    if fleet.agent in (chain := [lead, *supervisors(fleet, lead)]):
        circle = [fleet.agent, *chain[: chain.index(fleet.agent) + 1]]
        raise InputError(f"supervisors would form a cycle: {' → '.join(circle)}")
    fleet.store.make_mailbox(lead)
    return lead


def _project(home: Home, name: str | None, new: bool) -> str:
    if not name:
        if detected := detect_project(home, Path.cwd()):
            return fleet_name(home, detected)
        raise InputError("this folder belongs to no project", "name one with --project")
    project = fleet_name(home, layout.project_name(name))
    known = {*home.projects(), *fleet_projects(home)}
    if project not in known and not new and (guess := likely_intended(project, known)):
        raise InputError(
            f'there is no project "{project}"; did you mean "{guess}"?',
            f"if it is new, run {command('fleet register --project {}', project)} first",
        )
    return project
