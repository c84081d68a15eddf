"""Computes a forecast by running the dream's capture and policy in memory, judging by words alone.

It takes no lock and commits nothing. It resumes the last forecast's plan where it can, and loads only the
entries similar to each new event, so its cost depends on what has changed.
"""

import json
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, cast

from .. import clock, ids
from ..errors import DreamfoldError
from ..events.event import Event
from ..events.waiting import latest_relations, quiet_folders, read_relations, scan_events
from ..files import file_digest, read_file
from ..freshness import file_times
from ..home import Home
from ..layout import Layer
from ..ledger.draft import Draft
from ..ledger.entries import Entry
from ..ledger.fold import State
from ..ledger.records import Add, Evidence, Merge, Record, Replace, Run
from ..ledger.run_files import decode_run, encode_run, read_ledger
from ..ledger.stamp import home_inputs, ledger_paths, stamp_of
from ..limits import CURATED_BYTES
from ..matching.shortlist import Shortlist
from ..matching.text import terms
from ..matching.verdict import Judgement, Pair
from ..policy.batch import Batch
from ..policy.loss_guard import mass_retirements, without
from ..policy.marks import MarkKeepingDraft
from ..policy.match import Matcher
from ..policy.settle import file_batch
from ..projects.names import read_names
from . import all_entries
from .forecast import Forecast, indexed_stamp, read_plan, restored, write_forecast
from .questions import Waiting, waiting_candidates, waiting_in
from .store import Index
from .terms import terms_of
from .view import View, view_of, view_of_event

_MOST_JUDGED = 300
"""Only this many of the latest new events are judged. Earlier ones are shown as recorded until the dream."""
_CANDIDATES = 12


class _Plan(NamedTuple):
    """The records behind a forecast. Resuming from them avoids judging every waiting event again."""

    basis: str
    """A digest of the index, the ledger and the hand edits that it was made from."""
    verdicts: str
    records: list[Record]
    captured: int
    """How many of the records come from hand edits."""
    events: list[str]
    latest: str
    """The time of the latest event."""
    terms: dict[str, str]
    """A cache of each view's search terms, keyed by a digest of the view."""
    candidates: list[Waiting]
    questions: list[Waiting] | None


def make_forecast(home: Home, index: Index | None, *, keep: bool) -> Forecast:
    # The times are taken first, so that a change during the reading makes the result out of date.
    times = file_times(str(home.root), home_inputs(home))
    made, plan = _Forecaster(home, index).make()
    if keep:
        write_forecast(home, made, index, times, _encode_plan(plan))
    return made


def past_forecast(home: Home, fold: Callable[[], State], events: list[Event], time: clock.Time) -> list[View]:
    """The entries that readers were shown at `time`, when `events` waited. `fold` makes that time's state."""
    return _Forecaster(home, None).past(fold, events, time)


def unjudged(home: Home, index: Index | None, *, only_if_idle: bool) -> Forecast | None:
    """A quick forecast that shows each pending event as a new entry, without comparing it with others.

    None if the index is out of date. With `only_if_idle`, also None if any event or verdict is pending.
    """
    if index is None or indexed_stamp(index) != stamp_of(ledger_paths(home)) or _edited_files(home, index):
        return None
    events = _waiting_events(home, index, lambda event_id: index.resolve(event_id) is not None)
    if only_if_idle and (events or read_relations(home)):
        return None
    views = [view_of_event(event) for event in events if not event.is_from_transcript]
    terms = {view.id: " ".join(terms_of(view)) for view in views}
    return Forecast(frozenset(), views, terms, [event.id for event in events], waiting_candidates(events))


