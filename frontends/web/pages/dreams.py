"""The pages that show dreams and other runs, and the handlers that undo, dream and sync."""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

from starlette.responses import JSONResponse, Response

from ....jobs.dream import dream
from ....jobs.report import (
    DREAMS,
    HEADINGS,
    Report,
    ReportLine,
    grouped_runs,
    stored_report,
    stored_runs,
    wording_after,
)
from ....jobs.sync import sync
from ....jobs.undo import has_erased, undo_together
from ....jobs.undo.decisions import decisions_in, undo_decision
from ....memory import clock
from ....memory.errors import ConflictError
from ....memory.index.view import View
from ....memory.ledger.entries import IN_A_FILE
from ....memory.ledger.records import Evidence, Run
from ....memory.remedies import stored_hint
from ....memory.wording import Progress, count, shorten
from .. import wording
from ..notices import DREAM_AND_SYNC, REVIEW, Button, Notice, advised, changes_button, undo_button
from ..request import Handler, NotFoundError, PageRequest
from ..site import Site, Snapshot

_ENTRY_ID = re.compile(r"\b[a-z0-9]{8}\b")


class Listed(NamedTuple):
    """One or more runs that are shown as one."""

    runs: list[Run]
    report: Report
    summary: str
    is_undone: bool

    @property
    def ids(self) -> list[str]:
        return list(dict.fromkeys(run.id for run in self.runs))


def listed(snapshot: Snapshot, runs: list[Run]) -> Listed:
    """Merge the runs' reports into one."""

    def summarise() -> Listed:
        home, state = snapshot.change.home, snapshot.change.state
        reports = [stored_report(home, state, list(parts)) for _, parts in groupby(runs, lambda run: run.id)]
        report = reports[0]._replace(later=tuple(reports[1:])).whole()
        report = report._replace(lines=_net_changes(report.lines))
        rest = [one for one in reports if one.run not in snapshot.undone]
        is_undone = len(rest) < len(reports) and not any(one.can_be_undone for one in rest)
        return Listed(runs, report, wording.summary(report), is_undone)

    return snapshot.kept(("listed", runs[0].id, len(runs)), summarise)


def _net_changes(lines: Sequence[ReportLine]) -> list[ReportLine]:
    """Sort by heading. Do not list a replacement as new too, or an answered question as open."""
    earlier_step = {"replaced": "added", "answered": "questions"}
    omitted = {(earlier_step[line.action], line.id) for line in lines if line.action in earlier_step}
    places = {action: place for place, action in enumerate(HEADINGS)}
    kept = (line for line in lines if (line.action, line.id) not in omitted)
    return sorted(kept, key=lambda line: places[line.action])


def _groups(snapshot: Snapshot) -> dict[str, list[Run]]:
    """By the id of any of its runs, the runs of each action."""
    return snapshot.kept(
        "groups",
        lambda: {run.id: runs for runs in grouped_runs(stored_runs(snapshot.change)) for run in runs},
    )


def _history(snapshot: Snapshot, *, only_dreams: bool) -> list[list[Run]]:
    """The runs of each action, the latest first."""

    def select() -> list[list[Run]]:
        groups = (runs for key, runs in reversed(_groups(snapshot).items()) if key == runs[0].id)
        return [runs for runs in groups if runs[0].command in DREAMS or not only_dreams]

    return snapshot.kept(("history", only_dreams), select)


def recent_dreams(snapshot: Snapshot) -> list[list[Run]]:
    """The dreams of the last 24 hours, oldest first, without the undone ones. If none, the last dream."""

    def is_undone(runs: list[Run]) -> bool:
        return any(run.id in snapshot.undone for run in runs) and listed(snapshot, runs).is_undone

    def select() -> list[list[Run]]:
        dreams, since = _history(snapshot, only_dreams=True), clock.shift(clock.now(), days=-1)
        recent = (runs for runs in reversed(dreams) if runs[-1].at > since)
        return [runs for runs in recent if not is_undone(runs)] or dreams[:1]

    return snapshot.kept("recent dreams", select, seconds=60)


def summed_up(snapshot: Snapshot, dreams: Sequence[list[Run]]) -> Listed:
    return listed(snapshot, [run for runs in dreams for run in runs])


