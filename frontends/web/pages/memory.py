"""The list of entries, with its search, filters and date."""

from datetime import date

from starlette.responses import Response

from ....jobs.explain import CURRENT
from ....memory.index.view import View
from .. import wording
from ..request import Handler, PageRequest


def show(request: PageRequest) -> Response:
    if (current := request.current_layer) != request.layer:
        return request.redirect(request.address(project=current))
    as_of = wording.end_of(request["date"]) if request["date"] else ""
    views = _listed(request, as_of)
    if request["q"]:
        views = _containing_the_words(request, views) if as_of else _found(request, views)
    return request.show(
        "memory.html",
        page=request.page(views),
        proposed=sum(view.status == "candidate" for view in views),
        sizes=request.snapshot.sizes,
        as_of=as_of,
        is_search=bool(request["q"]) and not as_of,
        today=date.today().isoformat(),
    )


def _listed(request: PageRequest, as_of: str) -> list[View]:
    project, layer, kind, retired = request["project"], request.layer, request["kind"], request["retired"]

    def filtered() -> list[View]:
        return [
            view
            for view in request.snapshot.views(as_of)
            if (not project or view.project == layer) and kind in ("", view.kind)
            if retired or view.status in CURRENT
        ]

    return request.snapshot.kept(("list", as_of, project, kind, retired), filtered)


def _found(request: PageRequest, listed: list[View]) -> list[View]:
    """The entries in `listed` that match the search query, best first."""
    snapshot, retired = request.snapshot, request["retired"]

    def not_shown() -> list[View]:
        views = (view for view in snapshot.views() if view.text and view.id not in snapshot.shown)
        return [view for view in views if retired or view.status in CURRENT]

    by_id = snapshot.kept(
        ("ids", request["project"], request["kind"], retired), lambda: {view.id: view for view in listed}
    )
    layers, also = (
        [request.layer] if request["project"] else None,
        snapshot.kept(("also", retired), not_shown),
    )
    matches = request.site.searcher.all_matches(request["q"], layers, also=also)
    return [by_id[match.id] for match in matches if match.id in by_id]


def _containing_the_words(request: PageRequest, views: list[View]) -> list[View]:
    """Filter by plain words. Used for past dates, since the search index has only current wordings."""
    words = request["q"].casefold().split()
    return [view for view in views if all(word in f"{view.text} {view.why}".casefold() for word in words)]


ROUTES: dict[str, Handler] = {
    "GET /memory": show,
}
