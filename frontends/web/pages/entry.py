"""One entry: its history, and the corrections that take one click."""

from starlette.responses import Response

from ....jobs import correct
from ....jobs.check import confirm
from ....jobs.correct import purge, version_of
from ....jobs.explain import Explanation
from ....jobs.undo import bring_back
from ....memory.anchors.anchor import decode
from ....memory.errors import ConflictError, InputError
from ....memory.index.view import View
from ....memory.ledger.entries import IN_A_FILE, LIVE
from ....memory.recall.receipts import times_given
from ....memory.wording import count, shorten
from .. import wording
from ..notices import RESTART_HISTORY, Notice, advised, failure
from ..request import NotFoundError, PageRequest

EDITABLE = (*IN_A_FILE, "pending")
_RETIRED = ("forgotten", "replaced", "closed")
_STILL_HELD = (
    "Your other computers erase it at their next sync. The sync location keeps earlier versions until "
    "you clear its history. Change any password that was in it."
)


def show(visit: PageRequest) -> Response:
    snapshot, explanation = visit.snapshot, explained(visit)
    stored = explanation.entry
    view = snapshot.as_believed(stored)
    as_of = wording.end_of(visit["date"]) if visit["date"] else ""
    known_as = {stored.id, *(item.event for item in explanation.evidence)}
    return visit.show(
        "entry.html",
        entry=view,
        as_of=as_of,
        then=next((one for one in snapshot.views(as_of) if one.id in known_as), None) if as_of else None,
        explanation=explanation,
        evidence=visit.page(explanation.evidence[::-1]),
        departs_from=snapshot.change.state.entries.get(view.attributes.exception_to),
        doubts=[asked for asked in snapshot.questions if asked.id in {one.question for one in view.doubts}],
        anchors=list(map(decode, view.anchors)),
        given=times_given(visit.home, known_as),
        can_edit=stored.status in EDITABLE,
        can_promote=stored.status in (*LIVE, "pending")
        and (bool(view.project) or view.status == "candidate"),
        can_restore=bool(view.text) and view.status in _RETIRED and stored.status != "pending",
        runs=snapshot.runs,
    )


def promote(visit: PageRequest) -> Response:
    corrected = correct.promote(visit.home, visit["id"], expected=visit["seen"], caller=visit.caller)
    return visit.done("Shared. Agents in every project are told it.", corrected, address_of(visit, corrected))


def forget(visit: PageRequest) -> Response:
    corrected = correct.forget(visit.home, visit["id"], expected=visit["seen"], caller=visit.caller)
    text = f"Forgot “{shorten(corrected.entry.text, 70)}”" if corrected.entry else "Forgotten."
    return visit.done(text, corrected, visit.back("/memory"))


def restore(visit: PageRequest) -> Response:
    if visit.snapshot.as_believed(explained(visit).entry).status in _RETIRED:
        _require_unchanged(visit)
    corrected = bring_back(visit.home, visit["id"], caller=visit.caller)
    return visit.done("Brought back.", corrected, address_of(visit, corrected))


def still_true(visit: PageRequest) -> Response:
    address = visit.back(f"/entry/{visit['id']}")
    if not _require_unchanged(visit).stale:
        return visit.go(address, Notice("It is no longer marked as out of date.", "warning"))
    [view] = confirm(visit.home, [visit["id"]], visit.caller)
    return visit.go(address, Notice(f"Confirmed: “{shorten(view.text, 70)}”"))


def show_erasing(visit: PageRequest, problem: Notice | None = None) -> Response:
    view = explained(visit).entry
    if not (copies := purge.copies_of(visit.home, view.id)):
        return visit.go("/memory", Notice("It is already erased.", "warning"))
    version = purge.version_of(copies)
    return visit.show(
        "erase.html", 409 if problem else 200, entry=view, copies=copies, seen=version, problem=problem
    )


def erase(visit: PageRequest) -> Response:
    if not visit["sure"]:
        raise InputError("nothing was erased", "tick the box to confirm")
    try:
        purged = purge.purge(visit.home, visit["id"], expected=visit["seen"], caller=visit.caller)
    except ConflictError as error:
        return show_erasing(visit, failure(error))
    return visit.go("/memory", _erased(purged, has_remote=bool(visit.home.settings.remote)))


def explained(visit: PageRequest) -> Explanation:
    explainer = visit.snapshot.explainer
    try:
        return explainer.explain(visit["id"])
    except InputError:
        raise NotFoundError("there is no such entry") from None


def address_of(visit: PageRequest, corrected: correct.Corrected) -> str:
    return f"/entry/{corrected.entry.id if corrected.entry else visit['id']}"


def _require_unchanged(visit: PageRequest) -> View:
    view = explained(visit).entry
    if visit["seen"] not in ("", version_of(view)):
        raise ConflictError("the entry has changed since it was shown, so nothing was changed")
    return view


def _erased(purged: purge.Purged, *, has_remote: bool) -> Notice:
    details = [*purged.corrected.warnings, *(f"in {place}: {note}" for place, note in purged.remains)]
    details += [_STILL_HELD] if purged.may_be_in_history else []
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
