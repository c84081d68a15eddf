"""The review of many candidates at once.

Each decision is one run, saved at once. The address lists those runs in `done`, so that all can be undone.
"""

from starlette.responses import JSONResponse, Response

from ....jobs.answer import Correction, accept_corrected, answer
from ....jobs.correct import Corrected
from ....jobs.review import places_for
from ....jobs.undo import undo_together
from ....memory.errors import ConflictError, InputError
from ....memory.shown import note_shown
from ....memory.wording import Progress, count, shorten
from ..notices import Button, Notice, advised, failure, undo_button
from ..request import Handler, PageRequest
from .review import waiting_in

ADDRESS = "/review/candidates"
_PAGE_SIZE = 50


def show(request: PageRequest) -> Response:
    # Decided candidates leave the list, so a page starts after those that were skipped and has no number.
    lists, skipped = waiting_in(request.snapshot), _skipped(request)
    skipped = skipped if skipped < len(lists.candidates) else 0
    shown = lists.candidates[skipped : skipped + _PAGE_SIZE]
    note_shown(request.home.local, [one.id for one in shown])
    return request.show(
        "candidates.html",
        lists=lists,
        shown=[(one, places_for(request.snapshot.change, one)) for one in shown],
        skipped=skipped,
        later=len(lists.candidates) - skipped - len(shown),
        done=_done(request),
    )


def decide(request: PageRequest) -> Response:
    """Save one decision for a browser without JavaScript, and return to the list."""
    done, corrected = _done(request), _decide(request)
    runs = list(filter(None, [corrected.report.run]))
    address = f"{ADDRESS}?skipped={_skipped(request)}&done={'+'.join(done + runs)}"
    notice = advised(_outcome(request, corrected), "good", corrected.warnings, list(map(undo_button, runs)))
    return request.redirect(address, notice)


def save(request: PageRequest) -> Response:
    """Save one decision for the page's script, or undo the decision in the run that it names."""
    try:
        if request["run"]:
            undone = undo_together(request.home, [request["run"]], caller=request.caller)
            if not _is_waiting(request):
                raise ConflictError("it has been changed or erased since, so it is not proposed again")
            warnings = [warning for one in undone for warning in one.warnings]
            return JSONResponse({"run": "", "message": _in_one_line(advised("", "good", warnings))})
        corrected = _decide(request)
    except Exception as error:
        return JSONResponse({"problem": _in_one_line(failure(error))})
    return JSONResponse({"run": corrected.report.run, "message": _outcome(request, corrected)})


def undo_all(request: PageRequest) -> Response:
    runs = _done(request)

    def job(progress: Progress) -> list[Notice]:
        undone = undo_together(request.home, runs, caller=request.caller)
        warnings = list(dict.fromkeys(warning for one in undone for warning in one.warnings))
        if kept := len(runs) - len(undone):
            warnings.append(f"Not undone, because of later changes: {kept:,}.")
        redo = [Button("Redo", f"/dreams/{one.report.run}/undo?redo=on", posts=True) for one in undone[:1]]
        return [advised(f"Undid {count(len(undone), 'decision')}.", "good", warnings, redo)]

    request.site.start("Undoing your decisions", job)
    return request.redirect(ADDRESS)


def _decide(request: PageRequest) -> Corrected:
    home, key, seen = request.home, request["id"], request["seen"]
    try:
        if request.has("text"):
            correction = Correction(request["text"], request["kind"], request.layer)
            return accept_corrected(home, key, correction, expected=seen)
        return answer(home, key, request["answer"], caller=request.caller, expected=seen)
    except ConflictError:
        raise ConflictError(
            "it has changed since it was shown, so nothing was saved", "reload the page"
        ) from None
    except InputError:
        # Checked only after a failure, since each decision would otherwise wait for a new snapshot.
        if not _is_waiting(request):
            raise ConflictError("that is already settled, so nothing was changed") from None
        raise


def _is_waiting(request: PageRequest) -> bool:
    # `request.snapshot` would take the queued notices, which a reply to the script cannot show.
    return any(one.id == request["id"] for one in request.site.snapshots.current().questions)


def _in_one_line(notice: Notice) -> str:
    text, lines, _ = notice.split()
    return " ".join([text, *lines]).strip()


def _outcome(request: PageRequest, corrected: Corrected) -> str:
    """What became of the candidate, with any effect on other entries."""
    if request["answer"] == "reject":
        return "Dropped."
    effects = {
        "replaced": "It replaces “{}”",
        "merged": "It was merged with an entry that says the same.",
        "questions": "It may conflict with another entry: see Questions.",
    }
    lines = corrected.report.lines
    if any(line.action == "skipped" for line in lines):
        return "Not kept: it says too little, or you have corrected it since."
    said = (effects[line.action].format(shorten(line.other, 70)) for line in lines if line.action in effects)
    return " ".join(["Remembered.", *dict.fromkeys(said)])


def _done(request: PageRequest) -> list[str]:
    """The runs in the address that are answers, and are not undone."""
    runs, undone = request.snapshot.runs, request.snapshot.undone
    named = (run for run in dict.fromkeys(request["done"].split()) if run in runs and run not in undone)
    return [run for run in named if runs[run][0].command == "answer"]


def _skipped(request: PageRequest) -> int:
    return int(request["skipped"][:9]) if request["skipped"].isdecimal() else 0


ROUTES: dict[str, Handler] = {
    f"GET {ADDRESS}": show,
    f"POST {ADDRESS}/undo": undo_all,
    f"POST {ADDRESS}/{{id}}": decide,
    f"POST {ADDRESS}/{{id}}/save": save,
}
