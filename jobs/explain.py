"""Lists entries, and explains one: who said it, when, and what became of it."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

from ..memory import clock, layout
from ..memory.anchors.anchor import in_code
from ..memory.attributes import ATTRIBUTES, NO_ATTRIBUTES, TIME
from ..memory.clock import Time
from ..memory.errors import InputError
from ..memory.events.event import Event, id_in_name, read_event
from ..memory.events.waiting import event_folders, find_events, stored_events
from ..memory.files import list_folder
from ..memory.home import Home
from ..memory.index.view import View, view_of, view_of_event
from ..memory.layout import Layer
from ..memory.ledger.entries import Entry, Step, Wording, entry_from, wording_of
from ..memory.ledger.erase import ERASED
from ..memory.ledger.fold import State
from ..memory.ledger.records import (
    Add,
    Check,
    Evidence,
    Forget,
    Merge,
    Move,
    Rename,
    Replace,
    Retract,
    Reword,
    Ruling,
    Skip,
    Topic,
)
from ..memory.ranks import JUDGE
from ..memory.recall.guarding import GuardUse, guard_uses
from ..memory.recall.receipts import Given, times_given
from .change import Change, looking
from .lookup import lookup

IN_USE = ("active", "pending")
CURRENT = (*IN_USE, "candidate")
_FIELDS_IN_HISTORY = ("why", *(name for name in ATTRIBUTES if name != "by_model"))


class EvidenceItem(NamedTuple):
    event: str
    at: Time
    agent: str
    session: str
    ref: str
    echo: bool = False
    text: str = ""
    """This and the later fields are available only on the machine that recorded the event."""
    detail: str = ""
    path: str = ""
    quote: str = ""
    quoted: str = ""


class FieldChange(NamedTuple):
    """A field other than the text, with its values as text. An empty value means that it was not set."""

    field: str
    before: str
    after: str


class HistoryItem(NamedTuple):
    at: Time
    run: str
    machine: str
    entry: str
    what: str
    text: str
    reason: str
    action: str
    """`what` in one word, without its file or id."""
    by: str = ""
    """The rank of whoever decided it. Empty if the entry was simply added."""
    agent: str = ""
    """The agent that ran the command, if one did."""
    changes: Sequence[FieldChange] = ()

    def as_json(self) -> dict[str, object]:
        changes = [change._asdict() for change in self.changes]
        return self._asdict() | {"at": clock.to_second(self.at), "changes": changes}


class BranchWork(NamedTuple):
    """What became of the branch of an entry that still has its mark."""

    state: str
    evidence: str


class Explanation(NamedTuple):
    entry: View
    evidence: list[EvidenceItem]
    history: list[HistoryItem]
    """The history of the entry, its predecessors and its successors, oldest first."""
    replaces: list[View]
    replaced_by: list[View]
    outdated_by: Sequence[View] = ()
    """The entries that replace `entry` on their own git branch only."""
    check: Check | None = None
    given: Sequence[Given] = ()
    """Each time that a session on this machine was shown `entry`, latest first."""
    originals: Sequence[View] = ()
    """The entries whose words a language model combined into this one."""
    ruling: Ruling | None = None
    """The answer to the suspicion in `check`."""
    branch_work: BranchWork | None = None
    refusals: Sequence[GuardUse] = ()
    """For each of its guards, how often it has refused a call on this machine."""

    def as_json(self) -> dict[str, object]:
        values = self.entry.as_json()
        if self.ruling:
            values["ruling"] = {"answer": self.ruling.answer or None, "by": self.ruling.by}
        if self.refusals:
            values["refusals"] = [one._asdict() for one in self.refusals]
        return values | {
            "evidence": [item._asdict() | {"at": clock.to_second(item.at)} for item in self.evidence],
            "history": [step.as_json() for step in self.history],
            "replaces": [view.as_json() for view in self.replaces],
            "replaced_by": [view.as_json() for view in self.replaced_by],
            "originals": [view.as_json() for view in self.originals],
            "outdated_by": [view.as_json() for view in self.outdated_by],
            "branch_work": self.branch_work and self.branch_work._asdict(),
            "anchors": [anchor._asdict() for anchor in in_code(self.entry.anchors)],
            "given": [one._asdict() | {"at": clock.to_second(one.at)} for one in self.given],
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
    wanted = None if layers is None else {change.state.names.layer(layer) for layer in layers}
    views = [
        view
        for view in all_views(change, as_of)
        if (wanted is None or view.project in wanted) and kind in ("", view.kind)
        if everything or view.status in CURRENT
    ]
    return sorted(views, key=lambda view: (view.project or "", layout.KINDS.index(view.kind)))


def all_views(change: Change, as_of: Time = "") -> list[View]:
    """Entries of any status, plus pending and rejected events: now, or at the time `as_of`."""
    if as_of:
        return _views_as_of(change, as_of)
    state = change.state
    return [
        *(view_of(entry, state) for entry in state.entries.values()),
        *map(view_of_event, change.scan().events),
        *(view_of_event(event)._replace(status="forgotten") for event in _rejected_events(change)),
    ]


def not_shown(view: View, time: Time) -> View:
    """The view of an entry or event that readers are not shown at `time`, with a status that says why."""
    if view.status not in IN_USE:
        return view
    return view._replace(status="closed" if view.attributes.has_ended(time) else "overtaken", doubts=())


def _rejected_events(change: Change) -> list[Event]:
    """The events that were forgotten or rejected before being filed. Their text is not in the ledger."""
    records = (record for run in change.runs if run.command != "dream" for record in run.records)
    skipped = {record.event for record in records if isinstance(record, Skip) and record.reason != ERASED}
    skipped = {event for event in skipped if change.state.consumed.get(event) == ""}
    events = find_events(change.home, skipped) if skipped else []
    return [event._replace(project=change.state.names.layer(event.project)) for event in events]


def why(home: Home, any_id: str) -> Explanation:
    explanation = explain(looking(home), any_id)
    # A session may have been given the entry under the id of any of its events.
    known_as = [explanation.entry.id, *(item.event for item in explanation.evidence)]
    refusals = guard_uses(home, known_as, explanation.entry.attributes.guards)
    return explanation._replace(given=times_given(home, known_as), refusals=refusals)


def explain(change: Change, any_id: str) -> Explanation:
    return Explainer(change).explain(any_id)


class Explainer:
    """Explains entries. It caches its scans of the home, so only the first explanation is slow."""

    def __init__(self, change: Change) -> None:
        self._change = change

    def explain(self, any_id: str) -> Explanation:
        state, found = self._change.state, lookup(self._change, any_id)
        if isinstance(found, Event):
            return _explain_event(self._change, found)
        earlier, later = self._predecessors(found), [found]
        while later[-1].winner:
            later.append(state.entries[later[-1].winner])
        backing = sorted(found.backing(), key=lambda item: item.at)
        local = {event.id: _local_fields(event) for event in self._events(item.event for item in backing)}
        evidence = [
            EvidenceItem(
                item.event, item.at, item.agent, item.session, item.ref, item.echo, *local.get(item.event, ())
            )
            for item in backing
        ]
        steps = [(entry, *one) for entry in (*earlier, *later) for one in _steps(entry, entry is found)]
        steps.sort(key=lambda one: (one[1].run.order, *self._order_in_run(one[1], one[0])))
        history = [_history_item(entry, step)._replace(changes=changes) for entry, step, changes in steps]
        replaces = [view_of(entry) for entry in earlier if entry.status == "replaced"]
        on_branches = [view_of(winner) for _, winner in state.shadows_on(found)]
        related = (replaces, list(map(view_of, later[1:])), on_branches)
        originals = [view_of(state.entries[key]) for key in found.sources if key in state.entries]
        explained = Explanation(view_of(found, state), evidence, history, *related, found.check)
        ruling = found.ruling_on(found.suspicion)
        return explained._replace(originals=originals, ruling=ruling, branch_work=self._branch_work(found))

    def _branch_work(self, entry: Entry) -> BranchWork | None:
        if not (entry.attributes.branch and entry.project and entry.status == "active"):
            return None
        from .dream.branches import Fates

        with closing(Fates(self._change.home, [entry])) as fates:
            fate = fates.of(entry)
        return BranchWork(fate.outcome.state, fate.reason)

    def _predecessors(self, entry: Entry) -> list[Entry]:
        found = [entry]
        for one in found:
            found += self._losers.get(one.id, [])
        return sorted(found[1:], key=lambda other: other.at)

    def _order_in_run(self, step: Step, entry: Entry) -> tuple[Time, bool]:
        """The sort key within a run. It puts an entry's retirement just after its successor is added."""
        if isinstance(step.record, Replace | Merge):
            return max(entry.at, self._change.state.entries[step.record.winner].at), True
        return entry.at, False

    def _events(self, event_ids: Iterable[str]) -> Iterator[Event]:
        for event_id in event_ids:
            if event_id in self._own_files:
                folder, name, layer = self._own_files[event_id]
                with suppress(InputError, OSError):
                    yield read_event(folder / name, layer)
            elif event_id in self._foreign_events:
                yield self._foreign_events[event_id]

    @cached_property
    def _losers(self) -> dict[str, list[Entry]]:
        losers: dict[str, list[Entry]] = {}
        for entry in self._change.state.entries.values():
            losers.setdefault(entry.winner, []).append(entry)
        return losers

    @cached_property
    def _own_files(self) -> dict[str, tuple[Path, str, Layer]]:
        return {
            id_in_name(name): (folder, name, layer)
            for layer, top in event_folders(self._change.home)
            for folder in (top, top / "archive")
            for name in list_folder(folder)
        }

    @cached_property
    def _foreign_events(self) -> dict[str, Event]:
        """Events written by other tools, by id. Their names contain no id, so each file has to be read."""
        events = stored_events(self._change.home, lambda name: not id_in_name(name))
        return {event.id: event for event in events}