def show(request: PageRequest) -> Response:
    snapshot = request.snapshot
    page = request.page(_history(snapshot, only_dreams=not request["all"]), size=10)
    return request.show(
        "dreams.html",
        page=page,
        runs=[listed(snapshot, runs) for runs in page.items],
        has_remote=bool(snapshot.change.settings.remote),
    )


def show_recent(request: PageRequest) -> Response:
    dreams = recent_dreams(request.snapshot)
    if len(dreams) < 2:
        return request.redirect(f"/dreams/{dreams[0][0].id}" if dreams else "/dreams")
    return _show_changes(request, summed_up(request.snapshot, dreams), dreams=len(dreams))


def show_one(request: PageRequest) -> Response:
    shown, snapshot = _named(request), request.snapshot
    key, ids = shown.report.run, shown.ids
    undos = (run.id for run in reversed(snapshot.change.runs) if run.undoes in ids)
    return _show_changes(
        request,
        shown,
        dreams=0,
        can_undo=snapshot.kept(("can undo", key), lambda: _can_undo(snapshot, shown)),
        can_drop=snapshot.kept(("can drop", key), lambda: _can_drop(snapshot, shown)),
        undone_by=next((one for one in undos if one not in snapshot.undone), None),
        has_erased=snapshot.kept(("has erased", key), lambda: has_erased(shown.runs)),
    )


def _show_changes(request: PageRequest, shown: Listed, **values: object) -> Response:
    """Show a model's decisions first, and then the report's other lines."""
    snapshot, report, state = request.snapshot, shown.report, request.snapshot.change.state

    def changes() -> list[object]:
        decisions = decisions_in(state, shown.runs)
        covered = {
            (one.action, one.result.id, wording_after(original, one.run).text)
            for one in decisions
            for original in one.originals
        }
        return [*decisions, *(one for one in report.lines if (one.action, one.id, one.other) not in covered)]

    return request.show(
        "dream.html",
        run=shown,
        page=request.page(snapshot.kept(("changes", report.run, len(shown.runs)), changes)),
        state=state,
        wording_after=wording_after,
        notes=advised("", "", _with_texts(snapshot, report.notes)),
        **values,
    )


def _can_undo(snapshot: Snapshot, shown: Listed) -> bool:
    if shown.is_undone or has_erased(shown.runs):
        return False
    if shown.report.command == "dream" and not shown.report.can_be_undone:
        return False
    if shown.report.can_be_undone and shown.runs[-1] is snapshot.change.runs[-1]:
        return True
    # Later runs may have left nothing to revert. Only a dry run can tell.
    return bool(undo_together(snapshot.change.home, shown.ids, dry_run=True))


def _can_drop(snapshot: Snapshot, shown: Listed) -> bool:
    """Whether it is a dream, and anything that it filed is still in the memory."""
    state = snapshot.change.state
    filed = (one for run in shown.runs for one in run.records if isinstance(one, Evidence))
    entries = filter(None, (state.entries.get(one.id) for one in filed))
    return shown.report.command == "dream" and any(state.holder(one).status in IN_A_FILE for one in entries)


def _with_texts(snapshot: Snapshot, notes: Iterable[str]) -> list[str]:
    """The notes, with the start of an entry's text in place of its id."""

    def quoted(found: re.Match[str]) -> str:
        entry = snapshot.change.state.entries.get(found[0])
        return f"“{shorten(entry.text, 50) or '(erased)'}”" if entry else found[0]

    return [stored_hint(plain) if (plain := _ENTRY_ID.sub(quoted, note)) != note else note for note in notes]


def show_dropping(request: PageRequest) -> Response:
    shown = _named(request)
    return request.show("drop.html", run=shown, page=request.page(_would_be_dropped(request, shown)))


def _would_be_dropped(request: PageRequest, shown: Listed) -> list[View]:
    results = undo_together(request.home, shown.ids, caller=request.caller, drop_events=True, dry_run=True)
    return [view for result in results for view in result.dropped]


