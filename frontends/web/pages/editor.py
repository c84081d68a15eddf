"""Adding and editing. Whatever goes wrong, the answer still holds what was typed."""

from urllib.parse import urlencode

from starlette.responses import Response

from ....jobs import correct
from ....jobs.record import Recorded, relate, remember
from ....memory.errors import ConflictError, DreamfoldError
from ....memory.events.caller import in_person
from ....memory.layout import Layer, fold_name
from ....memory.ranks import PERSON
from ....memory.recall.view import View
from ....memory.statement import noise, split_steps
from ..draft import Draft, draft_of, typed
from ..notices import Notice, advised, failure
from ..visit import NotFoundError, Visit
from ..wording import SHARED
from .entry import EDITABLE, address_of, explained


def show_new(visit: Visit, problem: Notice | None = None) -> Response:
    return visit.show(
        "new.html", 400 if problem else 200, draft=typed(visit), sizes=visit.snapshot.sizes, problem=problem
    )


def add(visit: Visit) -> Response:
    layer, draft = visit["new_project"] or visit.layer, _with_steps_apart(typed(visit))
    try:
        with visit.site.adding:
            if known := _already_added(visit, layer, visit["kind"], draft):
                return _to_known(visit, known)
            recorded = _record(visit, layer, visit["kind"], draft)
    except (DreamfoldError, OSError) as error:
        return show_new(visit, failure(error))
    [event] = recorded.events
    if noise(event.text) or event.attributes.has_ended(event.at):
        notice = advised("Added, but your agents are not told it.", "warning", recorded.warnings)
    else:
        notice = advised("Added. Your agents are told it from now on.", "good", recorded.warnings)
    return visit.go(f"/memory?{urlencode({'project': event.project or SHARED})}", notice)


def show_editor(visit: Visit) -> Response:
    view = explained(visit).entry
    if view.status not in EDITABLE:
        return visit.go(f"/entry/{view.id}", Notice("This entry is no longer in use.", "warning"))
    return visit.show(
        "edit.html", entry=view, draft=draft_of(view), seen=correct.version_of(view), problem=None
    )


def save(visit: Visit) -> Response:
    view = _current(visit)
    draft = typed(visit, view)
    if view is None:
        return _conflict(visit, None, draft)
    try:
        corrected = correct.edit(
            visit.home,
            visit["id"],
            draft.text,
            why=draft.why,
            attributes=draft.changed_from(draft_of(view)),
            expected=visit["seen"],
            caller=visit.caller,
        )
    except ConflictError:
        del visit.snapshot
        if (view := _current(visit, follow=True)) and view.status in EDITABLE and _says(view, draft):
            return visit.go(visit.back(f"/entry/{view.id}"), Notice("It already says that."))
        return _conflict(visit, view, draft)
    except (DreamfoldError, OSError) as error:
        return visit.show(
            "edit.html", 400, entry=view, draft=draft, seen=visit["seen"], problem=failure(error)
        )
    return visit.done("Saved.", corrected, visit.back(address_of(visit, corrected)))


def keep_both(visit: Visit) -> Response:
    theirs = _current(visit, follow=True)
    layer, kind = (theirs.project, theirs.kind) if theirs else (visit.layer, visit["kind"] or "fact")
    draft = typed(visit, theirs)
    with visit.site.adding:
        if known := _already_added(visit, layer, kind, draft):
            return _to_known(visit, known)
        recorded = _record(visit, layer, kind, draft)
    mine = recorded.events[0].id
    if theirs and theirs.status in EDITABLE:
        relate(visit.home, visit.caller, mine, "distinct", theirs.id)
    notice = advised("Your version is saved as an entry of its own.", "good", recorded.warnings)
    return visit.go(f"/entry/{mine}", notice)


def _conflict(visit: Visit, view: View | None, draft: Draft) -> Response:
    can_edit = view is not None and view.status in EDITABLE
    theirs = draft_of(view) if view else None
    return visit.show("conflict.html", 409, entry=view, theirs=theirs, draft=draft, can_edit=can_edit)


def _current(visit: Visit, *, follow: bool = False) -> View | None:
    """The entry, or with `follow` what has taken its place. None if it was erased."""
    try:
        explanation = explained(visit)
    except NotFoundError:
        return None
    view = explanation.replaced_by[-1] if follow and explanation.replaced_by else explanation.entry
    return view if view.text else None


def _with_steps_apart(draft: Draft) -> Draft:
    """A list typed under a line that ends in a colon is steps. Other paragraphs join the statement."""
    text, steps = (draft.text, draft.steps) if draft.steps else split_steps(draft.text)
    return draft._replace(text=text, steps=steps)


def _record(visit: Visit, layer: Layer, kind: str, draft: Draft) -> Recorded:
    item = draft._replace(text=" ".join(draft.text.split())).item(kind, org=not layer)
    recorded = remember(visit.home, in_person(visit.home, layer), item)
    [event] = recorded.events
    # A rule for all projects is filed at once, unless a dream must first compare it with a similar one.
    if (layer, kind) == (None, "rule") and not (recorded.similar[event.id] or noise(event.text)):
        correct.promote(visit.home, event.id, caller=visit.caller)
    return recorded


def _already_added(visit: Visit, layer: Layer, kind: str, draft: Draft) -> View | None:
    """An agent's entry in the same words does not count: adding it makes it the person's."""
    place = (layer and fold_name(layer), kind, PERSON)
    views = visit.site.snapshots.current().believed.values()
    return next(
        (one for one in views if (one.project, one.kind, one.rank) == place and _says(one, draft)), None
    )


def _to_known(visit: Visit, known: View) -> Response:
    return visit.go(f"/entry/{known.id}", Notice("That is already remembered, so nothing was added."))


def _says(view: View, draft: Draft) -> bool:
    has_the_words = (view.text.split(), view.why.split()) == (draft.text.split(), draft.why.split())
    return has_the_words and not draft.changed_from(draft_of(view))
