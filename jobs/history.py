"""The memory as it was at an earlier time, with the notes that then waited for a dream."""

from ..memory import layout
from ..memory.clock import Time
from ..memory.events.event import Event
from ..memory.events.waiting import find_events
from ..memory.ledger.entries import Entry, entry_from
from ..memory.ledger.fold import State
from ..memory.ledger.records import Add, Evidence, Skip
from ..memory.recall.view import View, view_of, view_of_event
from .change import Change


def views_as_of(change: Change, time: Time) -> list[View]:
    """As the runs up to then left it. Before the first run, as the statements' own times tell."""
    runs = [run for run in change.runs if run.at <= time]
    then = State(runs)
    events = _events_unfiled_in(then, change, time)
    if not runs:
        loose = (event for event in events if not change.state.consumed.get(event.id))
        entries = (entry for entry in change.state.entries.values() if entry.at <= time)
        views = (_by_statement_times(change.state, entry, time) for entry in entries)
        return [*filter(None, views), *map(view_of_event, loose)]
    views_then = [view_of(entry, then) for entry in then.entries.values()]
    now = change.state.entries
    return [
        *(
            view._replace(status="forgotten") if now.get(view.id) and now[view.id].purged else view
            for view in views_then
        ),
        *(view_of_event(event) for event in events if (event.recorded or event.at) <= time),
        *_waited_elsewhere(then, change.state, time, {event.id for event in events}),
    ]


def _events_unfiled_in(then: State, change: Change, time: Time) -> list[Event]:
    """This machine's events from up to that time that no run had taken by then."""
    later = {
        record.event
        for run in change.runs
        for record in run.records
        if isinstance(record, Skip) or (isinstance(record, Evidence) and record.at <= time)
    }
    later -= then.consumed.keys()
    waiting = (event for event in change.scan().events if event.id not in then.consumed)
    events = {event.id: event for event in (*(find_events(change.home, later) if later else ()), *waiting)}
    return [
        event._replace(project=then.names.layer(event.project))
        for event in events.values()
        if event.at <= time
    ]


def _waited_elsewhere(then: State, now: State, time: Time, local: set[str]) -> list[View]:
    """Another machine's notes, in the words with which they were filed later."""
    views = []
    for entry in now.entries.values():
        added, origin = entry.history[0].record, entry.evidence[0] if entry.evidence else None
        if not (origin and isinstance(added, Add) and added.text) or added.by_hand or added.promoted:
            continue
        if origin.at <= time and origin.event not in local and origin.event not in then.consumed:
            views.append(view_of(entry_from(added).backed_by(origin))._replace(status="pending"))
    return views


def _by_statement_times(state: State, entry: Entry, time: Time) -> View | None:
    """The entry in its first words. Whatever a command did to it came later."""
    added = entry.history[0].record
    if not isinstance(added, Add) or added.promoted or entry.purged:
        return None
    first = entry_from(added)
    first.file = layout.in_layer(first.file, state.names.layer(first.project))
    first.evidence = [item for item in entry.backing() if item.at <= time]
    winner = state.entries.get(entry.winner)
    if winner and winner.at <= time and winner.project == entry.project:
        first.status = entry.status
    elif first.attributes.has_ended(time) or _was_closed_by(entry, time):
        first.status = "closed"
    return view_of(first)


def _was_closed_by(entry: Entry, time: Time) -> bool:
    """Whether a statement from up to that time ended it."""
    run, last = entry.history[-1]
    closers = (
        one for one in run.records if isinstance(one, Evidence) and one.event in getattr(last, "reason", "")
    )
    return entry.status == "closed" and any(one.at <= time for one in closers)
