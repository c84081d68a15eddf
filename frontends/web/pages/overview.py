"""The overview: the last dream, the health of machines and agents, and the chart."""

from starlette.responses import Response

from ....jobs import schedule
from ....jobs.activity import growth, last_heard, last_runs
from ....jobs.status import status
from ....memory import clock
from ....memory.home import Home, health
from ....memory.wording import count
from ...checkup import all_findings
from ...runtimes.checks import connections
from .. import daily_job
from ..chart import chart
from ..notices import Notice, about
from ..visit import Visit
from . import dreams, setup

_QUIET_DAYS = 7


def show(visit: Visit) -> Response:
    home, snapshot, now = visit.home, visit.snapshot, clock.now()
    change, connected, today = snapshot.change, connections(home), clock.to_datetime(now).date()
    if not (snapshot.views() or any(connected.values()) or change.settings.remote):
        return setup.show(visit)
    daily = schedule.status(home)
    outcomes = (daily.state, daily.problem, *(health.last_outcome(home, job) for job in health.JOBS))
    state = snapshot.kept(("status", outcomes), lambda: status(home, change), seconds=60)
    others = snapshot.kept("machines", lambda: last_runs(change))
    latest = next((run for run in snapshot.dreams if run not in snapshot.undone), None)
    return visit.show(
        "overview.html",
        status=state,
        troubles=[about(trouble) for trouble in state.trouble],
        daily=daily_job.standing(daily),
        stale=len(snapshot.stale),
        deleted=[view for one in state.deleted[:5] if (view := snapshot.find(one.target))],
        dream=latest and dreams.listed(snapshot, latest),
        chart=snapshot.kept(("chart", today), lambda: chart(growth(change), today)),
        others=[run for name, run in sorted(others.items()) if name != change.settings.machine],
        quiet_before=clock.shift(now, days=-_QUIET_DAYS),
        connected=connected,
        heard=snapshot.kept("heard", lambda: last_heard(change)),
    )


def check(visit: Visit) -> Response:
    visit.site.start("Checking this computer", lambda progress: _checked(visit.home))
    return visit.go("/")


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
