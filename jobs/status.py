"""The state of a home at a glance. It takes no lock, changes nothing and touches no network."""

from collections import Counter
from typing import NamedTuple

from ..memory import clock
from ..memory.clock import Time
from ..memory.home import Home, health
from ..memory.layout import Layer
from ..memory.matching.models.store import models_on_disk
from ..memory.secrets import mask
from . import schedule
from .change import Change, looking
from .doctor import losses
from .worksheet.unread import judges_backlog
from .worksheet.usage import Usage, read_usage


class LayerStatus(NamedTuple):
    project: Layer
    entries: int
    pending: int
    private: bool


class Status(NamedTuple):
    home: str
    machine: str
    remote: str | None
    """Without any password that its address holds."""
    layers: list[LayerStatus]
    candidates: int
    questions: int
    last_dream: Time | None
    last_sync: Time | None
    schedule: schedule.ScheduleStatus
    models: str
    """`ready`, `missing` or `off`. A file of the wrong size counts as missing; `doctor` reads them whole."""
    judge: str | None
    trouble: list[health.Trouble]
    deleted: list[health.Trouble]
    """Entries whose lines were deleted in the last week. That is no trouble, unless nobody meant it."""
    unread: int = 0
    """Entries that no language model has read."""
    judge_reads: str | None = None
    judge_tokens_today: int = 0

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


def status(home: Home, change: Change | None = None) -> Status:
    """A caller that is already `looking` at the home passes that, which saves folding the ledger again."""
    settings, change = home.require().settings, change or looking(home)
    entries = change.state.entries.values()
    active = Counter(entry.project for entry in entries if entry.status == "active")
    pending = Counter(event.project for event in change.scan().events)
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
        questions=len(change.state.open_questions()),
        last_dream=health.last_outcome(home, "dream").succeeded or None,
        last_sync=health.last_outcome(home, "sync").succeeded or None,
        schedule=daily,
        models="off" if not settings.use_models else "ready" if models_on_disk(home) else "missing",
        judge=mask(settings.judge) or None,
        trouble=_trouble(home, change, daily) + _judges_trouble(change, usage),
        deleted=losses.recent_deletions(change.state, clock.now()),
        unread=sum(entry.is_unread for entry in entries),
        judge_reads=(settings.judge_reads or "pairs") if settings.judge else None,
        judge_tokens_today=usage.tokens,
    )


def _judges_trouble(change: Change, usage: Usage) -> list[health.Trouble]:
    if not (usage.failure and judges_backlog(change)):
        return []
    return [health.Trouble(usage.failure, "nothing was lost, and the next dream asks again", "dream")]


def _trouble(home: Home, change: Change, daily: schedule.ScheduleStatus) -> list[health.Trouble]:
    found = (health.trouble_of(home, job, clock.now()) for job in health.watched_jobs(home))
    jobs = [trouble for trouble in found if trouble]
    # A step that is still failing has its own line, which says the same.
    if daily.problem and not (daily.state in ("failed", "offline") and jobs):
        jobs.append(health.Trouble(daily.problem, daily.remedy, daily.action))
    held = [
        health.Trouble(f"{file} {cause}, so it is held back", "run `dreamfold doctor`", "doctor")
        for file, cause in change.copy.held.items()
        # A sync that failed on this file has already said so.
        if not any(f"{file} {cause}" in trouble.message for trouble in jobs)
    ]
    skipped = [
        health.Trouble(f"{path} is skipped: {cause}", "correct the file or delete it")
        for path, cause in change.scan().malformed
    ]
    return losses.missing_ledger(home, change.runs) + jobs + held + losses.conflict_copies(home) + skipped
