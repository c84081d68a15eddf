"""Adding and editing. Whatever goes wrong, the answer still holds what was typed."""

from typing import NamedTuple
from urllib.parse import urlencode

from starlette.responses import Response

from ....jobs import correct
from ....jobs.record import Recorded, relate, remember
from ....memory import clock
from ....memory.errors import ConflictError, DreamfoldError
from ....memory.events.caller import in_person
from ....memory.events.item import Item
from ....memory.index.view import View
from ....memory.layout import Layer, fold_name
from ....memory.ranks import PERSON
from ....memory.statement import noise, split_steps
from ..notices import Notice, advised, failure
from ..request import NotFoundError, PageRequest
from ..wording import SHARED
from .entry import EDITABLE, address_of, explained

# A statement as the forms hold it, so that what was typed can be shown again whatever goes wrong.


class EntryForm(NamedTuple):
    """The fields have the names of the form's, and of an item's keys."""

    text: str
    why: str = ""
    paths: str = ""
    """One on each line, as are the cues."""
    cues: str = ""
    steps: str = ""
    until: str = ""
    this_machine: bool = False
    pin: bool = False

    def attributes(self) -> dict[str, object]:
        given: dict[str, object] = {name: getattr(self, name) for name in _ATTRIBUTES}
        return given | {"paths": _lines(self.paths), "cues": _lines(self.cues)}

    def changed_from(self, other: "EntryForm") -> dict[str, object]:
        """Only these are sent, since a field cannot hold the hour of an end date or another machine."""
        before = other.attributes()
        return {name: value for name, value in self.attributes().items() if value != before[name]}

    def item(self, kind: str, *, org: bool) -> Item:
        return Item(self.text, kind, self.why, org)._replace(**self.attributes())  # type: ignore[arg-type]


_ATTRIBUTES = EntryForm._fields[2:]


def form_of(view: View) -> EntryForm:
    has = view.attributes
    paths, cues, until = "\n".join(has.paths), "\n".join(view.cues), clock.to_day(has.until)
    return EntryForm(view.text, view.why, paths, cues, has.steps, until, bool(has.machine), has.pinned)


def _typed(visit: PageRequest, start: View | None = None) -> EntryForm:
    """What was sent. A form with only the text and its reason leaves the rest of `start` as it is."""
    if not visit.has("steps"):
        return (form_of(start) if start else EntryForm(""))._replace(text=visit["text"], why=visit["why"])
    return EntryForm(
        text=visit.as_typed("text").strip(),
        why=visit["why"],
        paths=visit.as_typed("paths").strip(),
        cues=visit.as_typed("cues").strip(),
        steps=visit.as_typed("steps").strip("\n"),
        until=visit["until"],
        this_machine=bool(visit["this_machine"]),
        pin=bool(visit["pin"]),
    )


def _lines(text: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, text.splitlines())))


def show_new(visit: PageRequest, problem: Notice | None = None) -> Response:
    return visit.show(
        "new.html", 400 if problem else 200, draft=_typed(visit), sizes=visit.snapshot.sizes, problem=problem
    )


def add(visit: PageRequest) -> Response:
    layer, draft = visit["new_project"] or visit.layer, _with_steps_apart(_typed(visit))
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


def show_editor(visit: PageRequest) -> Response:
    view = explained(visit).entry
    if view.status not in EDITABLE:
        return visit.go(f"/entry/{view.id}", Notice("This entry is no longer in use.", "warning"))
    return visit.show(
        "edit.html", entry=view, draft=form_of(view), seen=correct.version_of(view), problem=None
    )


def save(visit: PageRequest) -> Response:
    view = _current(visit)
    draft = _typed(visit, view)
    if view is None:
        return _conflict(visit, None, draft)
    try:
        corrected = correct.edit(
            visit.home,
            visit["id"],
            draft.text,
            why=draft.why,
            attributes=draft.changed_from(form_of(view)),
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


def keep_both(visit: PageRequest) -> Response:
    theirs = _current(visit, follow=True)
    layer, kind = (theirs.project, theirs.kind) if theirs else (visit.layer, visit["kind"] or "fact")
    draft = _typed(visit, theirs)
    with visit.site.adding:
        if known := _already_added(visit, layer, kind, draft):
            return _to_known(visit, known)
        recorded = _record(visit, layer, kind, draft)
    mine = recorded.events[0].id
    if theirs and theirs.status in EDITABLE:
        relate(visit.home, visit.caller, mine, "distinct", theirs.id)
    notice = advised("Your version is saved as an entry of its own.", "good", recorded.warnings)
    return visit.go(f"/entry/{mine}", notice)


def _conflict(visit: PageRequest, view: View | None, draft: EntryForm) -> Response:
    can_edit = view is not None and view.status in EDITABLE
    theirs = form_of(view) if view else None
    return visit.show("conflict.html", 409, entry=view, theirs=theirs, draft=draft, can_edit=can_edit)


def _current(visit: PageRequest, *, follow: bool = False) -> View | None:
    """The entry, or with `follow` what has taken its place. None if it was erased."""
    try:
        explanation = explained(visit)
    except NotFoundError:
        return None
    view = explanation.replaced_by[-1] if follow and explanation.replaced_by else explanation.entry
    return view if view.text else None


def _with_steps_apart(draft: EntryForm) -> EntryForm:
    """A list typed under a line that ends in a colon is steps. Other paragraphs join the statement."""
    text, steps = (draft.text, draft.steps) if draft.steps else split_steps(draft.text)
    return draft._replace(text=text, steps=steps)


def _record(visit: PageRequest, layer: Layer, kind: str, draft: EntryForm) -> Recorded:
    item = draft._replace(text=" ".join(draft.text.split())).item(kind, org=not layer)
    recorded = remember(visit.home, in_person(visit.home, layer), item)
    [event] = recorded.events
    # A rule for all projects is filed at once, unless a dream must first compare it with a similar one.
    if (layer, kind) == (None, "rule") and not (recorded.similar[event.id] or noise(event.text)):
        correct.promote(visit.home, event.id, caller=visit.caller)
    return recorded


def _already_added(visit: PageRequest, layer: Layer, kind: str, draft: EntryForm) -> View | None:
    """An agent's entry in the same words does not count: adding it makes it the person's."""
    place = (layer and fold_name(layer), kind, PERSON)
    views = visit.site.snapshots.current().believed.values()
    return next(
        (one for one in views if (one.project, one.kind, one.rank) == place and _says(one, draft)), None
    )


def _to_known(visit: PageRequest, known: View) -> Response:
    return visit.go(f"/entry/{known.id}", Notice("That is already remembered, so nothing was added."))


def _says(view: View, draft: EntryForm) -> bool:
    has_the_words = (view.text.split(), view.why.split()) == (draft.text.split(), draft.why.split())
    return has_the_words and not draft.changed_from(form_of(view))
