"""Builds the records that revert one run. They have a person's rank, so that no dream repeats the change.

A statement that the run filed is kept as a separate entry, in its original wording. A field or a
location is reverted only if it has not changed since the run.
"""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from ...memory import ids, layout
from ...memory.curated.entry_blocks import markdown_after_edit
from ...memory.events.event import Event
from ...memory.events.waiting import find_events
from ...memory.layout import Layer
from ...memory.ledger.draft import Draft
from ...memory.ledger.entries import IN_A_FILE, LIVE, PAIR, USER_FIELDS, Entry, entry_from, wording_of
from ...memory.ledger.fields import reword_record
from ...memory.ledger.fold import State
from ...memory.ledger.records import (
    WORKSHEET,
    Add,
    Answer,
    Ask,
    Check,
    Cues,
    Evidence,
    Forget,
    Link,
    Merge,
    Move,
    Read,
    Rename,
    Reopen,
    Replace,
    Retract,
    Reword,
    Ruling,
    Run,
    Sentence,
    Shadow,
    Skip,
    Topic,
)
from ...memory.policy.settle import add_evidence, new_entry
from ...memory.prompts import open_store
from ...memory.ranks import PERSON
from ...memory.wording import count
from ..change import Change

_UNDONE = "undone"

# Commands that would repeat an undone decision, so their questions are not simply reopened.
_AUTOMATIC = ("dream", "sync", WORKSHEET)
# Commands that turn events into entries with a person's consent. An undo makes those events pending again.
_CONSENTING = ("answer", "undo")


class Location(NamedTuple):
    """An entry's file and status, as a value that can be compared and restored."""

    file: str
    kind: str
    status: str
    winner: str


def _location_of(entry: Entry | Add) -> Location:
    if isinstance(entry, Add):
        return Location(entry.file, entry.kind, layout.status_of(entry.file), "")
    return Location(entry.file, entry.kind, entry.status, entry.winner)


def _restoring(entry: Entry, earlier: Entry, values: dict[str, object], confirmed: list[str]) -> Reword:
    """The record that gives the entry these values, with the ranks that they had in `earlier`."""
    wanted = wording_of(entry).with_fields(values)
    if not wanted.has_content_of(wording_of(earlier)):
        # A later change stays, so the earlier markdown no longer fits.
        raw = markdown_after_edit(entry, wanted.text, wanted.why, wanted.attributes)
        wanted = wanted._replace(raw=raw, by_hand=entry.by_hand)
    elif values:
        wanted = wording_of(earlier)
    persons = [*earlier.persons_fields(), *(name for name, by in earlier.set_by.items() if by == PERSON)]
    return reword_record(entry, wanted, PERSON, _UNDONE, confirmed=confirmed, persons=persons)


def _put_in_file(
    draft: Draft, entry: Entry, place: Location, section: str, *, endorsed: bool = False
) -> None:
    is_promoted = endorsed and not entry.endorsed
    draft.add(Move(entry.id, place.file, place.kind, section, is_promoted, PERSON, _UNDONE))


def _retire(draft: Draft, entry: Entry, place: Location) -> bool:
    """Forget, merge or replace the entry, as `place` says. Returns False if that is no longer possible."""
    # A replacement still applies if its winner has been replaced in turn.
    follow = draft.state.successor if place.status == "replaced" else draft.state.holder
    winner = follow(draft.state.entries[place.winner]) if place.winner else None
    if winner and (winner is entry or winner.status not in LIVE):
        return False
    if entry.file != place.file or (winner and entry.status not in LIVE):
        _put_in_file(draft, entry, place, entry.section)
    if winner is None:
        return entry.status in IN_A_FILE and draft.add(Forget(entry.id, entry.digest, _UNDONE))
    return draft.add((Merge if place.status == "merged" else Replace)(entry.id, winner.id, PERSON, _UNDONE))


