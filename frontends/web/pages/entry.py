"""One entry: its history, and the corrections that take one click."""

from functools import partial

from starlette.responses import Response

from ....jobs import correct
from ....jobs.check import confirm
from ....jobs.correct import purge, version_of
from ....jobs.explain import Explanation, HistoryItem
from ....jobs.undo import bring_back
from ....memory.anchors.anchor import in_code
from ....memory.attributes import NO_ATTRIBUTES, Attributes
from ....memory.errors import ConflictError, InputError
from ....memory.index.view import View
from ....memory.ledger.entries import IN_A_FILE, LIVE
from ....memory.ledger.records import Add, Reword
from ....memory.recall.guarding import refusal_times
from ....memory.recall.receipts import times_given
from ....memory.remedies import Hint
from ....memory.wording import count, shorten
from .. import wording
from ..notices import RESTART_HISTORY, Notice, advised, failure, undo_button
from ..request import Handler, NotFoundError, PageRequest

EDITABLE = (*IN_A_FILE, "pending")
_RETIRED = ("forgotten", "replaced", "closed")
_HISTORY_WARNING = (
    "Your other computers erase it at their next sync. The sync location keeps earlier versions until "
    "you clear its history. Change any password that was in it."
)


def show(request: PageRequest) -> Response:
    snapshot, explanation = request.snapshot, explained(request)
    stored = explanation.entry
    view = snapshot.as_shown(stored)
    as_of = wording.end_of(request["date"]) if request["date"] else ""
    known_as = {stored.id, *(item.event for item in explanation.evidence)}
    return request.show(
        "entry.html",
        entry=view,
        as_of=as_of,
        then=next((one for one in snapshot.views(as_of) if one.id in known_as), None) if as_of else None,
        explanation=explanation,
        evidence=request.page(explanation.evidence[::-1]),
        departs_from=snapshot.change.state.entries.get(view.attributes.exception_to),
        doubts=[asked for asked in snapshot.questions if asked.id in {one.question for one in view.doubts}],
        anchors=in_code(view.anchors),
        given=times_given(request.home, known_as),
        refusals=refusal_times(request.home, known_as, view.attributes.guards),
        attributes_after=partial(_attributes_after, request),
        can_edit=stored.status in EDITABLE,
        can_promote=stored.status in (*LIVE, "pending")
        and (bool(view.project) or view.status == "candidate"),
        can_restore=bool(view.text) and view.status in _RETIRED and stored.status != "pending",
        runs=snapshot.runs,
    )


def promote(request: PageRequest) -> Response:
    corrected = correct.promote(request.home, request["id"], expected=request["seen"], caller=request.caller)
    return request.redirect_after(
        "Shared. Agents in every project are told it.", corrected, address_of(request, corrected)
    )


def forget(request: PageRequest) -> Response:
    corrected = correct.forget(request.home, request["id"], expected=request["seen"], caller=request.caller)
    text = f"Forgot “{shorten(corrected.entry.text, 70)}”" if corrected.entry else "Forgotten."
    return request.redirect_after(text, corrected, request.back("/memory"))


def take_back(request: PageRequest) -> Response:
    """Undo adding an entry, also after a dream has filed it."""
    # If the dream took it for a repeat, the entry that it repeats stays, whatever its version.
    seen = request["seen"] if request["id"].startswith(explained(request).entry.id) else ""
    corrected = correct.forget(
        request.home, request["id"], undo_recording=True, expected=seen, caller=request.caller
    )
    return request.redirect_after("Undone. What you added is forgotten.", corrected, request.back("/memory"))


def restore(request: PageRequest) -> Response:
    if request.snapshot.as_shown(explained(request).entry).status in _RETIRED:
        _require_unchanged(request)
    corrected = bring_back(request.home, request["id"], caller=request.caller)
    return request.redirect_after("Brought back.", corrected, address_of(request, corrected))


def still_true(request: PageRequest) -> Response:
    address = request.back(f"/entry/{request['id']}")
    if not _require_unchanged(request).stale:
        return request.redirect(address, Notice("It is no longer marked as out of date.", "warning"))
    run, [view] = confirm(request.home, [request["id"]], request.caller)
    buttons = [undo_button(run.id)] if run else []
    return request.redirect(address, Notice(f"Confirmed: “{shorten(view.text, 70)}”", buttons=buttons))


def show_erasing(request: PageRequest, problem: Notice | None = None) -> Response:
    view = explained(request).entry
    if not (copies := purge.copies_of(request.home, view.id)):
        return request.redirect("/memory", Notice("It is already erased.", "warning"))
    version = purge.version_of(copies)
    return request.show(
        "erase.html", 409 if problem else 200, entry=view, copies=copies, seen=version, problem=problem
    )


def erase(request: PageRequest) -> Response:
    if not request["sure"]:
        raise InputError("nothing was erased", "tick the box to confirm")
    try:
        purged = purge.purge(request.home, request["id"], expected=request["seen"], caller=request.caller)
    except ConflictError as error:
        return show_erasing(request, failure(error))
    return request.redirect("/memory", _erased(purged, has_remote=bool(request.home.settings.remote)))


def explained(request: PageRequest) -> Explanation:
    explainer = request.snapshot.explainer
    try:
        return explainer.explain(request["id"])
    except InputError:
        raise NotFoundError("there is no such entry") from None


def address_of(request: PageRequest, corrected: correct.Corrected) -> str:
    return f"/entry/{corrected.entry.id if corrected.entry else request['id']}"


def _attributes_after(request: PageRequest, step: HistoryItem) -> Attributes:
    """The attributes that a step left. The step itself has them only as text for the command line."""
    history = request.snapshot.change.state.entries[step.entry].history
    own = (record for run, record in reversed(history) if run.id == step.run)
    kind = Reword if step.action == "reworded" else Add
    return next((record.attributes for record in own if isinstance(record, kind)), NO_ATTRIBUTES)


def _require_unchanged(request: PageRequest) -> View:
    view = explained(request).entry
    if request["seen"] not in ("", version_of(view)):
        raise ConflictError("the entry has changed since it was shown, so nothing was changed")
    return view


def _erased(purged: purge.Purged, *, has_remote: bool) -> Notice:
    details = [*purged.corrected.warnings, *(Hint(f"in {place}: ", note) for place, note in purged.remains)]
    details += [_HISTORY_WARNING] if purged.may_be_in_history else []
    buttons = [RESTART_HISTORY] if purged.may_be_in_history and has_remote else []
    if purged.remains:
        text = f"Erased, but the words may remain in {count(len(purged.remains), 'place')}."
    elif not purged.copies:
        text = "It was already erased."
    elif purged.may_be_in_history:
        text = "Erased on this computer."
    else:
        return advised("Erased for good.", "good", details)
    return advised(text, "warning", details, buttons)


ROUTES: dict[str, Handler] = {
    "GET /entry/{id}": show,
    "POST /entry/{id}/promote": promote,
    "POST /entry/{id}/forget": forget,
    "POST /entry/{id}/take-back": take_back,
    "POST /entry/{id}/confirm": still_true,
    "GET /entry/{id}/erase": show_erasing,
    "POST /entry/{id}/erase": erase,
    "POST /entry/{id}/restore": restore,
}
