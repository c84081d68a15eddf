"""The pages that show dreams and other runs, and the handlers that undo, dream and sync."""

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
from ..request import Handler, NotFoundError, PageRequest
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


def show(request: PageRequest) -> Response:
    snapshot = request.snapshot
    page = request.page(list(snapshot.runs) if request["all"] else snapshot.dreams, size=10)
    return request.show(
        "dreams.html",
        page=page,
        runs=[listed(snapshot, run_id) for run_id in page.items],
        has_remote=bool(snapshot.change.settings.remote),
    )


def show_one(request: PageRequest) -> Response:
    run = _named(request)
    lines = run.report.lines
    return request.show(
        "dream.html",
        run=run,
        page=request.page(lines),
        entries=request.snapshot.change.state.entries,
        can_undo=run.report.can_be_undone and not any(line.reason == "erased" for line in lines),
        can_drop=run.report.command == "dream" and bool(run.report.counts["events"]),
    )


def show_dropping(request: PageRequest) -> Response:
    run = _named(request)
    dropped = undo(request.home, request["id"], caller=request.caller, drop_events=True, dry_run=True).dropped
    return request.show("drop.html", run=run, page=request.page(dropped))


def undo_run(request: PageRequest) -> Response:
    run_id, drops, back = request["id"], bool(request["drop"]), request.back("/dreams")
    if run_id in request.snapshot.undone and not drops:
        return request.redirect(back, Notice("That is already undone.", "warning"))
    if drops and request["seen"]:
        would_go = undo(request.home, run_id, caller=request.caller, drop_events=True, dry_run=True).dropped
        # `seen` is how many entries the user was shown. The list only shrinks, so a count detects a change.
        if request["seen"] != str(len(would_go)):
            raise ConflictError("those entries have changed since they were shown, so nothing was changed")
    is_dream = run_id in request.snapshot.dreams
    corrected = undo(request.home, run_id, caller=request.caller, drop_events=drops)
    report, details = corrected.report, list(corrected.warnings)
    if not (report.run and report.lines):
        return request.redirect(back, advised("There was nothing to undo.", "warning", details))
    buttons = [changes_button(report.run)]
    if drops:
        details.insert(0, f"Forgot {count(len(corrected.dropped), 'entry')} that it had filed.")
    elif is_dream:
        details.insert(0, "What your agents recorded is still remembered.")
        buttons.append(Button("Forget that too", f"/dreams/{run_id}/drop"))
    return request.redirect(back, advised("Undone.", "good", details, buttons))


def dream_now(request: PageRequest) -> Response:
    site, and_sync = request.site, bool(request["sync"])

    def job(progress: Progress) -> list[Notice]:
        return [run_dream(site, progress), *([run_sync(site, progress)] if and_sync else [])]

    site.start("Dreaming", job)
    return request.redirect(request.back("/dreams"))


def sync_now(request: PageRequest) -> Response:
    site, restart = request.site, bool(request["restart"])
    site.start("Syncing", lambda progress: [run_sync(site, progress, restart_history=restart)])
    return request.redirect(request.back("/dreams"))


def progress(request: PageRequest) -> Response:
    work = request.site.work
    return JSONResponse(work and work._asdict())


def _named(request: PageRequest) -> Listed:
    if request["id"] not in request.snapshot.runs:
        raise NotFoundError("there is no such dream or change")
    return listed(request.snapshot, request["id"])


def run_dream(site: Site, progress: Progress) -> Notice:
    report, warnings, _ = dream(site.home, progress=progress)
    # A dream records hand edits as a separate run. Report that run if there is no other.
    run = report.run or (report.hand_edits and report.hand_edits.run)
    if not run:
        return advised("Nothing new to dream about.", "good", warnings)
    summary = wording.summary(report.whole() if report.later else site.snapshots.current().report(run))
    return advised(f"The dream is done. {summary}", "good", warnings, [changes_button(run)])


def run_sync(site: Site, progress: Progress, *, restart_history: bool = False, on_joining: int = 0) -> Notice:
    """Sync, and describe the result. `on_joining` entries came with `init`, and count as received."""
    if not site.home.settings.remote:
        return Notice("Sync is not set up yet.", "warning", buttons=[Button("Set it up", "/setup#sync")])
    result = sync(site.home, restart_history=restart_history, progress=progress)
    moved = (
        _transferred(on_joining + result.received, result.pulled, "came in"),
        _transferred(result.sent, result.pushed, "went out"),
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


def _transferred(entries: int, files: int, verb: str) -> str:
    if entries:
        return f"news of {count(entries, 'entry')} {verb}"
    return f"some bookkeeping {verb}" if files else ""


ROUTES: dict[str, Handler] = {
    "GET /dreams": show,
    "GET /dreams/{id}": show_one,
    "GET /dreams/{id}/drop": show_dropping,
    "POST /dreams/{id}/undo": undo_run,
    "POST /dream": dream_now,
    "POST /sync": sync_now,
    "GET /progress": progress,
}