class Inverse:
    def __init__(
        self, change: Change, draft: Draft, parts: Sequence[Run], only: Collection[str] = ()
    ) -> None:
        """`parts` are the ledger files of one run. `only` limits the undo to those entries."""
        self._change, self._draft, self._now = change, draft, draft.state
        self._run, self._only = parts[0], only
        self._records = [record for part in parts for record in part.records]
        positions = [position for position, run in enumerate(change.runs) if run.id == self._run.id]
        self._before, self._after = (
            State(change.runs[: positions[0]]),
            State(change.runs[: positions[-1] + 1]),
        )
        self._entries = [
            entry
            for entry in self._after.entries.values()
            if self._concerns(entry.id) and not self._now.entries[entry.id].purged
        ]
        self._left_alone: set[str] = set()
        self.filed = {
            record.event: record
            for record in reversed(self._records)
            if isinstance(record, Evidence) and record.event not in self._before.consumed
            if self._concerns(record.id) and record.id in self._after.entries
        }
        """For each event that the run filed, its first evidence record."""

    def apply(self, *, drop_events: bool = False, keeps_descriptions: bool = False) -> list[Entry]:
        """Add the records to the draft. Returns the entries that were forgotten because of `drop_events`.

        With `keeps_descriptions`, the topics and cues that the run gave are not reverted.
        """
        self._restore_names()
        self._restore_answers()
        # Restore entries before retiring others, since only a live entry can replace or absorb another.
        kept = [(entry, old) for entry in self._entries if (old := self._earlier(entry))]
        for entry, old in kept:
            self._restore_file(entry, old)
            self._restore_wording(entry, old, keeps_detail=not drop_events)
        for entry, old in kept:
            self._restore_retirement(entry, old)
            self._restore_evidence_and_check(entry, old)
            self._restore_rulings(entry, old)
            if not keeps_descriptions:
                self._restore_description(entry, old)
        for entry in self._entries:
            if self._earlier(entry) is None:
                self._withdraw(entry)
        self._restore_overview()
        self._restore_events()
        dropped = []
        if drop_events:
            dropped = self._drop_events()
        else:
            self._separate_repeats()
        if self._left_alone:
            self._change.warnings.append(
                f"not undone: {count(len(self._left_alone), 'entry')} changed after that run"
            )
        return dropped

    def _concerns(self, entry_id: str) -> bool:
        return not self._only or entry_id in self._only

    def _earlier(self, entry: Entry) -> Entry | Add | None:
        """The state to restore `entry` to. None if it must be removed instead, like a promoted org rule."""
        if old := self._before.entries.get(entry.id):
            return old
        first = entry.history[0].record
        if not isinstance(first, Add) or first.promoted:
            return None
        is_recorded = any(item.event in self.filed for item in entry.evidence)
        return first if first.by_hand or (is_recorded and self._run.command not in _CONSENTING) else None

    # Projects and questions.

    def _restore_names(self) -> None:
        renames = [record for record in self._records if isinstance(record, Rename)]
        if self._only or not renames:
            return
        was, left, now = self._before.names, self._after.names, self._now.names
        changed = {
            name: was.renames.get(name)
            for name in sorted({*was.renames, *left.renames})
            if was.renames.get(name) != left.renames.get(name) == now.renames.get(name)
        }
        for name in changed:
            self._draft.add(Rename(name, name))
        for name, earlier in changed.items():
            new = left.renames.get(name, name)
            if not earlier and self._run.command == "rename" and now.current(new) == new:
                # Also move back whatever was added under the new name since.
                self._draft.add(Rename(new, name))
        # Restore the aliases that the run overwrote. `Rename(name, name)` clears the current one first.
        for name, earlier in changed.items():
            if earlier:
                self._draft.add(Rename(name, name))
                self._draft.add(Rename(name, earlier))
        for key, project in was.links.items():
            if project != left.links[key] == now.links[key]:
                self._draft.add(Link(key, project, moved=True))

    @cached_property
    def _reopened(self) -> list[str]:
        """The questions whose earlier answers are restored."""
        if self._run.command in _AUTOMATIC:
            return []
        answered = dict.fromkeys(record.id for record in self._records if isinstance(record, Answer))
        pairs = {ids.pair_id(one, other) for one in self._only for other in self._only}
        asked = {question.id for key in self._only for question in self._now.entries[key].questions}
        return [key for key in answered if not self._only or key in pairs | asked]

    def _restore_answers(self) -> None:
        for key in self._reopened:
            earlier = self._before.answers.get(key)
            if earlier != self._now.answers.get(key) == self._after.answers.get(key):
                self._draft.add(Answer(key))
                if earlier:
                    self._draft.add(earlier)
        for record in self._records:
            if isinstance(record, Shadow) and self._concerns(record.id):
                self._mark_distinct(record.id, record.winner)

    def _mark_distinct(self, one: str, other: str) -> None:
        if (pair := ids.pair_id(one, other)) not in self._reopened:
            self._draft.add(Answer(pair, "distinct", PERSON))

    def _ask_about_conflict(self, old: Entry, new: Entry) -> None:
        """Ask a person about two entries that are both active again after a replacement was undone."""
        if self._run.command in _AUTOMATIC and old.project == new.project:
            pair = (old.id, new.id)
            key, reason = ids.derive(_UNDONE, self._run.id, *pair), "a replacement was undone"
            self._draft.add(Ask(key, PAIR, pair, reason, for_a_person=True))

    def _restore_overview(self) -> None:
        named = dict.fromkeys(record.id for record in self._records if isinstance(record, Sentence))
        if self._only or any(self._now.sentences.get(key) != self._after.sentences.get(key) for key in named):
            return
        for key in named.keys() & self._now.sentences.keys() - self._before.sentences.keys():
            self._draft.add(Sentence(key, self._now.sentences[key][0].entries))
        self._draft.add_all(sentence for key, (sentence, _) in self._before.sentences.items() if key in named)

    # Entries that are kept.

    def _wanted_place(self, entry: Entry, old: Entry | Add) -> Location | None:
        """The location to restore, or None if the entry stays where it is."""
        now = self._now.entries[entry.id]
        was, left = (
            self._with_current_project_name(_location_of(old)),
            self._with_current_project_name(_location_of(entry)),
        )
        if was in (left, _location_of(now)):
            return None
        if now.status == "merged" and self._now.holder(now).status not in LIVE and was.status in LIVE:
            # Do not restore an entry whose merge target has since been retired.
            self._left_alone.add(entry.id)
            return None
        if _location_of(now) == left:
            return was
        if now.project == layout.layer_of(left.file) != layout.layer_of(was.file) and now.project:
            # Undoing a project merge: move the entry back to its old project, but keep its current status.
            return _location_of(now)._replace(file=layout.in_layer(now.file, layout.layer_of(was.file)))
        self._left_alone.add(entry.id)
        return None

    def _with_current_project_name(self, place: Location) -> Location:
        return place._replace(
            file=layout.in_layer(place.file, self._now.names.layer(layout.layer_of(place.file)))
        )

    def _restore_file(self, entry: Entry, old: Entry | Add) -> None:
        now, place = self._now.entries[entry.id], self._wanted_place(entry, old)
        if place and place.status in IN_A_FILE:
            if now.winner:
                self._mark_distinct(now.id, now.winner)
            if now.status == "replaced":
                self._ask_about_conflict(now, self._now.successor(now))
            _put_in_file(
                self._draft, now, place, old.section, endorsed=isinstance(old, Entry) and old.endorsed
            )

    def _restore_retirement(self, entry: Entry, old: Entry | Add) -> None:
        now, place = self._now.entries[entry.id], self._wanted_place(entry, old)
        if (
            place
            and place.winner
            and isinstance(old, Entry)
            and self._before.successor(old).status not in LIVE
        ):
            # Its winner had been retired before the run. Only a live entry can replace it, so forget it.
            place = place._replace(status="forgotten", winner="")
        if place and place.status not in IN_A_FILE and not _retire(self._draft, now, place):
            self._left_alone.add(entry.id)

    def _restore_wording(self, entry: Entry, old: Entry | Add, *, keeps_detail: bool) -> None:
        """Restore each field that the run changed and that has not changed since, along with its rank."""
        now = self._now.entries[entry.id]
        earlier = old if isinstance(old, Entry) else replace(entry_from(old), evidence=entry.evidence[:1])
        was, left, current = (wording_of(one).fields() for one in (earlier, entry, now))
        changed = {name for name in was if was[name] not in (left[name], current[name])}
        restored = {name: was[name] for name in changed if current[name] == left[name]}
        confirmed = [
            name
            for name in USER_FIELDS
            if was[name] == left[name] == current[name] and entry.set_by.get(name) != earlier.set_by.get(name)
        ]
        if changed <= {"by_hand"} and not confirmed:
            return
        if now.status not in IN_A_FILE or changed - restored.keys() - {"raw"}:
            self._left_alone.add(entry.id)
        lacks_an_event = keeps_detail and any(event not in self._events for event in self._repeats(entry))
        if now.status not in IN_A_FILE or lacks_an_event:
            return
        if "exception_to" in restored and entry.attributes.exception_to:
            self._mark_distinct(entry.id, entry.attributes.exception_to)
        self._draft.add(_restoring(now, earlier, restored, confirmed))

    def _restore_evidence_and_check(self, entry: Entry, old: Entry | Add) -> None:
        if not isinstance(old, Entry) or (old.evidence, old.check) == (entry.evidence, entry.check):
            return
        for item in old.evidence:
            if item not in entry.evidence:
                self._draft.add(item)
        for item in entry.evidence:
            if item not in old.evidence and item.event not in self.filed:
                self._draft.add(Retract(entry.id, item.event))
        now = self._now.entries[entry.id]
        if old.check != now.check == entry.check and now.text == old.text:
            self._draft.add(old.check or Check(entry.id))

    def _restore_rulings(self, entry: Entry, old: Entry | Add) -> None:
        for ruling in entry.rulings if isinstance(old, Entry) else ():
            earlier = self._before.entries[entry.id].ruling_on(ruling.mark)
            if earlier != ruling == self._now.entries[entry.id].ruling_on(ruling.mark):
                # Leave the mark open with a person's rank, so that no model repeats the answer.
                left_open = Ruling(entry.id, ruling.mark, "", PERSON)
                self._draft.add(earlier if earlier and earlier.answer else left_open)

    def _restore_description(self, entry: Entry, old: Entry | Add) -> None:
        if not isinstance(old, Entry):
            return
        now = self._now.entries[entry.id]
        topics = [(one.topic, one.topic_by) for one in (old, entry, now)]
        if topics[0] != topics[1] == topics[2]:
            self._draft.add(Topic(entry.id, *topics[0], has_heading=True))
        cues = [(one.model_cues, one.cues_by) for one in (old, entry, now)]
        if cues[0] != cues[1] == cues[2]:
            self._draft.add(Cues(entry.id, *cues[0]))

    # Entries that are withdrawn.

    def _withdraw(self, entry: Entry) -> None:
        now = self._now.entries[entry.id]
        if now.status not in IN_A_FILE:
            return
        if now.by_hand and wording_of(now) != wording_of(entry):
            self._left_alone.add(entry.id)
            return
        # Split off whatever was merged into the entry after the run, so that it is not lost.
        for other in list(now.absorbed):
            _put_in_file(self._draft, other, _location_of(other), other.section)
        later = {item.event for item in now.evidence} - {item.event for item in entry.evidence}
        events = find_events(self._change.home, later) if later else []
        if len(events) < len(later):
            self._left_alone.add(entry.id)
            return
        for event in events:
            self._refile(now, event)
        for pair in combinations(entry.sources, 2):
            self._mark_distinct(*pair)
        # Prefer a source that is not merged into another machine's combination.
        free = (key for key in entry.sources if (one := self._before.entries.get(key)) and not one.winner)
        origins = (*free, *entry.sources, *(item.event for item in entry.evidence))
        source = next(filter(None, map(self._before.find, origins)), None)
        if not (source and _retire(self._draft, now, Location(now.file, now.kind, "merged", source.id))):
            self._draft.add(Forget(now.id, now.digest, _UNDONE))

    # Events.

    def _restore_events(self) -> None:
        """Reopen the events that the run accepted, rejected or forgot, and skip those that it reopened."""
        if self._run.command == WORKSHEET:
            self._withdraw_candidates()
        elif self._run.command in _AUTOMATIC:
            return
        waiting: set[str] = set()
        for record in self._records:
            if isinstance(record, Skip) and not self._only and self._now.consumed.get(record.event) == "":
                waiting.add(record.event)
            elif isinstance(record, Reopen) and self._before.consumed.get(record.event) == "":
                self._draft.add(Skip(record.event, _UNDONE))
        if self._run.command in _CONSENTING:
            for item in self.filed.values():
                if item.id not in self._left_alone and self._draft.add(Retract(item.id, item.event)):
                    waiting.add(item.event)
        reopen(self._change, self._draft, waiting)

    def _withdraw_candidates(self) -> None:
        """Take the candidates that a worksheet's answer proposed out of the review."""
        waiting = [event for event in self._change.scan().events if event.is_from_transcript]
        if self._only or not waiting:
            return
        with open_store(self._change.home) as store:
            proposed = store.proposed_by({one.id for one in self._records if isinstance(one, Read)})
        for event in waiting:
            if event.id in proposed and self._draft.add(Skip(event.id, _UNDONE)):
                self._draft.absorbed[event.id] = (event.text, "")

    def _repeats(self, entry: Entry) -> list[str]:
        """The events that the run merged into the entry as further evidence."""
        if self._run.command in _CONSENTING:
            return []
        events = [item.event for item in entry.evidence if self.filed.get(item.event) == item]
        return events if entry.id in self._before.entries else events[1:]

    @cached_property
    def _events(self) -> dict[str, Event]:
        wanted = {event for entry in self._entries for event in self._repeats(entry)}
        return {event.id: event for event in find_events(self._change.home, wanted)} if wanted else {}

    def _separate_repeats(self) -> None:
        """Make a separate entry of each statement that the run merged into a differently worded entry."""
        elsewhere = 0
        for entry in self._entries:
            now = self._now.entries[entry.id]
            backing = {item.event for item in now.evidence} if now.status in LIVE else set()
            for event in map(self._events.get, filter(backing.__contains__, self._repeats(entry))):
                if event is None:
                    elsewhere += 1
                elif not event.closes and not _covers(now, event):
                    self._mark_distinct(now.id, self._refile(now, event).id)
        if elsewhere:
            self._change.warnings.append(
                f"left merged: {count(elsewhere, 'statement')} whose original text is not on this machine; "
                f"undo the run on {self._run.machine} to separate them"
            )

    @cached_property
    def _live_by_text(self) -> dict[tuple[Layer, str], Entry]:
        return {(one.project, one.text): one for one in self._now.entries.values() if one.status in LIVE}

    def _refile(self, entry: Entry, event: Event) -> Entry:
        event = event._replace(project=self._now.names.layer(event.project))
        self._draft.add(Retract(entry.id, event.id))
        own = self._live_by_text.get((event.project, event.text))
        if own is None or own is entry or own.status not in LIVE or not _covers(own, event):
            own = self._live_by_text[event.project, event.text] = new_entry(self._draft, event)
        add_evidence(self._draft, own, event)
        return own

    def _drop_events(self) -> list[Entry]:
        """Forget the entries backed only by the run's events, and retract those events from the others."""
        dropped = []
        for entry in list(self._now.entries.values()):
            own = [item.event for item in entry.evidence if item.event in self.filed]
            if not own or entry.purged:
                continue
            if (
                entry.by_hand
                or entry.endorsed
                or any(item.event not in self.filed for item in entry.backing())
            ):
                for event in own:
                    self._draft.add(Retract(entry.id, event))
            elif entry.status in IN_A_FILE:
                self._draft.add(Forget(entry.id, entry.digest, "dropped with the run that filed it"))
                dropped.append(entry)
        return dropped


