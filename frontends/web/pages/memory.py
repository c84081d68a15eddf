"""The list of entries, with its search, filters and date, and the form that adds one."""

from datetime import date
from urllib.parse import urlencode

from starlette.responses import Response

from ....jobs.explain import CURRENT
from ....jobs.record import Recorded, remember
from ....memory.errors import InputError
from ....memory.events.caller import in_person
from ....memory.events.item import Item
from ....memory.layout import Layer
from ....memory.recall.view import View
from .. import times
from ..site import Notice, cautions, failure
from ..visit import Visit
from ..wording import SHARED

_MOST_FOUND = 50
_MOST_FOUND_OF_ANY_KIND = 500


def show(visit: Visit) -> Response:
    as_of = times.end_of(visit["date"]) if visit["date"] else ""
    # Search knows only what is believed now. The past is matched by its words.
    is_search = bool(visit["q"]) and not (as_of or visit["retired"])
    views = _found(visit) if is_search else _listed(visit, as_of)
    return visit.show(
        "memory.html",
        page=visit.page(views),
        sizes=visit.snapshot.sizes,
        as_of=as_of,
        is_search=is_search,
        today=date.today().isoformat(),
    )


def chosen_layer(visit: Visit) -> Layer:
    return None if visit["project"] in ("", SHARED) else visit["project"]


def _found(visit: Visit) -> list[View]:
    layers, kind = [chosen_layer(visit)] if visit["project"] else None, visit["kind"]
    found = visit.site.searcher.search(visit["q"], layers, _MOST_FOUND_OF_ANY_KIND if kind else _MOST_FOUND)
    return [view for view in found if kind in ("", view.kind)][:_MOST_FOUND]


def _listed(visit: Visit, as_of: str) -> list[View]:
    project, layer, kind, retired = visit["project"], chosen_layer(visit), visit["kind"], visit["retired"]

    def filtered() -> list[View]:
        return [
            view
            for view in visit.snapshot.views(as_of)
            if (not project or view.project == layer) and kind in ("", view.kind)
            if retired or view.status in CURRENT
        ]

    views = visit.snapshot.kept(("list", as_of, project, kind, retired), filtered)
    for word in visit["q"].casefold().split():
        views = [view for view in views if word in f"{view.text} {view.why}".casefold()]
    return views


def show_new(visit: Visit, problem: Notice | None = None) -> Response:
    return visit.show("new.html", 400 if problem else 200, sizes=visit.snapshot.sizes, problem=problem)


def add(visit: Visit) -> Response:
    try:
        recorded = record(visit, visit["new_project"] or chosen_layer(visit), visit["kind"])
    except (InputError, OSError) as error:
        return show_new(visit, failure(error))
    notice = Notice("Added. Your agents are told it from now on.", "good", cautions(recorded.warnings))
    return visit.go(f"/memory?{urlencode({'project': recorded.events[0].project or SHARED})}", notice)


def record(visit: Visit, layer: Layer, kind: str) -> Recorded:
    """Record the form's statement as a person's."""
    text = " ".join(visit["text"].split())
    return remember(visit.home, in_person(visit.home, layer), Item(text, kind, visit["why"], org=not layer))
