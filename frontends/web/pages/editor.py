"""The forms that add and edit an entry. After any error, the response still contains what was typed."""

from typing import NamedTuple
from urllib.parse import urlencode

from starlette.responses import Response

from ....jobs import correct
from ....jobs.record import Recorded, relate, remember
from ....memory import clock
from ....memory.attributes import NAME_OF_KEY
from ....memory.errors import ConflictError, InputError
from ....memory.events.caller import in_person
from ....memory.events.item import Item
from ....memory.index.view import View, view_of_event
from ....memory.layout import Layer, normalised_name
from ....memory.ranks import PERSON
from ....memory.statement import noise_reason, split_list
from ..notices import Button, Notice, advised, failure
from ..request import Handler, NotFoundError, PageRequest
from ..wording import SHARED
from .entry import EDITABLE, address_of, explained

_MOST_TOPICS = 200


class EntryForm(NamedTuple):
    """A statement as typed. Field names match both the HTML form and the keys of an item."""

    text: str
    why: str = ""
    paths: str = ""
    """One path per line. `cues` has the same format."""
    cues: str = ""
    steps: str = ""
    until: str = ""
    this_machine: bool = False
    pin: bool = False
    topic: str = ""

    def attributes(self) -> dict[str, object]:
        given: dict[str, object] = {name: getattr(self, name) for name in _ATTRIBUTES}
        return given | {"paths": _lines(self.paths), "cues": _lines(self.cues)}

    def changed_from(self, other: "EntryForm") -> dict[str, object]:
        """The attributes that differ from `other`.

        Save only these: the form loses the time of day in `until`, and the name of another machine.
        """
        before = other.attributes()
        return {name: value for name, value in self.attributes().items() if value != before[name]}

    def applied_to(self, current: "EntryForm", start: "EntryForm") -> "EntryForm":
        """`current` with those fields of this form that were changed from `start`."""
        fields = zip(self, start, current, strict=True)
        return EntryForm._make(now if _is_same(typed, old) else typed for typed, old, now in fields)

    def item(self, kind: str, *, org: bool) -> Item:
        return Item(self.text, kind, self.why, org)._replace(**self.attributes())  # type: ignore[arg-type]


_ATTRIBUTES = [key for key in EntryForm._fields if key in (*NAME_OF_KEY, "topic")]
_FLAGS = [key for key, default in EntryForm._field_defaults.items() if default is False]


def form_of(view: View) -> EntryForm:
    has = view.attributes
    paths, cues, until = "\n".join(has.paths), "\n".join(view.cues), clock.to_day(has.until)
    return EntryForm(
        view.text, view.why, paths, cues, has.steps, until, bool(has.machine), has.pinned, view.topic
    )


def _typed(request: PageRequest, start: View | None = None) -> EntryForm:
    """Read the submitted form. The short form has only `text` and `why`; `start` supplies the rest."""
    if not request.has("steps"):
        return (form_of(start) if start else EntryForm(""))._replace(text=request["text"], why=request["why"])
    return EntryForm(
        text=request.as_typed("text").strip(),
        why=request["why"],
        paths=request.as_typed("paths").strip(),
        cues=request.as_typed("cues").strip(),
        steps=request.as_typed("steps").strip("\n"),
        until=request["until"],
        this_machine=bool(request["this_machine"]),
        pin=bool(request["pin"]),
        topic=start.topic if start and not request.has("topic") else request["topic"],
    )


def _start(request: PageRequest) -> EntryForm | None:
    """The form as it was when it was opened, if the request says."""
    if not request.has("start_text"):
        return None
    typed = {name: request.as_typed(f"start_{name}") for name in EntryForm._fields}
    return EntryForm._make(bool(value) if name in _FLAGS else value for name, value in typed.items())


def _is_same(one: object, other: object) -> bool:
    return str(one).strip() == str(other).strip()


def _lines(text: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, text.splitlines())))


def show_new(request: PageRequest, problem: Notice | None = None) -> Response:
    # The form must also open if the memory cannot be read, to show what was typed.
    layer = request.current_layer if request.can_read_home else request.layer
    sizes = dict(request.snapshot.sizes if request.can_read_home else {})
    sizes.setdefault(layer, 0)
    values = {"draft": _typed(request), "sizes": sizes, "topics": _topics(request, layer)}
    return request.show("new.html", 400 if problem else 200, layer=layer, problem=problem, **values)


def add(request: PageRequest) -> Response:
    layer = request["new_project"] or request.layer
    try:
        draft = _with_steps_apart(_typed(request))
        with request.site.adding:
            if known := _already_added(request, layer, request["kind"], draft):
                return _to_known(request, known)
            recorded = _record(request, layer, request["kind"], draft)
    except Exception as error:
        return show_new(request, failure(error))
    [event] = recorded.events
    if noise_reason(event.text) or event.attributes.has_ended(event.at):
        notice = _added("Added, but your agents are not told it.", "warning", recorded)
    else:
        notice = _added("Added. Your agents are told it from now on.", "good", recorded)
    if event.kind == "rule":
        notice = notice._replace(
            buttons=[Button("Add a guard", f"/entry/{event.id}/guards"), *notice.buttons]
        )
    return request.redirect(f"/memory?{urlencode({'project': event.project or SHARED})}", notice)


def show_editor(request: PageRequest) -> Response:
    view = explained(request).entry
    if view.status not in EDITABLE:
        return request.redirect(f"/entry/{view.id}", Notice("This entry is no longer in use.", "warning"))
    form, seen, topics = form_of(view), correct.version_of(view), _topics(request, view.project)
    return request.show(
        "edit.html", entry=view, draft=form, start=form, seen=seen, topics=topics, problem=None
    )