def reopen(change: Change, draft: Draft, event_ids: set[str]) -> None:
    """Make consumed events pending again."""
    if not event_ids:
        return
    for event in find_events(change.home, event_ids):
        draft.absorbed[event.id] = (event.text, "")
        path = Path(event.path)
        # Move the file out of the archive, which is not scanned for pending events.
        if path.parent.name == "archive" and not change.dry:
            with suppress(FileNotFoundError):
                path.rename(path.parent.parent / path.name)
        elif not change.dry:
            # Update the folder's time, because readers skip a folder that looks unchanged.
            path.parent.touch()
    for event_id in sorted(event_ids):
        draft.add(Reopen(event_id))
    # Scan again, because the index takes its list of consumed files from the latest scan.
    change.rescan()
    change.scan()


def redo_answer(change: Change, draft: Draft, question_id: str, choice: str) -> None:
    """If `choice` was given to this question before and undone, revert the undo so that it applies again."""

    def is_the_answer(record: object) -> bool:
        return isinstance(record, Answer) and (record.id, record.answer) == (question_id, choice)

    answers = (run for run in change.runs if run.command == "answer")
    _undo_the_undo(change, draft, {run.id for run in answers if any(map(is_the_answer, run.records))})


def redo_acceptance(change: Change, draft: Draft, events: Collection[str]) -> None:
    """Restore the entries of those events that were accepted before and undone, and no others."""
    for run in reversed([run for run in change.runs if run.command == "answer"]):
        accepted = (one for one in run.records if isinstance(one, Evidence) and one.event in events)
        if entries := {one.id for one in accepted if one.event not in draft.state.consumed}:
            _undo_the_undo(change, draft, {run.id}, entries)


def _undo_the_undo(change: Change, draft: Draft, undone: Collection[str], only: Collection[str] = ()) -> None:
    if undo := next((run.id for run in reversed(change.runs) if run.undoes in undone), None):
        Inverse(change, draft, [run for run in change.runs if run.id == undo], only).apply()


def _covers(entry: Entry, event: Event) -> bool:
    """Whether the entry has the event's text, reason and attributes."""
    has_attributes = event.attributes.given().items() <= entry.attributes.given().items()
    return event.text == entry.text and event.why in ("", entry.why) and has_attributes
