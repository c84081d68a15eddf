"""Blockers that nobody has taken. Each rises through the supervisors, and at last to a person."""

from dataclasses import dataclass

from ..memory import clock
from ..memory.clock import Time
from ..memory.errors import ConflictError
from . import agents, mail
from .fleet import Fleet, Record, atomic
from .names import agent_of, checked_name

PREFIX = "blocker-"
ESCALATION_MINUTES = 15


@dataclass(kw_only=True)
class Blocker(Record):
    folder = "fleet/blockers"
    at: Time
    topic: str
    text: str
    task: str
    reporter: str
    told: list[str]
    """Who has been told, from the nearest supervisor up."""
    delta: str
    """The delta as a digest's log holds it."""


def reports_log(lead: str) -> str:
    return f"reports.{lead}"


def listed(fleet: Fleet) -> list[Blocker]:
    return sorted(fleet.load_all(Blocker), key=lambda blocker: blocker.at)


@atomic
def take(fleet: Fleet, id: str) -> Blocker:
    """Say that the acting agent deals with a blocker, which only one can."""
    name = checked_name(PREFIX + id.removeprefix(PREFIX), "a blocker")
    if not (blocker := fleet.load(Blocker, name)):
        raise ConflictError(f"{name} is not open", "`dreamfold fleet topic blockers` lists those that are")
    end(fleet, blocker)
    if blocker.reporter != fleet.party:
        mail.notify(fleet, blocker.reporter, f"TAKEN: {blocker.text}", f"{fleet.agent} deals with {name}.")
    return blocker


def end(fleet: Fleet, blocker: Blocker) -> None:
    fleet.delete(Blocker, blocker.name)
    mail.withdraw(fleet, blocker.name, *blocker.told)
    fleet.audit("unblock", blocker.name)


def due(fleet: Fleet, blocker: Blocker) -> list[str]:
    """Who should know of a blocker by now, and does not."""
    reporter = agent_of(blocker.reporter)
    leads = agents.supervisors(fleet, reporter)
    # The nearest supervisor's turn begins at once, even where there is none.
    line = [*(leads or [""]), *([] if "human" in (reporter, *leads) else ["human"])]
    waited = clock.to_datetime(fleet.now()) - clock.to_datetime(blocker.at)
    reached = line[: 1 + int(waited.total_seconds() // (ESCALATION_MINUTES * 60))]
    return [lead for lead in reached if lead and lead not in blocker.told]


@atomic
def escalate(fleet: Fleet, name: str) -> str:
    """Put a blocker in the digest and the inbox of those whose turn has come; say what was done."""
    if not (blocker := fleet.load(Blocker, name)) or not (leads := due(fleet, blocker)):
        return ""
    about = f" in {blocker.task}" if blocker.task else ""
    how = f"Take it with `dreamfold fleet topic take {name}`."
    body = f"{blocker.reporter} is blocked{about}: {blocker.text}\n{how}"
    for lead in leads:
        fleet.store.append(reports_log(lead), blocker.delta)
        mail.notify(fleet, lead, f"BLOCKED: {blocker.text}", body, priority="P1", channel=name)
    blocker.told += leads
    fleet.save(blocker)
    return f"{name} rose to {', '.join(leads)}: nobody has taken it"