def undo_run(request: PageRequest) -> Response:
    shown, drops, back = _named(request), bool(request["drop"]), request.back("/dreams")
    if shown.is_undone and not drops:
        return request.redirect(back, Notice(f"That is already {_done(request)}.", "warning"))
    # `seen` is how many entries the user was shown. The list only shrinks, so a count detects a change.
    if drops and request["seen"] and request["seen"] != str(len(_would_be_dropped(request, shown))):
        raise ConflictError("those entries have changed since they were shown, so nothing was changed")
    results = undo_together(request.home, shown.ids, caller=request.caller, drop_events=drops)
    if not results:
        return request.redirect(back, Notice("There was nothing left to undo.", "warning"))
    run, details = str(results[0].report.run), list(dict.fromkeys(results[-1].warnings))
    buttons = [undo_button(run) if request["redo"] or drops else _redo_button(run), changes_button(run)]
    text = f"{_done(request).capitalize()}."
    if drops:
        text = f"Forgot {count(sum(len(one.dropped) for one in results), 'entry')} that it had filed."
    elif _can_drop(request.snapshot, shown):
        details.insert(0, "What your agents recorded is still remembered.")
        buttons.append(Button("Forget that too", f"/dreams/{shown.report.run}/drop"))
    return request.redirect(back, advised(text, "good", details, buttons))


def undo_one(request: PageRequest) -> Response:
    back = request.back(f"/dreams/{request['id']}")
    undone = undo_decision(
        request.home, request["id"], request["key"], expected=request["seen"], caller=request.caller
    )
    if not undone.report.run:
        return request.redirect_after("", undone, back)
    details, buttons = list(undone.warnings), [_redo_button(undone.report.run)]
    if undone.report.counts["questions"]:
        details.append("They may contradict each other, so the review asks you which is right.")
        buttons.append(REVIEW)
    text = "Undone. The entries are separate again, and later dreams will keep them so."
    return request.redirect(back, advised(text, "good", details, buttons))


def _done(request: PageRequest) -> str:
    return "redone" if request["redo"] else "undone"


def _redo_button(undo: str) -> Button:
    return Button("Redo", f"/dreams/{undo}/undo?redo=on", posts=True)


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
    if not (runs := _groups(request.snapshot).get(request["id"])):
        raise NotFoundError("there is no such dream or change")
    return listed(request.snapshot, runs)


def run_dream(site: Site, progress: Progress) -> Notice:
    report, warnings, _ = dream(site.home, progress=progress)
    # A dream records hand edits as a separate run. Report that run if there is no other.
    run = report.run or (report.hand_edits and report.hand_edits.run)
    if not run:
        return advised("Nothing new to dream about.", "good", warnings)
    snapshot, own = site.snapshots.current(), [run, *(one.run for one in report.later)]
    summary = listed(snapshot, [part for key in own for part in snapshot.runs[str(key)]]).summary
    details = _with_texts(snapshot, warnings)
    return advised(f"The dream is done. {summary}", "good", details, [changes_button(run)])


def run_sync(site: Site, progress: Progress, *, restart_history: bool = False, on_joining: int = 0) -> Notice:
    """Sync, and describe the result. `on_joining` entries came with `init`, and count as received."""
    if not site.home.settings.remote:
        return Notice("Sync is not set up yet.", "warning", buttons=[Button("Set it up", "/setup#sync")])
    result = sync(site.home, restart_history=restart_history, progress=progress)
    moved = {"came in": on_joining + result.received, "went out": result.sent}
    news = [f"news of {count(entries, 'entry')} {verb}" for verb, entries in moved.items() if entries]
    if restart_history:
        news.append("the earlier history is cleared")
    details = _with_texts(site.snapshots.current(), result.warnings) if result.warnings else []
    buttons = []
    if result.unsent:
        waiting = count(result.unsent, "new note")
        details.insert(0, f"Not sent yet: {waiting}. Notes are sent once a dream has filed them.")
        buttons.append(DREAM_AND_SYNC)
    if result.questions:
        buttons.append(Button(f"Review {count(result.questions, 'new question')}", "/review"))
    is_whole = not (result.unsent or result.held)
    if news:
        text = f"Synced: {wording.listing(news)}."
    elif is_whole:
        text = "Synced. No entry changed." if result.pulled or result.pushed else "Already in sync."
    else:
        text = "No entry came in or went out."
    return advised(text, "good" if is_whole else "warning", details, buttons)


ROUTES: dict[str, Handler] = {
    "GET /dreams": show,
    "GET /dreams/recent": show_recent,
    "GET /dreams/{id}": show_one,
    "GET /dreams/{id}/drop": show_dropping,
    "POST /dreams/{id}/undo": undo_run,
    "POST /dreams/{id}/undo/{key}": undo_one,
    "POST /dream": dream_now,
    "POST /sync": sync_now,
    "GET /progress": progress,
}