def _keeping_the_form(handler: Handler) -> Handler:
    """Make `handler` answer any failure with the editor, as it was submitted."""

    def handle(request: PageRequest) -> Response:
        try:
            return handler(request)
        except Exception as error:
            view = _current(request) if request.can_read_home else None
            values = {"draft": _typed(request, view), "start": _start(request), "seen": request["seen"]}
            topics = _topics(request, request.layer)
            return request.show("edit.html", 400, entry=view, topics=topics, problem=failure(error), **values)

    return handle


@_keeping_the_form
def save(request: PageRequest) -> Response:
    view = _current(request)
    if view is None:
        return _conflict(request, None)
    draft, start = _own_version(request, view), _start(request)
    # The entry's version does not cover its topic.
    if start and request.has("topic") and view.topic not in (start.topic, draft.topic):
        return _conflict(request, view)
    try:
        corrected = correct.edit(
            request.home,
            request["id"],
            draft.text,
            why=draft.why,
            attributes=draft.changed_from(form_of(view)),
            expected=request["seen"],
            caller=request.caller,
        )
    except ConflictError:
        del request.snapshot
        view = _current(request, follow=True)
        if view and view.status in EDITABLE and _says(view, _own_version(request, view)):
            return request.redirect(request.back(f"/entry/{view.id}"), Notice("It already says that."))
        return _conflict(request, view)
    return request.redirect_after("Saved.", corrected, request.back(address_of(request, corrected)))


def _own_version(request: PageRequest, view: View | None) -> EntryForm:
    """The entry as this form would leave it: a field that was not touched keeps its current value."""
    typed, start = _with_steps_apart(_typed(request, view)), _start(request)
    return typed.applied_to(form_of(view), start) if view and start else typed


@_keeping_the_form
def keep_both(request: PageRequest) -> Response:
    theirs = _current(request, follow=True)
    layer, kind = (theirs.project, theirs.kind) if theirs else (request.layer, request["kind"] or "fact")
    draft = _with_steps_apart(_typed(request, theirs))
    with request.site.adding:
        if known := _already_added(request, layer, kind, draft):
            return _to_known(request, known)
        recorded = _record(request, layer, kind, draft)
    mine = recorded.events[0].id
    if theirs and theirs.status in EDITABLE:
        relate(request.home, request.caller, mine, "distinct", theirs.id)
    notice = _added("Your version is saved as an entry of its own.", "good", recorded)
    return request.redirect(f"/entry/{mine}", notice)


def _conflict(request: PageRequest, view: View | None) -> Response:
    can_edit = view is not None and view.status in EDITABLE
    theirs, draft = form_of(view) if view else None, _own_version(request, view)
    return request.show("conflict.html", 409, entry=view, theirs=theirs, draft=draft, can_edit=can_edit)


def _current(request: PageRequest, *, follow: bool = False) -> View | None:
    """The entry that `request` names, or with `follow` its replacement. None if it was erased."""
    try:
        explanation = explained(request)
    except NotFoundError:
        return None
    view = explanation.replaced_by[-1] if follow and explanation.replaced_by else explanation.entry
    return view if view.text else None


def _with_steps_apart(draft: EntryForm) -> EntryForm:
    """Move a list or a code block from `draft.text`, which is saved as one line, to `draft.steps`."""
    text, steps = split_list(draft.text)
    if steps and not text:
        raise InputError("the list has no sentence above it", "start with a line that says what it is for")
    return draft._replace(text=text, steps="\n".join(filter(None, (steps, draft.steps))))


def _topics(request: PageRequest, layer: Layer) -> list[str]:
    def in_use() -> list[str]:
        views = request.snapshot.shown.values()
        return sorted({view.topic for view in views if view.topic and view.project == layer})[:_MOST_TOPICS]

    return request.snapshot.kept(("topic names", layer), in_use) if request.can_read_home else []


def _added(text: str, tone: str, recorded: Recorded) -> Notice:
    [event] = recorded.events
    address = f"/entry/{event.id}/take-back?seen={correct.version_of(view_of_event(event))}"
    return advised(text, tone, recorded.warnings, [Button("Undo", address, posts=True)])


def _record(request: PageRequest, layer: Layer, kind: str, draft: EntryForm) -> Recorded:
    item = draft._replace(text=" ".join(draft.text.split())).item(kind, org=not layer)
    recorded = remember(request.home, in_person(request.home, layer), item)
    [event] = recorded.events
    # Activate an org rule at once. If it is noise or resembles an entry, leave it for the dream.
    if (layer, kind) == (None, "rule") and not (recorded.similar[event.id] or noise_reason(event.text)):
        correct.promote(request.home, event.id, caller=request.caller)
    return recorded


def _already_added(request: PageRequest, layer: Layer, kind: str, draft: EntryForm) -> View | None:
    """Find a person's entry that equals `draft`. Ignore an agent's, so that adding it raises its rank."""
    place = (layer and normalised_name(layer), kind, PERSON)
    views = request.site.snapshots.current().shown.values()
    alike = (one for one in views if (one.project, one.kind, one.rank) == place)
    return next((one for one in alike if _says(one, draft._replace(topic=draft.topic or one.topic))), None)


def _to_known(request: PageRequest, known: View) -> Response:
    return request.redirect(f"/entry/{known.id}", Notice("That is already remembered, so nothing was added."))


def _says(view: View, draft: EntryForm) -> bool:
    has_the_words = (view.text.split(), view.why.split()) == (draft.text.split(), draft.why.split())
    return has_the_words and not draft.changed_from(form_of(view))


ROUTES: dict[str, Handler] = {
    "GET /memory/new": show_new,
    "POST /memory/new": add,
    "GET /entry/{id}/edit": show_editor,
    "POST /entry/{id}/edit": save,
    "POST /entry/{id}/keep-both": keep_both,
}
