"""The list of entries, with its search, filters and date."""

from datetime import date

from starlette.responses import Response

from ....jobs.explain import CURRENT
from ....memory.index.view import View
from .. import wording
from ..request import PageRequest


def show(visit: PageRequest) -> Response:
    as_of = wording.end_of(visit["date"]) if visit["date"] else ""
    views = _listed(visit, as_of)
    if visit["q"]:
        views = _holding_the_words(visit, views) if as_of else _found(visit, views)
    return visit.show(
        "memory.html",
        page=visit.page(views),
        sizes=visit.snapshot.sizes,
        as_of=as_of,
        is_search=bool(visit["q"]) and not as_of,
        today=date.today().isoformat(),
    )


def _listed(visit: PageRequest, as_of: str) -> list[View]:
    project, layer, kind, retired = visit["project"], visit.layer, visit["kind"], visit["retired"]

    def filtered() -> list[View]:
        return [
            view
            for view in visit.snapshot.views(as_of)
            if (not project or view.project == layer) and kind in ("", view.kind)
            if retired or view.status in CURRENT
        ]

    return visit.snapshot.kept(("list", as_of, project, kind, retired), filtered)


def _found(visit: PageRequest, listed: list[View]) -> list[View]:
    """Those of the listed entries that match, best first."""
    snapshot, retired = visit.snapshot, visit["retired"]

    def not_believed() -> list[View]:
        views = (view for view in snapshot.views() if view.text and view.id not in snapshot.believed)
        return [view for view in views if retired or view.status in CURRENT]

    by_id = snapshot.kept(
        ("ids", visit["project"], visit["kind"], retired), lambda: {view.id: view for view in listed}
    )
    layers, also = [visit.layer] if visit["project"] else None, snapshot.kept(("also", retired), not_believed)
    matches = visit.site.searcher.all_matches(visit["q"], layers, also=also)
    return [by_id[match.id] for match in matches if match.id in by_id]


def _holding_the_words(visit: PageRequest, views: list[View]) -> list[View]:
    """Search knows entries by today's wording, so the past is matched by its words alone."""
    words = visit["q"].casefold().split()
    return [view for view in views if all(word in f"{view.text} {view.why}".casefold() for word in words)]