class _Forecaster:
    def __init__(self, home: Home, index: Index | None) -> None:
        self._home, self._index, self._now = home, index, clock.now()
        self._names, self._private = read_names(home), home.private_projects()
        stamp = stamp_of(ledger_paths(home))
        self._is_indexed = indexed_stamp(index) == stamp
        self._edited = _edited_files(home, index)
        self._basis = ids.derive(stamp, indexed_stamp(index), *self._edited, *sorted(self._private))
        self._relations = latest_relations(read_relations(home))
        self._verdicts = ids.derive(repr(self._relations))

    def make(self) -> tuple[Forecast, _Plan]:
        kept = _decode_plan(read_plan(self._home))
        plan = kept if kept and kept.basis == self._basis and self._is_indexed else self._plan_hand_edits()
        base = self._base()
        if not (self._edited or isinstance(base, all_entries.IndexedState)):
            plan = plan._replace(questions=waiting_in(base))
        waiting, fresh = self._events(base, plan.events)
        if not self._can_resume(plan, waiting, fresh):
            plan = plan._replace(records=plan.records[: plan.captured], events=[], latest="", candidates=[])
            waiting, fresh = self._events(base, [])
        draft = self._draft(base, plan.records)
        self._settle(draft, fresh, is_first=not plan.events)
        plan = plan._replace(
            verdicts=self._verdicts,
            records=list(draft.run.records),
            events=waiting,
            candidates=plan.candidates + waiting_candidates(fresh),
            latest=max([plan.latest, *(event.at for event in fresh)]),
        )
        return self._forecast(self._apply_loss_guard(draft), plan, kept.terms if kept else {})

    def past(self, fold: Callable[[], State], events: list[Event], time: clock.Time) -> list[View]:
        self._now, self._relations = time, latest_relations(read_relations(self._home, until=time))
        draft = self._draft(fold(), [])
        files = {key: entry.file for key, entry in draft.state.entries.items() if entry.status == "active"}
        self._settle(draft, events, is_first=True)
        if kept := mass_retirements(draft, files, Counter(files.values()).__getitem__):
            draft = self._draft(fold(), without(draft.run.records, kept))
        state, pending = draft.state, _pending_ids(draft.run.records)
        return [_view(entry, state, pending) for entry in state.entries.values() if state.is_shown(entry)]

    def _base(self) -> State:
        """The entries according to the ledger, read from the index if that is up to date."""
        if self._index and self._is_indexed:
            return all_entries.IndexedState(self._index.connection, self._index.resolve, self._names)
        return self._folded()

    def _folded(self) -> State:
        try:
            return State(read_ledger(self._home))
        except DreamfoldError:
            # Fall back to the index: the commands that change memory will report the damaged ledger.
            if self._index:
                return all_entries.IndexedState(self._index.connection, self._index.resolve, self._names)
            return State()

    def _plan_hand_edits(self) -> _Plan:
        """A new plan that contains only the records of the hand edits."""
        records: list[Record] = []
        questions = None
        if self._edited and not isinstance(state := self._folded(), all_entries.IndexedState):
            from ..curated.capture import capture
            from ..curated.working_copy import WorkingCopy

            copy = WorkingCopy(self._home)
            if not state.entries:
                copy.seen.clear()
            records = capture(state, copy.edits(self._now), self._private, self._home).records
            questions = waiting_in(self._draft(state, records).state)
        return _Plan(self._basis, self._verdicts, records, len(records), [], "", {}, [], questions)

    def _events(self, base: State, planned: list[str]) -> tuple[list[str], list[Event]]:
        """The ids of all waiting events, and the waiting events that are not in the plan yet."""
        known, still_waiting = set(planned), set()

        def is_handled(event_id: str) -> bool:
            if event_id in known:
                still_waiting.add(event_id)
            return event_id in known or event_id in base.consumed

        fresh = _waiting_events(self._home, self._index if self._is_indexed else None, is_handled)
        return [*(key for key in planned if key in still_waiting), *(event.id for event in fresh)], fresh

    def _can_resume(self, plan: _Plan, waiting: list[str], fresh: list[Event]) -> bool:
        """Whether settling the new events after the planned ones gives the same result as starting over."""
        is_same_start = plan.verdicts == self._verdicts and waiting[: len(plan.events)] == plan.events
        is_in_order = all(event.at >= plan.latest and not event.related for event in fresh)
        has_late_verdicts = any(relation.event not in waiting for relation in self._relations)
        return bool(plan.events) and is_same_start and is_in_order and not (fresh and has_late_verdicts)

    def _draft(self, base: State, records: Iterable[Record]) -> Draft:
        draft = MarkKeepingDraft(base, Run("0-0", "forecast", self._now, "", []))
        draft.add_all(records)
        return draft

    def _settle(self, draft: Draft, fresh: list[Event], *, is_first: bool) -> None:
        """Add the records for the new events. With `is_first`, also apply verdicts on consumed events."""
        events = [event for event in fresh if not event.is_from_transcript]
        state, relations = draft.state, self._relations
        if earlier := events[:-_MOST_JUDGED]:
            file_batch(draft, Batch(self._home, state, earlier, relations), _NoMatcher(state), self._private)
        if judged := events[-_MOST_JUDGED:]:
            if self._index and isinstance(state, all_entries.IndexedState):
                matcher: Matcher = _IndexMatcher(state, self._index)
            else:
                matcher = Matcher(state, WordTier(), state.entries.values())
            file_batch(draft, Batch(self._home, state, judged, relations), matcher, self._private)
        waiting = {event.id for event in fresh}
        for relation in relations:
            if is_first and relation.event not in waiting:
                from ..policy.late_verdicts import apply_relation

                apply_relation(self._home, draft, relation)

    def _apply_loss_guard(self, draft: Draft) -> Draft:
        """The draft without the retirements that the dream's loss guard will block."""
        retired = [record.id for record in draft.run.records if isinstance(record, Replace | Merge)]
        if self._index and retired:
            db = self._index.connection
            files = all_entries.current_among(db, retired)
            if kept := mass_retirements(draft, files, partial(all_entries.count_in_file, db)):
                return self._draft(self._base(), without(draft.run.records, kept))
        return draft

    def _forecast(self, draft: Draft, plan: _Plan, known_terms: dict[str, str]) -> tuple[Forecast, _Plan]:
        state, db = draft.state, self._index.connection if self._index else None
        changed = {key for record in draft.run.records for key in _ids_in(record)}
        hidden: set[str] = set()
        if db is None:
            changed = set(state.entries)
        elif not isinstance(state, all_entries.IndexedState):
            changed |= all_entries.changed_rows(db, state).keys()
            hidden = all_entries.current_ids(db) - state.entries.keys()
        changed = _with_neighbours(state, changed)
        if db:
            hidden.update(all_entries.current_among(db, changed))
        entries = (entry for entry in list(state.entries.values()) if entry.id in changed)
        pending = _pending_ids(plan.records[plan.captured :])
        views = [_view(entry, state, pending) for entry in entries if state.is_shown(entry)]
        keys = {view.id: ids.derive(view.pack(), length=16) for view in views}
        if texts := [view.text for view in views if keys[view.id] not in known_terms]:
            from .languages import add_languages

            add_languages(self._home, texts)
        found_by = {view.id: known_terms.get(keys[view.id]) or " ".join(terms_of(view)) for view in views}
        plan = plan._replace(terms={keys[key]: words for key, words in found_by.items()})
        return Forecast(
            frozenset(hidden), views, found_by, plan.events, plan.candidates, plan.questions
        ), plan


