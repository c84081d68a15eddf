"""The overview: the last day's dreams, what waits for the person, health, and the chart."""

import itertools
from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from datetime import date, timedelta
from functools import partial
from typing import NamedTuple

from starlette.responses import Response

from ....fleet.overview import waiting_for_person
from ....jobs import schedule
from ....jobs.status import Growth, Status, growth, is_outdated, last_heard, last_runs, status
from ....memory import clock
from ....memory.errors import DreamfoldError
from ....memory.events.event import TRANSCRIPT
from ....memory.home import Home, health
from ....memory.layout import Layer
from ....memory.wording import count
from ...checkup import all_findings
from ...setup.checks import connections
from ..notices import Notice, about
from ..request import Handler, PageRequest
from ..site import Snapshot
from . import dreams, setup
from .daily_job import daily_job_state

_QUIET_DAYS = 7

_MOST_DAYS, _LEAST_DAYS, _MOST_STEPS, _LINES = 1800, 6, 120, 4


def show(request: PageRequest) -> Response:
    if is_outdated(request.snapshot.change):
        request.site.snapshots.drop()
        del request.snapshot
    home, snapshot, now = request.home, request.snapshot, clock.now()
    change, connected, today = snapshot.change, connections(home), clock.to_datetime(now).date()
    if not (snapshot.views() or any(connected.values()) or change.settings.remote):
        return setup.show(request)
    daily = schedule.status(home)
    state, recent = _status(snapshot, daily), dreams.recent_dreams(snapshot)
    others = snapshot.kept("machines", lambda: last_runs(change))
    return request.show(
        "overview.html",
        status=state,
        troubles=[about(trouble) for trouble in state.trouble],
        daily=daily_job_state(daily),
        for_you=_waiting_for_person(snapshot),
        projects=snapshot.kept("largest projects", lambda: _largest_projects(snapshot)),
        deleted=[view for one in state.deleted[:5] if (view := snapshot.find(one.target))],
        recent=recent,
        dream=recent and dreams.summed_up(snapshot, recent),
        chart=snapshot.kept(("chart", today), lambda: _chart(growth(change), today)),
        others=[run for name, run in sorted(others.items()) if name != change.settings.machine],
        quiet_before=clock.shift(now, days=-_QUIET_DAYS),
        connected=connected,
        heard=snapshot.kept("heard", lambda: last_heard(change)),
    )


def _status(snapshot: Snapshot, daily: schedule.ScheduleStatus) -> Status:
    home = snapshot.change.home
    outcomes = (daily.state, daily.problem, *(health.last_outcome(home, job) for job in health.JOBS))
    key, read = ("status", outcomes), partial(status, home, snapshot.change)
    cached = snapshot.kept(key, read, seconds=60)
    # Check a warning again on every visit: its remedy can change files that the snapshot does not watch.
    return snapshot.kept(key, read, seconds=0) if cached.trouble else cached


def _largest_projects(snapshot: Snapshot) -> list[tuple[Layer, int]]:
    """Each layer with the number of entries in its document, the largest first."""
    return [(layer, size) for layer, size in Counter(snapshot.sizes).most_common() if size]


class Waiting(NamedTuple):
    """How many of each kind of thing wait for the person."""

    questions: int
    candidates: int
    stale: int
    from_agents: int | None
    """None if the agents' messages cannot be read."""


def _waiting_for_person(snapshot: Snapshot) -> Waiting:
    candidates = sum(one.type == TRANSCRIPT for one in snapshot.questions)
    try:
        from_agents = sum(one.size for one in waiting_for_person(snapshot.change.home))
    except DreamfoldError:
        from_agents = None
    return Waiting(len(snapshot.questions) - candidates, candidates, len(snapshot.stale), from_agents)


def check(request: PageRequest) -> Response:
    request.site.start("Checking this computer", lambda progress: _checked(request.home))
    return request.redirect("/")


def _checked(home: Home) -> list[Notice]:
    findings = all_findings(home)
    problems = [finding for finding in findings if finding.level != "ok"]
    if not problems:
        return [Notice(f"Everything works: all {count(len(findings), 'check')} passed.")]
    notices = [about(finding) for finding in problems]
    return [
        Notice(
            f"The check found {count(len(problems), 'thing')} to look at.",
            "bad" if any(finding.level == "fault" for finding in problems) else "warning",
            [" ".join([notice.text, *notice.details]) for notice in notices],
            list(dict.fromkeys(button for notice in notices for button in notice.buttons)),
        )
    ]


class Chart(NamedTuple):
    """A chart laid out in a box of 100 by 100, which the page stretches to fit."""

    events: str
    entries: str
    """The points of an SVG polyline."""
    levels: list[int]
    """The labels of the vertical axis, from the top."""
    days: list[str]
    first: Growth
    last: Growth


def _chart(growth: Sequence[Growth], today: date) -> Chart | None:
    if not growth:
        return None
    span = min(max((today - date.fromisoformat(growth[0].day)).days + 1, _LEAST_DAYS), _MOST_DAYS)
    # Use an even number of steps, so that the middle label falls on a data point.
    across = min(span + span % 2, _MOST_STEPS)
    days = [
        today - timedelta(days=round(max(span, across) * back / across)) for back in range(across, -1, -1)
    ]
    known = [Growth("", 0, 0), *growth]
    totals = [known[bisect_right(known, day.isoformat(), key=lambda one: one.day) - 1] for day in days]
    highest = max(max(total.events, total.entries) for total in totals)
    steps = (digit * 10**power for power in itertools.count() for digit in (1, 2, 3, 4, 5, 6, 8))
    step: int = next(step for step in steps if step * _LINES >= highest)

    def points(values: Sequence[int]) -> str:
        return " ".join(
            f"{100 * position / across:.2f},{100 - 100 * value / (step * _LINES):.2f}"
            for position, value in enumerate(values)
        )

    return Chart(
        points([total.events for total in totals]),
        points([total.entries for total in totals]),
        [step * line for line in range(_LINES, -1, -1)],
        [
            f"{day.day} {day:%b}" if days[0].year == today.year else f"{day.day} {day:%b %Y}"
            for day in days[:: across // 2]
        ],
        totals[0],
        totals[-1],
    )


ROUTES: dict[str, Handler] = {
    "GET /": show,
    "POST /check": check,
}
