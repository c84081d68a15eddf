"""The overview: the last dream, the health of machines and agents, and the chart."""

from starlette.responses import Response

from ....jobs.activity import growth, last_heard, last_runs
from ....jobs.doctor import examine
from ....jobs.status import status
from ....memory import clock
from ....memory.home import health
from ....memory.progress import Progress
from ....memory.wording import count
from ...runtimes.checks import check_connections, connections
from .. import wording
from ..chart import chart
from ..site import Notice
from ..visit import Visit
from . import dreams, setup

_QUIET_DAYS = 7


def show(visit: Visit) -> Response:
    home, snapshot, now = visit.home, visit.snapshot, clock.now()
    change, connected, today = snapshot.change, connections(home), clock.to_datetime(now).date()
    if not (snapshot.views() or any(connected.values()) or change.settings.remote):
        return setup.show(visit)
    outcomes = tuple(health.last_outcome(home, job) for job in health.JOBS)
    others = snapshot.kept("machines", lambda: last_runs(change))
    latest = next((run for run in snapshot.dreams if run not in snapshot.undone), None)
    return visit.show(
        "overview.html",
        status=snapshot.kept(("status", outcomes), lambda: status(home, change), seconds=60),
        dream=latest and dreams.listed(snapshot, latest),
        chart=snapshot.kept(("chart", today), lambda: chart(growth(change), today)),
        others=[run for name, run in sorted(others.items()) if name != change.settings.machine],
        quiet_before=clock.shift(now, days=-_QUIET_DAYS),
        connected=connected,
        heard=snapshot.kept("heard", lambda: last_heard(change)),
    )


def check(visit: Visit) -> Response:
    def job(progress: Progress) -> list[Notice]:
        findings = examine(visit.home, {"agents": check_connections})
        problems = [finding for finding in findings if finding.level != "ok"]
        if not problems:
            return [Notice(f"Everything works: all {count(len(findings), 'check')} passed.")]
        details = [f"{wording.sentence(one.message)} {wording.sentence(one.remedy)}" for one in problems]
        tone = "bad" if any(finding.level == "fault" for finding in problems) else "warning"
        return [Notice(f"The check found {count(len(problems), 'thing')} to look at.", tone, details)]

    visit.site.start("Checking this computer", job)
    return visit.go("/")
