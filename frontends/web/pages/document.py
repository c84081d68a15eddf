"""A project as a document: its overview, and its entries by topic."""

from urllib.parse import quote

from starlette.responses import Response

from ....jobs.explain import IN_USE
from ....jobs.topics import Members, Selection, members_of, set_topic
from ....memory.errors import ConflictError, InputError
from ....memory.events.event import clean_topic
from ....memory.layout import Layer
from ....memory.wording import count
from ..notices import Notice, failure
from ..outline import Outline, outlines
from ..request import Handler, NotFoundError, PageRequest
from ..wording import SHARED

_ENTRIES_PER_PAGE = 60


def show_all(request: PageRequest) -> Response:
    documents = _with_entries(request)
    if len(documents) == 1:
        return request.redirect(document_address(documents[0].layer))
    return request.show("documents.html", page=request.page(documents), address_of=document_address)


def show(request: PageRequest) -> Response:
    outline = _outline(request)
    if outline.layer != request.layer:
        return request.redirect(document_address(outline.layer))
    page = request.page(outline.views, _ENTRIES_PER_PAGE)

    def link(layer: Layer, entry_id: str, anchor: str = "") -> str:
        """The address of an entry in its document, or "" if it is not there."""
        position = _outlines(request)[layer].positions.get(entry_id)
        if position is None:
            return ""
        number = position // _ENTRIES_PER_PAGE + 1
        is_here = (layer, number) == (outline.layer, page.number) and not request["contents"]
        return ("" if is_here else f"{document_address(layer)}?page={number}") + f"#{anchor or entry_id}"

    return request.show(
        "document.html",
        outline=outline,
        page=page,
        link=link,
        address=document_address(outline.layer),
        has_others=any(other is not outline for other in _with_entries(request)),
    )


def show_topic(request: PageRequest, problem: Notice | None = None) -> Response:
    """The form that moves an entry, or that renames or merges a topic."""
    # A note has another id once a dream has filed it.
    found = request.snapshot.find(request["entry"])
    outline, entry_id = _outline(request), found.id if found else request["entry"]
    view = outline.views[outline.positions[entry_id]] if entry_id in outline.positions else None
    section = outline.section_of(view.topic if view else request["topic"])
    if not (view if entry_id else section):
        raise NotFoundError(f"that {'entry' if entry_id else 'topic'} is no longer in this document")
    selection = Selection(outline.layer, section.topic if section else "", entry_id)
    return request.show(
        "topic.html",
        400 if problem else 200,
        outline=outline,
        selection=selection,
        view=view,
        views=[view] if view or not section else section.views,
        members=_members(request, selection),
        address=document_address(outline.layer),
        problem=problem,
    )


def change_topic(request: PageRequest) -> Response:
    outline = _outline(request)
    selection = Selection(outline.layer, request["topic"], request["entry"])
    try:
        to = clean_topic(request["into"] or request["to"])
        if not (to or selection.entry_id):
            raise InputError("a topic needs a name")
        members = _members(request, selection)
        corrected = set_topic(
            request.home, selection, to, expected=request["seen"], must_exist=bool(request["into"])
        )
    except (InputError, ConflictError) as error:
        return show_topic(request, failure(error))
    if selection.entry_id:
        text = f"Moved the entry to “{to}”." if to else "The entry now has no topic."
    elif outline.section_of(to) not in (None, outline.section_of(selection.topic)):
        text = f"Merged “{selection.topic}” into “{to}”."
    else:
        text = f"Renamed “{selection.topic}” to “{to}”."
    if members.fixed:
        text += f" Left under the old heading: {count(len(members.fixed), 'entry')} written by hand."
    return request.redirect_after(text, corrected, request.back(document_address(outline.layer)))


def _members(request: PageRequest, selection: Selection) -> Members:
    snapshot = request.snapshot
    return snapshot.kept(("members", selection), lambda: members_of(snapshot.change, selection))


def _outlines(request: PageRequest) -> dict[Layer, Outline]:
    snapshot = request.snapshot

    def arranged() -> dict[Layer, Outline]:
        views = {view.id: view for view in snapshot.views() if view.status in IN_USE}
        return outlines(snapshot.sizes, views, snapshot.change.state)

    return snapshot.kept("outlines", arranged)


def _outline(request: PageRequest) -> Outline:
    layer = request.snapshot.change.state.names.layer(request.layer)
    if layer not in _outlines(request):
        raise NotFoundError(f'there is no project "{layer}"')
    return _outlines(request)[layer]


def _with_entries(request: PageRequest) -> list[Outline]:
    return [outline for outline in _outlines(request).values() if outline.views]


def document_address(layer: Layer) -> str:
    return f"/project/{quote(layer or SHARED)}"


ROUTES: dict[str, Handler] = {
    "GET /documents": show_all,
    "GET /project/{project}": show,
    "GET /project/{project}/topic": show_topic,
    "POST /project/{project}/topic": change_topic,
}