class WordTier:
    """A replacement for `Tiers` that uses no model."""

    def judge(self, pairs: Sequence[Pair]) -> list[Judgement]:
        from ..matching.words.judge import WordJudge

        return WordJudge().judge(pairs)

    def shortlist(self) -> Shortlist:
        return Shortlist(None)

    def prepare(self, texts: Iterable[str]) -> None:
        """Does nothing: there are no vectors to compute."""


class _NoMatcher(Matcher):
    """Finds no similar entries, so every event becomes an entry of its own."""

    def __init__(self, state: State) -> None:
        super().__init__(state, WordTier(), ())

    def add(self, entry: Entry) -> None:
        """Ignore the entry."""


class _IndexMatcher(Matcher):
    """Compares each statement with the planned entries and with similar ones looked up in the index."""

    def __init__(self, state: State, index: Index) -> None:
        self._index = index
        self._added: set[tuple[str, str]] = set()
        super().__init__(state, WordTier(), list(state.entries.values()))

    def add(self, entry: Entry) -> None:
        if (entry.id, entry.text) not in self._added:
            self._added.add((entry.id, entry.text))
            super().add(entry)

    def near(self, text: str, pool: Hashable, limit: int = 3) -> list[Entry]:
        layer, words = cast(tuple[Layer, str], pool)[0], terms(text)
        found = [view.id for view in self._index.by_words(words, [layer], _CANDIDATES)]
        for key in (*found, *all_entries.retired_like(self._index.connection, words, layer, _CANDIDATES)):
            self.add(self._state.entries[key])
        return super().near(text, pool, limit)