def _local_fields(event: Event) -> tuple[str, str, str, str, str]:
    return event.text, event.detail, event.path, event.quote, event.quoted


def _explain_event(change: Change, event: Event) -> Explanation:
    skips = [
        HistoryItem(run.at, run.id, run.machine, event.id, "skipped", event.text, record.reason, "skipped")
        for run in change.runs
        for record in run.records
        if isinstance(record, Skip) and record.event == event.id
    ]
    view, is_skipped = view_of_event(event), event.id in change.state.consumed
    support = EvidenceItem(event.id, event.at, event.agent, "", event.ref, False, *_local_fields(event))
    return Explanation(view._replace(status="forgotten") if is_skipped else view, [support], skips, [], [])


def _steps(entry: Entry, is_explained: bool) -> Iterator[tuple[Step, list[FieldChange]]]:
    """The entry's history, each step with the fields that it changed.

    For the entry that is being explained, a first value is left out if it has never changed.
    """
    wordings = [wording_of(one) for _, one in entry.history if isinstance(one, Add | Reword)]
    ever_changed = {name for wording in wordings for name in wording.differences(wording_of(entry))}
    before = Wording("", "", NO_ATTRIBUTES).fields()
    for step in entry.history:
        changes = []
        if isinstance(step.record, Add | Reword) and not entry.purged:
            after = wording_of(step.record).fields()
            changes = [
                FieldChange(name, _as_text(name, before[name]), _as_text(name, after[name]))
                for name in _FIELDS_IN_HISTORY
                if before[name] != after[name] and (name in ever_changed or not is_explained)
            ]
            before = after
        yield step, changes
    topic = ""
    for step in entry.topic_history if len(entry.topic_history) > 1 else ():
        if isinstance(step.record, Topic) and step.record.topic != topic:
            yield step, [FieldChange("topic", topic, step.record.topic)]
            topic = step.record.topic


