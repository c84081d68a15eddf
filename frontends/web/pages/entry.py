"""One entry: its history, and the corrections that a person can make to it."""

from starlette.responses import Response

from ....jobs import correct
from ....jobs.explain import Explanation
from ....jobs.record import relate
from ....jobs.undo import undo
from ....memory.errors import ConflictError, DreamfoldError, InputError
from ....memory.events.caller import in_person
from ....memory.ledger.entries import IN_A_FILE, LIVE
from ....memory.lines import digest_of
from ....memory.recall.view import View
from ....memory.wording import shorten
from ..site import Notice, cautions, failure
from ..visit import NotFoundError, Visit
from .memory import record

_EDITABLE = (*IN_A_FILE, "pending")
_STILL_HELD = (
    "Your other computers erase it at their next sync. The sync location keeps earlier versions until "
    "you run `dreamfold sync --restart-history`, so change any password that was in it."
)


def show(visit: Visit) -> Response:
    explanation, entries = _explained(visit), visit.snapshot.change.state.entries
    view = explanation.entry
    return visit.show(
        "entry.html",
        entry=view,
        explanation=explanation,
        evidence=visit.page(explanation.evidence[::-1]),
        departs_from=entries.get(view.attributes.exception_to),
        can_edit=view.status in _EDITABLE,
        can_promote=view.status in (*LIVE, "pending") and bool(view.project or view.status == "candidate"),
        runs=visit.snapshot.runs,
        is_filed=view.id in entries,
    )


def show_editor(visit: Visit) -> Response:
    view = _explained(visit).entry
    if view.status not in _EDITABLE:
        return visit.go(f"/entry/{view.id}", Notice("This entry is no longer in use.", "warning"))
    return visit.show("edit.html", entry=view, text=view.text, why=view.why, seen=_digest(view), problem=None)


def save(visit: Visit) -> Response:
    typed = {"text": visit["text"], "why": visit["why"]}
    try:
        corrected = correct.edit(
            visit.home, visit["id"], typed["text"], why=typed["why"], expected=visit["seen"]
        )
    except ConflictError:
        view = _latest(visit)
        return visit.show(
            "conflict.html", 409, entry=view, seen=_digest(view), can_edit=view.status in _EDITABLE, **typed
        )
    except (DreamfoldError, OSError) as error:
        view = _explained(visit).entry
        return visit.show("edit.html", 400, entry=view, seen=visit["seen"], problem=failure(error), **typed)
    return visit.done("Saved.", corrected, visit.back(_address(visit, corrected)))


def keep_both(visit: Visit) -> Response:
    theirs = _latest(visit)
    recorded = record(visit, theirs.project, theirs.kind)
    mine = recorded.events[0].id
    relate(visit.home, in_person(visit.home), mine, "distinct", theirs.id)
    notice = Notice("Your version is saved as an entry of its own.", "good", cautions(recorded.warnings))
    return visit.go(f"/entry/{mine}", notice)


def promote(visit: Visit) -> Response:
    corrected = correct.promote(visit.home, visit["id"])
    return visit.done("Shared. Agents in every project are told it.", corrected, _address(visit, corrected))


def forget(visit: Visit) -> Response:
    corrected = correct.forget(visit.home, visit["id"])
    text = f"Forgot “{shorten(corrected.entry.text, 70)}”" if corrected.entry else "Forgotten."
    return visit.done(text, corrected, visit.back("/memory"), can_undo=corrected.entry is not None)


def erase(visit: Visit) -> Response:
    if not visit["sure"]:
        raise InputError("nothing was erased", "tick the box to confirm")
    corrected = correct.forget(visit.home, visit["id"], purge=True)
    details = cautions(corrected.warnings) + [_STILL_HELD] * bool(visit.home.settings.remote)
    return visit.go("/memory", Notice("Erased for good.", "good", details))


def restore(visit: Visit) -> Response:
    corrected = undo(visit.home, visit["id"])
    return visit.done("Brought back.", corrected, _address(visit, corrected))


def _explained(visit: Visit) -> Explanation:
    explainer = visit.snapshot.explainer
    try:
        return explainer.explain(visit["id"])
    except InputError:
        raise NotFoundError("there is no such entry") from None


def _latest(visit: Visit) -> View:
    explanation = _explained(visit)
    return [explanation.entry, *explanation.replaced_by][-1]


def _digest(view: View) -> str:
    """A waiting event is known by the wording that it will have as an entry."""
    return view.digest or digest_of(view.line())


def _address(visit: Visit, corrected: correct.Corrected) -> str:
    return f"/entry/{corrected.entry.id if corrected.entry else visit['id']}"
