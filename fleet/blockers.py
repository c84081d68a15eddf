"""Open blockers. Each is escalated up the chain of supervisors, then to a person, until someone takes it.

Urgent tasks that nobody claims are one blocker of their submitter, until the first of them is claimed.
"""

from dataclasses import dataclass

from ..memory import clock
from ..memory.clock import Time
from ..memory.errors import ConflictError
from ..memory.files import write_file
from ..memory.remedies import command
from . import agents, mail
from .fleet import Fleet, Record, atomic
from .names import agent_of, checked_name
from .waiting import unclaimed_folder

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
    """Who has been notified, nearest supervisor first."""
    delta: str
    """The topic update that reported the blocker, as JSON. Escalating copies it to a supervisor's log."""
    minutes: float = ESCALATION_MINUTES
    """The time between two steps of its escalation."""

    @property
    def is_unclaimed_task(self) -> bool:
        return self.name == PREFIX + self.task


def reports_log(lead: str) -> str:
    """The name of the log from which a supervisor's digest is read."""
    return f"reports.{lead}"


def open_blockers(fleet: Fleet) -> list[Blocker]:
    return sorted(fleet.load_all(Blocker), key=lambda blocker: blocker.at)


@atomic
def take(fleet: Fleet, id: str) -> Blocker:
    """Close a blocker because the acting agent will deal with it, and notify its reporter."""
    name = checked_name(PREFIX + id.removeprefix(PREFIX), "a blocker")
    if not (blocker := fleet.load(Blocker, name)):
        raise ConflictError(f"{name} is not open", "`dreamfold fleet topic blockers` lists the open ones")
    end(fleet, blocker)
    if blocker.reporter != fleet.party:
        mail.notify(fleet, blocker.reporter, f"TAKEN: {blocker.text}", f"{fleet.agent} deals with {name}.")
    return blocker


def end(fleet: Fleet, blocker: Blocker) -> None:
    fleet.delete(Blocker, blocker.name)
    mail.withdraw(fleet, blocker.name, *blocker.told)
    fleet.audit("unblock", blocker.name)
    note_unclaimed(fleet)


def note_unclaimed(fleet: Fleet) -> None:
    """Keep a line about the unclaimed tasks that have reached the person, for briefs and `status`."""
    found = [one for one in open_blockers(fleet) if one.is_unclaimed_task and "human" in one.told]
    path = unclaimed_folder(fleet.home) / fleet.project
    if found:
        more = ", and other urgent tasks wait too" if found[1:] else ""
        write_file(path, f"{found[0].text}{more}".encode(), durable=False)
    else:
        path.unlink(missing_ok=True)


def due(fleet: Fleet, blocker: Blocker) -> list[str]:
    """The agents who should have been notified of a blocker by now, and have not been."""
    reporter = agent_of(blocker.reporter)
    leads = agents.supervisors(fleet, reporter)
    # With no supervisor, "" fills the first slot, so "human" is notified only after the first delay.
    line = leads or [reporter if blocker.is_unclaimed_task else ""]
    line += [] if "human" in (reporter, *leads) else ["human"]
    waited = clock.to_datetime(fleet.now()) - clock.to_datetime(blocker.at)
    reached = line[: 1 + int(waited.total_seconds() // (blocker.minutes * 60))]
    return [lead for lead in reached if lead and lead not in blocker.told]


@atomic
def escalate(fleet: Fleet, name: str) -> str:
    """Send a blocker to the digest and inbox of each agent that is `due`. Return a line for the report."""
    if not (blocker := fleet.load(Blocker, name)) or not (leads := due(fleet, blocker)):
        return ""
    about = f" in {blocker.task}" if blocker.task else ""
    how = f"Take it with {command('fleet topic take {}', name)}."
    body = f"{blocker.reporter} is blocked{about}: {blocker.text}\n{how}"
    for lead in leads:
        fleet.store.append(reports_log(lead), blocker.delta)
        mail.notify(fleet, lead, f"BLOCKED: {blocker.text}", body, priority="P1", channel=name)
    blocker.told += leads
    fleet.save(blocker)
    return f"{name} was escalated to {', '.join(leads)}: nobody has taken it"
