"""Lists entries, and explains one: who said it, when, and what became of it."""

from collections.abc import Sequence
from typing import NamedTuple

from ..memory import clock, layout
from ..memory.clock import Time
from ..memory.entries import Entry, Step
from ..memory.events import Event
from ..memory.home import Home
from ..memory.layout import Layer
from ..memory.pending import find_events
from ..memory.records import Add, Forget, Merge, Move, Replace, Retract, Reword, Skip
from ..memory.state import State
from ..memory.view import View, view_of, view_of_event
from .change import Change, looking
from .lookup import lookup

CURRENT = ("active", "pending", "candidate")


class Support(NamedTuple):
    event: str
    at: Time
    agent: str
    session: str
    ref: str
    echo: bool = False
    text: str = ""
    """The event's own words, its detail and its file are known only on the machine that recorded it."""
    detail: str = ""
    path: str = ""


class Happening(NamedTuple):
    at: Time
    run: str
    machine: str
    entry: str
    what: str
    text: str
    reason: str


class Explanation(NamedTuple):
    entry: View
    evidence: list[Support]
    history: list[Happening]
    """Of the entry, of those that it took the place of, and of those that took its place; oldest first."""
    replaces: list[View]
    replaced_by: list[View]

    def as_json(self) -> dict[str, object]:
        return self.entry.as_json() | {
            "evidence": [item._asdict() | {"at": clock.to_second(item.at)} for item in self.evidence],
            "history": [step._asdict() | {"at": clock.to_second(step.at)} for step in self.history],
            "replaces": [view.as_json() for view in self.replaces],
            "replaced_by": [view.as_json() for view in self.replaced_by],
        }


def list_entries(
    home: Home,
    layers: Sequence[Layer] | None = None,
    *,
    kind: str = "",
    everything: bool = False,
    as_of: Time = "",
) -> list[View]:
    """Entries and pending events, the org's first. `everything` adds those that are no longer active."""
    change = looking(home)
    views = _as_of(change, as_of) if as_of else _views(change.state, change.scan().events)
    wanted = None if layers is None else {change.state.names.layer(layer) for layer in layers}
    views = [
        view
        for view in views
        if (wanted is None or view.project in wanted) and kind in ("", view.kind)
        if everything or view.status in CURRENT
    ]
    return sorted(views, key=lambda view: (view.project or "", layout.KINDS.index(view.kind)))


def _views(state: State, events: list[Event]) -> list[View]:
    return [*map(view_of, state.entries.values()), *map(view_of_event, events)]


def _as_of(change: Change, time: Time) -> list[View]:
    """The memory as the runs up to then left it. Before the first run, as the statements' times tell."""
    if runs := [run for run in change.runs if run.at <= time]:
        views = _views(State(runs), [])
        purged = {entry.id for entry in change.state.entries.values() if entry.purged}
        return [view._replace(status="forgotten") if view.id in purged else view for view in views]
    state, views = change.state, []
    for entry in state.entries.values():
        if entry.at <= time:
            is_later = entry.status == "replaced" and state.entries[entry.winner].at > time
            was_open = is_later or (entry.status == "closed" and entry.until > time)
            views.append(view_of(entry)._replace(status="active") if was_open else view_of(entry))
    return views


def why(home: Home, any_id: str) -> Explanation:
    return explain(looking(home), any_id)


def explain(change: Change, any_id: str) -> Explanation:
    state, found = change.state, lookup(change, any_id)
    if isinstance(found, Event):
        return _explain_event(change, found)
    earlier, later = _predecessors(state, found), [found]
    while later[-1].winner:
        later.append(state.entries[later[-1].winner])
    backing = sorted(found.backing(), key=lambda item: item.at)
    local = {event.id: event for event in find_events(change.home, {item.event for item in backing})}
    evidence = [
        Support(
            *item[1:], *((event.text, event.detail, event.path) if (event := local.get(item.event)) else ())
        )
        for item in backing
    ]
    steps = [(step, entry) for entry in (*earlier, *later) for step in entry.history]
    steps.sort(key=lambda one: (one[0].run.order, one[1].at))
    history = [_happening(entry, step) for step, entry in steps]
    replaces = [view_of(entry) for entry in earlier if entry.status == "replaced"]
    return Explanation(view_of(found), evidence, history, replaces, [view_of(entry) for entry in later[1:]])


def _explain_event(change: Change, event: Event) -> Explanation:
    skips = [
        Happening(run.at, run.id, run.machine, event.id, "skipped", event.text, record.reason)
        for run in change.runs
        for record in run.records
        if isinstance(record, Skip) and record.event == event.id
    ]
    view = view_of_event(event)
    support = Support(
        event.id, event.at, event.agent, "", event.ref, False, event.text, event.detail, event.path
    )
    return Explanation(view._replace(status="forgotten") if skips else view, [support], skips, [], [])


def _predecessors(state: State, entry: Entry) -> list[Entry]:
    losers: dict[str, list[Entry]] = {}
    for other in state.entries.values():
        losers.setdefault(other.winner, []).append(other)
    found = [entry]
    for one in found:
        found += losers.get(one.id, [])
    return sorted(found[1:], key=lambda other: other.at)


def _happening(entry: Entry, step: Step) -> Happening:
    run, record = step
    what, text, reason = "erased", "", getattr(record, "reason", "")
    match record:
        case Add():
            verb = (
                "promoted to" if record.promoted else "written by hand in" if record.by_hand else "added to"
            )
            what, text = f"{verb} {record.file}", record.text
        case Reword():
            what, text = "reworded", record.text
        case Move():
            what = f"{'promoted' if record.promoted else 'moved'} to {record.file}"
        case Replace() | Merge():
            what = f"{'replaced by' if isinstance(record, Replace) else 'merged into'} {record.winner}"
        case Forget():
            what = "forgotten"
        case Retract():
            what = f"no longer backed by event {record.event}"
    return Happening(run.at, run.id, run.machine, entry.id, what, text, reason)
