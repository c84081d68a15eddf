"""The state of a home at a glance. It takes no lock, changes nothing and touches no network."""

import os
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from ..memory import clock, layout
from ..memory.clock import Time
from ..memory.curated.capture import deleted_by_hand
from ..memory.errors import DreamfoldError
from ..memory.home import Home, health
from ..memory.home.health import Trouble
from ..memory.layout import Layer
from ..memory.ledger.fold import State
from ..memory.ledger.records import Evidence, Run, Skip
from ..memory.ledger.run_files import missing_files, missing_runs
from ..memory.matching.models.downloads import models_on_disk
from ..memory.prompts import open_store
from ..memory.remedies import DOCTOR, Hint, Remedy
from ..memory.secrets import mask
from ..memory.wording import shorten
from . import schedule
from .change import Change, looking
from .publish import blocks_behind
from .report import stored_runs
from .review import open_questions
from .worksheet.backlog import Usage, judges_backlog, read_usage

DELETION_DAYS = 7


class LayerStatus(NamedTuple):
    project: Layer
    entries: int
    pending: int
    private: bool


class Status(NamedTuple):
    home: str
    machine: str
    remote: str | None
    """The remote's address, with any password masked."""
    layers: list[LayerStatus]
    candidates: int
    questions: int
    last_dream: Time | None
    last_sync: Time | None
    schedule: schedule.ScheduleStatus
    models: str
    """`ready`, `missing` or `off`. Only file sizes are checked here; `doctor` checks the contents."""
    judge: str | None
    trouble: list[Trouble]
    deleted: list[Trouble]
    """Entries whose lines were deleted by hand in the last week, shown in case that was an accident."""
    unread: int = 0
    """Entries that no language model has read."""
    judge_reads: str | None = None
    judge_tokens_today: int = 0
    stale: int = 0
    """Active entries whose text or scope is marked."""
    unread_prompts: int = 0
    """Stored prompts that a language model may read."""
    withheld_prompts: int = 0
    """Stored prompts that no model reads unless `read_prompts` is turned on."""

    @property
    def entries(self) -> int:
        return sum(layer.entries for layer in self.layers)

    @property
    def pending(self) -> int:
        return sum(layer.pending for layer in self.layers)

    def as_json(self) -> dict[str, object]:
        return self._asdict() | {
            "entries": self.entries,
            "pending": self.pending,
            "layers": [layer._asdict() for layer in self.layers],
            "last_dream": self.last_dream and clock.to_second(self.last_dream),
            "last_sync": self.last_sync and clock.to_second(self.last_sync),
            "schedule": self.schedule.as_json(),
            "trouble": [trouble._asdict() for trouble in self.trouble],
            "deleted": [deletion._asdict() for deletion in self.deleted],
        }


class Growth(NamedTuple):
    """Running totals at the end of a day."""

    day: str
    events: int
    entries: int


def status(home: Home, change: Change | None = None) -> Status:
    """The home's status. Pass an existing `change` from `looking` to avoid folding the ledger again."""
    settings, change = home.require().settings, change or looking(home)
    entries = change.state.entries.values()
    active = Counter(entry.project for entry in entries if entry.status == "active")
    pending = Counter(event.project for event in change.scan().events if not event.is_from_transcript)
    prompts, withheld, store_trouble = _unread_prompts(home)
    usage = read_usage(home, clock.now())
    private, daily = home.private_projects(), schedule.status(home)
    return Status(
        home=str(home.root),
        machine=settings.machine,
        remote=mask(settings.remote) or None,
        layers=[
            LayerStatus(layer, active[layer], pending[layer], layer in private)
            for layer in (None, *sorted(filter(None, {*active, *pending})))
        ],
        candidates=sum(entry.status == "candidate" for entry in entries),
        questions=len(open_questions(change)),
        last_dream=health.last_outcome(home, "dream").succeeded or None,
        last_sync=health.last_outcome(home, "sync").succeeded or None,
        schedule=daily,
        models="off" if not settings.use_models else "ready" if models_on_disk(home) else "missing",
        judge=mask(settings.judge) or None,
        trouble=_trouble(home, change, daily) + store_trouble + _judges_trouble(change, usage),
        deleted=recent_deletions(change.state, clock.now()),
        unread=sum(entry.is_unread for entry in entries),
        judge_reads=(settings.judge_reads or "pairs") if settings.judge else None,
        judge_tokens_today=usage.tokens,
        stale=sum(entry.status == "active" and bool(entry.marks()) for entry in entries),
        unread_prompts=prompts,
        withheld_prompts=withheld,
    )