def _as_text(name: str, value: Any) -> str:
    if not value:
        return ""
    if name in ATTRIBUTES and ATTRIBUTES[name].type == TIME:
        return clock.to_day(value)
    return ", ".join(value) if isinstance(value, tuple) else "yes" if value is True else str(value)


def _history_item(entry: Entry, step: Step) -> HistoryItem:
    run, record = step
    action, rest, text, reason = "erased", "", "", getattr(record, "reason", "")
    match record:
        case Add() if record.sources:
            action, rest, text = "combined", f"from {', '.join(record.sources)}", record.text
        case Add():
            action = "promoted" if record.promoted else "written" if record.by_hand else "added"
            rest, text = f"{'by hand in' if action == 'written' else 'to'} {record.file}", record.text
        case Reword():
            action, text = "reworded", record.text
        case Topic():
            action = "described"
        case Move():
            is_closed = layout.status_of(record.file) == "closed"
            action = "promoted" if record.promoted else "archived" if is_closed else "moved"
            rest = f"to {record.file}"
        case Replace():
            action, rest = "replaced", f"by {record.winner}"
        case Merge():
            action, rest = "merged", f"into {record.winner}"
        case Forget():
            action = "forgotten"
        case Retract():
            action, rest = "unlinked", f"from event {record.event}"
    by = "" if action in ("added", "written") else getattr(record, "by", "")
    if action == "archived" and run.command == "dream" and entry.attributes.has_ended(run.at):
        by = JUDGE  # The record has the entry's own rank, but an expiry is automatic.
    what = f"{action} {rest}".strip()
    return HistoryItem(run.at, run.id, run.machine, entry.id, what, text, reason, action, by, run.agent)