def _ids_in(record: Record) -> list[str]:
    named = [getattr(record, "id", ""), getattr(record, "winner", ""), *getattr(record, "entries", ())]
    return [key for key in named if key]


def _with_neighbours(state: State, changed: set[str]) -> set[str]:
    """The changed ids, plus those whose views may depend on them through a question, merge or branch."""
    entries = [state.entries[key] for key in changed if key in state.entries]
    entries += (one for key in changed if key in state.questions for one in state.questions[key].entries)
    asked = (other for entry in entries for question in entry.questions for other in question.entries[:2])
    shadowed = (entry for entry in list(state.entries.values()) if entry.shadows)
    return {entry.id for entry in (*entries, *map(state.holder, entries), *asked, *shadowed)}


def _pending_ids(records: Sequence[Record]) -> dict[str, str]:
    """For each entry that a waiting event will create, the id of that event."""
    added = {record.id for record in records if isinstance(record, Add)}
    backing = (record for record in reversed(records) if isinstance(record, Evidence))
    return {record.id: record.event for record in backing if record.id in added}


def _view(entry: Entry, state: State, pending: dict[str, str]) -> View:
    view = view_of(entry, state)
    view = view._replace(doubts=tuple(one._replace(id=pending.get(one.id, one.id)) for one in view.doubts))
    return view._replace(id=pending[entry.id], status="pending", file="") if entry.id in pending else view


def _encode_plan(plan: _Plan) -> bytes:
    run = Run("0-0", "forecast", clock.now(), "", plan.records)
    return json.dumps(plan._replace(records=[])).encode() + b"\n" + encode_run(run)


def _decode_plan(data: bytes) -> _Plan | None:
    head, _, run = data.partition(b"\n")
    with suppress(ValueError, TypeError, DreamfoldError):
        fields: list[Any] = json.loads(head)
        plan = _Plan(*fields)._replace(records=decode_run("forecast", run).records)
        return plan._replace(candidates=restored(plan.candidates), questions=restored(plan.questions))
    return None


def _edited_files(home: Home, index: Index | None) -> list[str]:
    """The name and digest of each curated file that has changed since the index was written."""
    query = "SELECT substr(name, 6), value FROM notes WHERE name LIKE 'file %'"
    noted = dict(index.connection.execute(query)) if index else {}
    edited = []
    for file in sorted({*home.curated_files(), *noted}):
        path, digest = home.path(file), ""
        with suppress(OSError):
            digest = file_digest(read_file(path, CURATED_BYTES) or b"") if path.is_file() else ""
        if digest != noted.get(file):
            edited.append(f"{file} {digest}")
    return edited


def _waiting_events(home: Home, index: Index | None, is_handled: Callable[[str], bool]) -> list[Event]:
    """The events that are not handled yet. Files that the index lists as consumed are skipped."""

    def consumed_in(folder: Path) -> set[str]:
        return set(index.note(f"events {folder.relative_to(home.root)}").split("/")) if index else set()

    return scan_events(home, read_names(home), is_handled, None, consumed_in, quiet_folders(home)).events