def growth(change: Change) -> list[Growth]:
    """Running totals of events and active entries by day, dated by when each statement was made."""
    state, today = change.state, clock.to_day(change.now)
    times = {event.id: event.at for event in change.scan().events}
    for run in change.runs:
        for record in run.records:
            if isinstance(record, Evidence | Skip):
                times[record.event] = record.at if isinstance(record, Evidence) else run.at
    events = Counter(min(clock.to_day(time), today) for time in times.values())
    entries: Counter[str] = Counter()
    for entry in state.entries.values():
        if entry.status in ("candidate", "merged"):
            continue
        entries[min(clock.to_day(entry.at), today)] += 1
        if entry.status != "active":
            end = state.entries[entry.winner].at if entry.winner else entry.history[-1].run.at
            entries[min(clock.to_day(max(end, entry.at)), today)] -= 1
    days = sorted({*events, *entries})
    return list(map(Growth, days, accumulate(events[d] for d in days), accumulate(entries[d] for d in days)))


def last_runs(change: Change) -> dict[str, Run]:
    """Each machine's latest run, which is the only sign that another machine is working."""
    return {run.machine: run for run in sorted(stored_runs(change), key=lambda run: run.at)}


def is_outdated(change: Change) -> bool:
    """Whether a ledger file or a malformed event file was overwritten after `change` read it.

    Neither is normally written twice, so caches watch only their folders, whose times do not show this.
    """
    paths = [*(run.path for run in stored_runs(change)), *(path for path, _ in change.scan().malformed)]
    root, read_at = str(change.home.root), clock.to_epoch(change.now)
    try:
        return any(os.stat(os.path.join(root, path)).st_ctime > read_at for path in paths)
    except OSError:
        return True


def last_heard(change: Change) -> dict[str, Time]:
    """When each agent last recorded something."""
    recorded = [(item.at, item.agent) for entry in change.state.entries.values() for item in entry.evidence]
    recorded += [(event.at, event.agent) for event in change.scan().events]
    return {agent: at for at, agent in sorted(recorded)}


def recent_deletions(state: State, now: Time) -> list[Trouble]:
    """Recent deletions by hand, latest first. A stale editor or a bad merge may have caused them."""
    return [
        Trouble(
            f'"{shorten(entry.text, 70)}" was deleted by hand on {clock.to_day(when)}',
            Hint("if that was a mistake, run ", Remedy("bring-back", f"bring-back {entry.id}", entry.id)),
            "bring-back",
            entry.id,
        )
        for when, entry in deleted_by_hand(state, clock.shift(now, days=-DELETION_DAYS))
        if entry.text
    ]


def conflict_copies(home: Home) -> list[Trouble]:
    return [
        Trouble(
            f"{copy} is a conflict copy of {original}, and is neither read nor synced",
            "copy any lines that you need from it, then delete it",
        )
        for copy, original in home.conflict_copies().items()
    ]


def missing_ledger(home: Home, runs: Sequence[Run]) -> list[Trouble]:
    error = missing_runs(home, runs)
    if error is None:
        return []
    can_sync = home.settings.remote and any(map(layout.is_ledger, missing_files(home, runs)))
    return [Trouble(error.message, error.hint, "sync" if can_sync else "")]


def _unread_prompts(home: Home) -> tuple[int, int, list[Trouble]]:
    """The numbers of unread prompts that a model may and may not read, or why they cannot be counted."""
    try:
        with open_store(home) as store:
            return store.count_unread().total(), store.count_unread(withheld=True).total(), []
    except DreamfoldError as error:
        return 0, 0, [Trouble(error.message, error.hint)]


def _judges_trouble(change: Change, usage: Usage) -> list[Trouble]:
    if not (usage.failure and judges_backlog(change)):
        return []
    return [Trouble(usage.failure, "nothing was lost, and the next dream asks again", "dream")]


def _trouble(home: Home, change: Change, daily: schedule.ScheduleStatus) -> list[Trouble]:
    found = (health.trouble_of(home, job, clock.now()) for job in health.watched_jobs(home))
    jobs = [trouble for trouble in found if trouble]
    # Skip the daily job's failure if the failing step is already listed, or has worked since. The job's own
    # state, and `doctor`, still show a step that fails only under the scheduler.
    has_recovered = all(
        health.last_outcome(home, step).succeeded > (daily.last_run or "") for step in daily.failed_steps
    )
    if daily.problem and not (daily.state in ("failed", "offline") and (jobs or has_recovered)):
        jobs.append(Trouble(daily.problem, daily.remedy, daily.action))
    held = [
        Trouble(f"{file} {fault.cause}, so it is held back", Hint("run ", DOCTOR), "doctor")
        for file, fault in change.copy.held.items()
        # Skip a file that the last sync's stored error already names.
        if not any(f"{file} {fault.cause}" in trouble.message for trouble in jobs)
    ]
    skipped = [
        Trouble(f"{path} is skipped: {cause}", "correct the file or delete it")
        for path, cause in change.scan().malformed
    ]
    behind = list(blocks_behind(change))
    return missing_ledger(home, change.runs) + jobs + held + conflict_copies(home) + skipped + behind