def _views_as_of(change: Change, time: Time) -> list[View]:
    """The entries and pending events as readers saw them at `time`, under their projects' current names.

    If `time` is before the first run, the entries are reconstructed from the times of the statements.
    """
    from ..memory.index.forecast_builder import past_forecast

    now, then = change.state, _state_at(change, time)
    events = _events_unfiled_in(then, change, time)
    if any(run.at <= time for run in change.runs):
        elsewhere = _pending_on_other_machines(then, now, time, {event.id for event in events})
        events = [event for event in events if (event.recorded or event.at) <= time] + elsewhere
        stored, rebuilt = [view_of(entry, then) for entry in then.entries.values()], []
    else:
        events = [event for event in events if not now.consumed.get(event.id)]
        entries = (entry for entry in now.entries.values() if entry.at <= time)
        stored, rebuilt = [], [view for entry in entries if (view := _by_statement_times(now, entry, time))]
    events.sort(key=lambda event: (event.at, event.recorded))
    # What ends later today has not ended yet.
    moment = min(time, change.now)
    forecast = past_forecast(change.home, partial(_state_at, change, time), events, time)
    shown = {view.id: view for view in forecast if not view.attributes.has_ended(moment)}
    views = (shown.get(view.id) or not_shown(view, moment) for view in (*stored, *map(view_of_event, events)))
    purged = {entry.id for entry in now.entries.values() if entry.purged}
    return [*rebuilt, *(view._replace(status="forgotten") if view.id in purged else view for view in views)]


def _state_at(change: Change, time: Time) -> State:
    """The fold of the runs until `time`, and of all later renames."""
    state = State(run for run in change.runs if run.at <= time)
    for run in (run for run in change.runs if run.at > time):
        for record in run.records:
            if isinstance(record, Rename):
                state.apply(record, run)
    return state


def _events_unfiled_in(then: State, change: Change, time: Time) -> list[Event]:
    """This machine's events that were pending at `time`. `then` is the state at that time."""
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


def _pending_on_other_machines(then: State, now: State, time: Time, local: set[str]) -> list[Event]:
    """Other machines' events that were pending at `time`, rebuilt from the entries that they became."""
    events = []
    for entry in now.entries.values():
        added, origin = entry.history[0].record, entry.evidence[0] if entry.evidence else None
        if not (origin and isinstance(added, Add) and added.text) or added.by_hand or added.promoted:
            continue
        is_pending = origin.at <= time and origin.event not in local and origin.event not in then.consumed
        if is_pending and not added.sources:
            layer = now.names.layer(entry_from(added).project)
            event = Event(
                origin.event, layer, added.kind, added.text, origin.at, origin.agent, origin.session
            )
            events.append(
                event._replace(
                    why=added.why, attributes=added.attributes, rank=origin.by, proposed_in=origin.proposed_in
                )
            )
    return events


def _by_statement_times(state: State, entry: Entry, time: Time) -> View | None:
    """The entry in its first wording, as it was at a time before any run. None if it cannot be shown."""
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
    """Whether an event dated `time` or earlier closed `entry`."""
    run, last = entry.history[-1]
    closers = (
        one for one in run.records if isinstance(one, Evidence) and one.event in getattr(last, "reason", "")
    )
    return entry.status == "closed" and any(one.at <= time for one in closers)
