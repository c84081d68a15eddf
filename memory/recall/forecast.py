"""What is believed right now: the index, with what hand edits and waiting events will make of it.

Recording keeps the forecast current, so a reader nearly always needs just a look at some file times.
"""

from collections.abc import Container

from ..home import Home
from ..layout import Layer, group_of
from .forecast_file import Forecast, read_forecast
from .index import Index
from .view import View

__all__ = ["Forecast", "forecast"]


def forecast(home: Home, index: Index | None, *, keep: bool = False) -> Forecast:
    """`index` is the home's; without one, the forecast holds every entry.

    `keep` stores a new forecast for later readers. It is for callers that write to the home anyway.
    """
    if kept := read_forecast(home, index.note("ledger") if index else ""):
        return kept
    from .forecasting import make_forecast

    return make_forecast(home, index, keep=keep)


_MOST_WAITING = 500


def without_outdated(views: list[View], distinct: Container[frozenset[str]] = ()) -> list[View]:
    """The views, less the pending ones that repeat another and those that a later pending one replaces."""
    waiting = [view for view in views if view.status == "pending"][-_MOST_WAITING:]
    if not waiting or len(views) < 2:
        return views
    from ..matching.shortlist import Shortlist
    from ..matching.verdict import Pair
    from ..matching.words.judge import WordJudge

    def place(view: View) -> tuple[Layer, str]:
        return view.project, group_of(view.kind)

    judge, shortlists = WordJudge(), {place(view): Shortlist(None) for view in waiting}
    kept, later = {view.id: view for view in views}, set(waiting)
    for view in views:
        if view not in later and place(view) in shortlists:
            shortlists[place(view)].add(view.id, view.text)
    for view in waiting:
        shortlist = shortlists[place(view)]
        for key, _ in shortlist.near(view.text):
            if key not in kept or frozenset((key, view.id)) in distinct:
                continue
            old, new = sorted((kept[key], view), key=lambda one: one.last_seen)
            verdict = judge.judge([Pair(old.text, new.text)])[0].verdict
            if verdict == "same":
                kept[key] = kept[key]._replace(last_seen=new.last_seen)
                del kept[view.id]
            elif verdict == "update" and not old.by_hand and view.kind != "event":
                del kept[old.id]
            if view.id not in kept:
                break
        else:
            shortlist.add(view.id, view.text)
    return list(kept.values())
