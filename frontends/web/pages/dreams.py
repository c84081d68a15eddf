"""Dreams and other runs: each as a diff with undo, and the buttons that dream and sync now."""

from typing import NamedTuple

from starlette.responses import JSONResponse, Response

from ....jobs.dream import dream
from ....jobs.report import Report
from ....jobs.sync import sync
from ....jobs.undo import undo
from ....memory.errors import ConflictError
from ....memory.wording import Progress, count
from .. import wording
from ..notices import DREAM_AND_SYNC, Button, Notice, advised, changes_button
from ..request import NotFoundError, PageRequest
from ..site import Site, Snapshot


class Listed(NamedTuple):
    report: Report
    summary: str
    is_undone: bool


def listed(snapshot: Snapshot, run_id: str) -> Listed:
    def summarise() -> Listed:
        report = snapshot.report(run_id)
        return Listed(report, wording.summary(report), run_id in snapshot.undone)

    return snapshot.kept(("listed", run_id), summarise)


def show(visit: PageRequest) -> Response:
    snapshot = visit.snapshot
    page = visit.page(list(snapshot.runs) if visit["all"] else snapshot.dreams, size=10)
    return visit.show(
        "dreams.html",
        page=page,
        runs=[listed(snapshot, run_id) for run_id in page.items],
        has_remote=bool(snapshot.change.settings.remote),
    )


def show_one(visit: PageRequest) -> Response:
    run = _named(visit)
    lines = run.report.lines
    return visit.show(
        "dream.html",
        run=run,
        page=visit.page(lines),
        entries=visit.snapshot.change.state.entries,
        can_undo=run.report.can_be_undone and not any(line.reason == "erased" for line in lines),
        can_drop=run.report.command == "dream" and bool(run.report.counts["events"]),
    )


def show_dropping(visit: PageRequest) -> Response:
    run = _named(visit)
    dropped = undo(visit.home, visit["id"], caller=visit.caller, drop_events=True, dry_run=True).dropped
    return visit.show("drop.html", run=run, page=visit.page(dropped))


def take_back(visit: PageRequest) -> Response:
    run_id, drops, back = visit["id"], bool(visit["drop"]), visit.back("/dreams")
    if run_id in visit.snapshot.undone and not drops:
        return visit.go(back, Notice("That is already undone.", "warning"))
    if drops and visit["seen"]:
        would_go = undo(visit.home, run_id, caller=visit.caller, drop_events=True, dry_run=True).dropped
        # Nothing can join what a run filed, so the number tells whether the list is the same.
        if visit["seen"] != str(len(would_go)):
            raise ConflictError("those entries have changed since they were shown, so nothing was changed")
    is_dream = run_id in visit.snapshot.dreams
    corrected = undo(visit.home, run_id, caller=visit.caller, drop_events=drops)
    report, details = corrected.report, list(corrected.warnings)
    if not (report.run and report.lines):
        return visit.go(back, advised("There was nothing to take back.", "warning", details))
    buttons = [changes_button(report.run)]
    if drops:
        details.insert(0, f"Forgot {count(len(corrected.dropped), 'entry')} that it had filed.")
    elif is_dream:
        details.insert(0, "What your agents recorded is still remembered.")
        buttons.append(Button("Forget that too", f"/dreams/{run_id}/drop"))
    return visit.go(back, advised("Undone.", "good", details, buttons))


def dream_now(visit: PageRequest) -> Response:
    site, and_sync = visit.site, bool(visit["sync"])

    def job(progress: Progress) -> list[Notice]:
        return [dreamed(site, progress), *([synced(site, progress)] if and_sync else [])]

    site.start("Dreaming", job)
    return visit.go(visit.back("/dreams"))


def sync_now(visit: PageRequest) -> Response:
    site, restart = visit.site, bool(visit["restart"])
    site.start("Syncing", lambda progress: [synced(site, progress, restart_history=restart)])
    return visit.go(visit.back("/dreams"))


def progress(visit: PageRequest) -> Response:
    work = visit.site.work
    return JSONResponse(work and work._asdict())


def _named(visit: PageRequest) -> Listed:
    if visit["id"] not in visit.snapshot.runs:
        raise NotFoundError("there is no such dream or change")
    return listed(visit.snapshot, visit["id"])


# Runs a dream or a sync, and says what came of it.


def dreamed(site: Site, progress: Progress) -> Notice:
    report, warnings, _ = dream(site.home, progress=progress)
    # The edits by hand that a dream finds are a run of their own.
    run = report.run or (report.hand_edits and report.hand_edits.run)
    if not run:
        return advised("Nothing new to dream about.", "good", warnings)
    summary = wording.summary(report.whole() if report.worksheets else site.snapshots.current().report(run))
    return advised(f"The dream is done. {summary}", "good", warnings, [changes_button(run)])


def synced(site: Site, progress: Progress, *, restart_history: bool = False, on_joining: int = 0) -> Notice:
    """`on_joining` is how many entries came in just before, when the address was set."""
    if not site.home.settings.remote:
        return Notice("Sync is not set up yet.", "warning", buttons=[Button("Set it up", "/setup#sync")])
    result = sync(site.home, restart_history=restart_history, progress=progress)
    moved = (
        _moved(on_joining + result.received, result.pulled, "came in"),
        _moved(result.sent, result.pushed, "went out"),
    )
    news = [part for part in moved if part]
    if restart_history:
        news.append("the earlier history is cleared")
    details, buttons = list(result.warnings), []
    if result.unsent:
        waiting = count(result.unsent, "new note")
        details.insert(0, f"Not sent yet: {waiting}. Notes travel once a dream has filed them.")
        buttons.append(DREAM_AND_SYNC)
    if result.questions:
        buttons.append(Button(f"Review {count(result.questions, 'new question')}", "/review"))
    is_whole = not (result.unsent or result.held)
    if news:
        text = f"Synced: {wording.listing(news)}."
    else:
        text = "Already in sync." if is_whole else "Nothing came in or went out."
    return advised(text, "good" if is_whole else "warning", details, buttons)


def _moved(entries: int, files: int, verb: str) -> str:
    if entries:
        return f"news of {count(entries, 'entry')} {verb}"
    return f"some bookkeeping {verb}" if files else ""
