"""Dreams and other runs: each as a diff with undo, and the buttons that dream and sync now."""

from typing import NamedTuple

from starlette.responses import JSONResponse, Response

from ....jobs.dream import dream
from ....jobs.report import Report
from ....jobs.sync import sync
from ....jobs.undo import undo
from ....memory.home import Home
from ....memory.progress import Progress
from ....memory.wording import count
from .. import wording
from ..site import Notice, cautions
from ..snapshot import Snapshot
from ..visit import NotFoundError, Visit


class Listed(NamedTuple):
    report: Report
    summary: str
    is_undone: bool


def listed(snapshot: Snapshot, run_id: str) -> Listed:
    def summarise() -> Listed:
        report = snapshot.report(run_id)
        return Listed(report, wording.summary(report), run_id in snapshot.undone)

    return snapshot.kept(("listed", run_id), summarise)


def show(visit: Visit) -> Response:
    snapshot = visit.snapshot
    page = visit.page(list(snapshot.runs) if visit["all"] else snapshot.dreams, size=10)
    return visit.show(
        "dreams.html",
        page=page,
        runs=[listed(snapshot, run_id) for run_id in page.items],
        has_remote=bool(snapshot.change.settings.remote),
    )


def show_one(visit: Visit) -> Response:
    if visit["id"] not in visit.snapshot.runs:
        raise NotFoundError("there is no such dream or change")
    run = listed(visit.snapshot, visit["id"])
    entries = visit.snapshot.change.state.entries
    can_undo = bool(run.report.lines) and run.report.command not in ("rename", "merge")
    return visit.show(
        "dream.html", run=run, page=visit.page(run.report.lines), entries=entries, can_undo=can_undo
    )


def take_back(visit: Visit) -> Response:
    corrected = undo(visit.home, visit["id"])
    notice = Notice(
        "Undone.",
        "good",
        cautions(corrected.warnings),
        link=("See what changed", f"/dreams/{corrected.report.run}"),
    )
    return visit.go(visit.back("/dreams"), notice)


def dream_now(visit: Visit) -> Response:
    visit.site.start("Dreaming", lambda progress: [dreamed(visit.home, progress)])
    return visit.go(visit.back("/dreams"))


def sync_now(visit: Visit) -> Response:
    visit.site.start("Syncing", lambda progress: [synced(visit.home, progress)])
    return visit.go(visit.back("/dreams"))


def progress(visit: Visit) -> Response:
    work = visit.site.work
    return JSONResponse(work and work._asdict())


def dreamed(home: Home, progress: Progress) -> Notice:
    report, warnings, _ = dream(home, progress=progress)
    if not report.run:
        return Notice("Nothing new to dream about.", "good", cautions(warnings))
    link = ("See what changed", f"/dreams/{report.run}")
    return Notice(f"The dream is done. {wording.summary(report)}", "good", cautions(warnings), link=link)


def synced(home: Home, progress: Progress) -> Notice:
    if not home.settings.remote:
        return Notice("Sync is not set up yet.", "warning", link=("Set it up", "/setup#sync"))
    result = sync(home, progress=progress)
    news = ["changes from elsewhere came in"] * bool(result.pulled) + ["yours went out"] * bool(result.pushed)
    text = f"Synced: {' and '.join(news)}." if result.pulled else "Synced: your changes went out."
    return Notice(
        text if news else "Already in sync.",
        "warning" if result.held else "good",
        cautions(result.warnings),
        link=(f"Review {count(result.questions, 'new question')}", "/review") if result.questions else None,
    )
