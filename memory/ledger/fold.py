"""The fold: computes the entries by replaying the ledger. It reads no clock, model or setting.

Machines write records concurrently, so a record may be applied to a state that its writer never saw. In such
a conflict a person outranks a judge, and between equal ranks the outcome that loses less wins.
"""

from collections.abc import Iterable

from .. import clock, ids, layout
from ..attributes import NO_ATTRIBUTES
from ..projects.names import Names
from ..ranks import JUDGE, PERSON
from ..wording import with_reason
from .entries import (
    BRANCH,
    CONFIRM,
    IN_A_FILE,
    LAPSED,
    LIVE,
    LOSS,
    PAIR,
    REVIVE,
    Entry,
    Question,
    Step,
    entry_from,
    wording_of,
)
from .fields import merged, ranks_after, was_edited_since, with_inferred_fields
from .former_lines import (
    intended_rival,
    note_line,
    note_overruled,
    note_wording,
    raw_of_rival,
    rival_edit,
    rival_id,
)
from .records import (
    WORKSHEET,
    Add,
    Answer,
    Ask,
    Check,
    Cues,
    Description,
    EntryRecord,
    Evidence,
    Forget,
    Link,
    Marking,
    Merge,
    Move,
    Purge,
    Read,
    Record,
    Rename,
    Reopen,
    Replace,
    Retract,
    Reword,
    Ruling,
    Run,
    ScopeMove,
    Sentence,
    Shadow,
    Skip,
    Topic,
    Unknown,
    Unread,
)


class State:
    def __init__(self, runs: Iterable[Run] = ()) -> None:
        self.entries: dict[str, Entry] = {}
        self.questions: dict[str, Question] = {}
        self.answers: dict[str, Answer] = {}
        self.consumed: dict[str, str] = {}
        """Maps each processed event to the id of its entry, or to "" if it was skipped."""
        self.names = Names({}, {})
        self.readings: dict[str, Read] = {}
        self.sentences: dict[str, tuple[Sentence, Run]] = {}
        self._undone_mergers: list[tuple[str, str, Run]] = []
        self._merged_edits: dict[str, tuple[Entry, Reword, Run]] = {}
        """Each change that met no conflict, by the id that it would have had as a rival edit."""
        for run in runs:
            for record in run.records:
                self.apply(record, run)

    def find(self, entry_or_event: str) -> Entry | None:
        """The entry with this id, or the one that the event with this id went to."""
        return self.entries.get(entry_or_event) or self.entries.get(self.consumed.get(entry_or_event, ""))

    def holder(self, entry: Entry) -> Entry:
        """The entry itself, or the one that it was merged into."""
        while entry.status == "merged":
            entry = self.entries[entry.winner]
        return entry

    def successor(self, entry: Entry) -> Entry:
        """The entry at the end of this one's chain of merges and replacements."""
        while entry.winner:
            entry = self.entries[entry.winner]
        return entry

    def verdict_on(self, first: Entry, second: Entry) -> str:
        answer = self.answers.get(ids.pair_id(first.id, second.id))
        return answer.answer if answer else ""

    def is_open(self, question: Question) -> bool:
        return question.id not in self.answers and question.still_matters()

    def open_questions(self) -> list[Question]:
        return [question for question in self.questions.values() if self.is_open(question)]

    def is_shown(self, entry: Entry) -> bool:
        return entry.status == "active" or self.proposed_in(entry) is not None

    def proposed_in(self, entry: Entry) -> tuple[str, ...] | None:
        """For a rule that awaits promotion, the projects in which it already applies; otherwise None."""
        if entry.status != "candidate" or entry.project is not None or entry.kind != "rule":
            return None
        asked = {question.type for question in entry.questions if self.is_open(question)}
        if REVIVE in asked or not entry.backing():
            return None
        return tuple(sorted({self.names.current(item.proposed_in) for item in entry.backing()}))

    def doubts_about(self, entry: Entry) -> list[Question]:
        """The open questions on whether the entry repeats or outdates one other entry."""
        return [
            one for one in entry.questions if one.type == PAIR and len(one.entries) == 2 and self.is_open(one)
        ]

    def may_outdate(self, entry: Entry) -> list[Entry]:
        """The later entries that may outdate `entry`, according to questions that expired unanswered."""
        asked = (one for one in entry.questions if one.type == PAIR and one.entries[0] is entry)
        return [
            one.entries[-1]
            for one in asked
            if one.still_matters() and self.verdict_on(entry, one.entries[-1]) == LAPSED
        ]

    def shadows_on(self, entry: Entry) -> list[tuple[Shadow, Entry]]:
        """The entry's `Shadow` records that still apply, each with the entry that replaces it on a branch."""
        winners = ((shadow, self.successor(self.entries[shadow.winner])) for shadow in entry.shadows)
        return [
            (shadow, winner)
            for shadow, winner in winners
            if winner is not entry
            and winner.status == "active"
            and self.verdict_on(entry, winner) != "distinct"
        ]

    def branches_outdating(self, entry: Entry) -> tuple[str, ...]:
        if not entry.shadows:
            return ()
        # A branch that is asked about has ended, and its name may now belong to other work.
        winners = (winner for _, winner in self.shadows_on(entry))
        current = (one for one in winners if not any(asked.type == BRANCH for asked in one.questions))
        return tuple(sorted({winner.attributes.branch for winner in current} - {""}))

    def free_id(self, wanted: str) -> str:
        while wanted in self.entries:
            wanted = ids.derive(wanted)
        return wanted

    def apply(self, record: Record, run: Run) -> bool:
        """Apply one record, and return whether it changed anything."""
        match record:
            case Add():
                return self._add(record, run)
            case Skip():
                is_new = record.event not in self.consumed
                self.consumed.setdefault(record.event, "")
                return is_new
            case Reopen():
                return self.consumed.pop(record.event, None) is not None
            case Ask():
                return self._ask(record, run)
            case Answer():
                is_new = self._answer(record)
                if is_new and (question := self.questions.get(record.id)) and question.type == CONFIRM:
                    question.entries[0].confirmed = record.answer == "accept"
                return is_new
            case Link():
                return self._link(record)
            case Rename():
                return self._rename(record, run)
            case Read():
                return self._read(record)
            case Unread():
                return self._unread(record)
            case Sentence():
                return self._sentence(record, run)
            case Unknown():
                return False
        # The entry may be missing: it can belong to a private project of another machine.
        entry = self.entries.get(record.id) or self._former_rival(record.id)
        return entry is not None and self._apply_to(entry, record, run)

    def _former_rival(self, entry_id: str) -> Entry | None:
        """Add a rival edit that a record's writer saw, before a late run resolved the conflict otherwise."""
        if entry_id not in self._merged_edits:
            return None
        entry, record, run = self._merged_edits[entry_id]
        self._keep_both(entry, record, run)
        if entry.purged:
            self._purge(self.entries[entry_id], Purge(entry_id))
        return self.entries[entry_id]

    def _apply_to(self, entry: Entry, record: EntryRecord, run: Run) -> bool:
        if isinstance(record, Reword) and not record.text:
            # A purge blanked this record. Remember its line's digest, so that the line is still recognised.
            note_line(entry, entry.file, record.was)
            # Keep a blank entry for its rival edit, so that what other machines did to that is erased too.
            if record.rival and self._add(Add(record.rival, entry.file, entry.kind, "", run.at), run):
                self._purge(self.entries[record.rival], Purge(record.rival))
        elif isinstance(record, Reword | Forget):
            if isinstance(record, Reword) and record.by_hand:
                # Another machine may show this edit as a rival edit, so recognise that form of the line
                # too.
                note_line(entry, entry.file, entry_from(rival_edit(entry, record, run)).digest)
            if rival := intended_rival(entry, record.was):
                return self._apply_to_rival(entry, rival, record, run)
        if isinstance(record, Reword) and record.text and not entry.purged:
            record = record if record.sets else with_inferred_fields(entry, record)
            if record.sets:
                is_changed = self._set_fields(entry, record, run)
                note_wording(entry, record)
                return is_changed
        if _is_outranked(entry, record, run, self.entries) or not self._change(entry, record, run):
            note_overruled(entry, record)
            return False
        # The history lists only changes to the entry's wording, file or status.
        if not isinstance(record, Evidence | Marking | Shadow | Description):
            entry.history.append(Step(run, record))
        return True

    def _change(self, entry: Entry, record: EntryRecord, run: Run) -> bool:
        match record:
            case Evidence():
                return self._back(entry, record, run)
            case Retract():
                was_backed = _is_backed(entry, record.event)
                entry.evidence = [item for item in entry.evidence if item.event != record.event]
                return was_backed
            case Topic() if entry.purged:
                # The record's machine added this heading. Remember it, to remove it with the purged line.
                entry.headings += () if record.has_heading else (record.topic,)
                return False
            case _ if entry.purged and not isinstance(record, Purge):
                return False
            case Check():
                is_new, entry.check = record != entry.check, record
                return is_new
            case ScopeMove():
                if record in entry.scope_moves:
                    return False
                entry.scope_moves = (*(one for one in entry.scope_moves if one.glob != record.glob), record)
            case Ruling():
                return _set_ruling(entry, record, run)
            case Shadow():
                if record.winner not in self.entries or record in entry.shadows:
                    return False
                entry.shadows += (record,)
            case Topic():
                return _set_topic(entry, record, run)
            case Cues():
                return _set_cues(entry, record, run)
            case Reword():
                return self._reword(entry, record, run)
            case Move():
                return self._move(entry, record)
            case Replace() | Merge():
                return self._retire(entry, record)
            case Forget():
                is_reworded_meanwhile = entry.by_hand and was_edited_since(entry, record.was)
                if entry.status == "forgotten" or is_reworded_meanwhile:
                    return False
                self._set_status(entry, "forgotten")
            case Purge():
                self._purge(entry, record)
        return True

    def _back(self, entry: Entry, record: Evidence, run: Run) -> bool:
        if record.event in self.consumed and _is_backed(entry, record.event):
            return False
        item = _with_plausible_time(entry, record, run)
        entry.evidence.append(item._replace(ref="") if entry.purged else item)
        entry.last_backed = run.at
        # One event can be evidence for several entries. Its id resolves to the first of them.
        first = self.entries.get(self.consumed.get(record.event, ""))
        if not (first and _is_backed(first, record.event)):
            self.consumed[record.event] = entry.id
        return True

    def _add(self, record: Add, run: Run) -> bool:
        if record.id in self.entries:
            # Another machine added the same entry, perhaps in another file or wording.
            note_line(self.entries[record.id], record.file, entry_from(record).digest)
            return False
        entry = self.entries[record.id] = entry_from(record)
        entry.history.append(Step(run, record))
        if self.names.renames:
            self._place(entry, record.file, record.kind)
        # Another machine may have received the merger before the undo, and moved its new line.
        for project, target, undo in self._undone_mergers:
            if entry.project == project and run.home != undo.home and run.at < clock.shift(undo.at, days=7):
                note_line(entry, layout.in_layer(entry.file, target), entry.digest)
        for source in filter(None, map(self.entries.get, record.sources)):
            source.combinations.append(entry)
            if source.purged:
                self._purge(entry, Purge(entry.id))
        return True

    def _set_fields(self, entry: Entry, record: Reword, run: Run) -> bool:
        """Apply the fields that the record sets. The history gets the wording that results."""
        if record.by_hand and record.by != PERSON:
            return False
        applied = merged(entry, record)
        if applied is None:
            return (record.by == PERSON or entry.status in LIVE) and self._keep_both(entry, record, run)
        self._merged_edits[rival_id(entry, record)] = (entry, record, run)
        ranks = ranks_after(entry, applied, is_undo=run.command == "undo")
        if (wording_of(applied), ranks) == (wording_of(entry), entry.set_by):
            return False
        self._put_wording(entry, applied, run)
        entry.history.append(Step(run, applied))
        return True

    def _reword(self, entry: Entry, record: Reword, run: Run) -> bool:
        """Apply a record of an earlier release, which replaces the whole wording."""
        is_unchanged = wording_of(record).has_content_of(wording_of(entry)) and record.raw == entry.raw
        if is_unchanged or (record.by != PERSON and entry.by_hand):
            return False
        if entry.by_hand and record.was != entry.digest and record.text != entry.text:
            # Two people's edits conflict: the writer had not seen the current hand-written wording.
            return self._keep_both(entry, record, run)
        self._put_wording(entry, record, run)
        return True

    def _put_wording(self, entry: Entry, record: Reword, run: Run) -> None:
        is_undo = run.command == "undo"
        if wording_of(record) != wording_of(entry):
            entry.former_lines += ((entry.file, entry.digest),)
        if (record.text, record.attributes.steps) != (entry.text, entry.attributes.steps):
            entry.check = None
        if record.by == PERSON and record.attributes.cues != entry.attributes.cues and not is_undo:
            entry.model_cues, entry.cues_by = (), PERSON
        if record.text != entry.text and (is_undo or "text" in record.persons):
            _note_correction(entry, record, run)
        version, entry.set_by = entry.version, ranks_after(entry, record, is_undo=is_undo)
        entry.text, entry.why, entry.attributes, entry.raw, entry.by_hand = wording_of(record)
        entry.is_read &= entry.version == version
        is_hand_edit = record.by_hand and (record.by == PERSON or not record.sets)
        if entry.winner and not is_hand_edit and _was_retired_as_another_version(entry):
            self._set_status(entry, layout.status_of(entry.file))
        if is_hand_edit and entry.status not in IN_A_FILE:
            # A person edited it while another machine retired it. The edit wins, so restore it.
            rival = self.successor(entry)
            self._set_status(entry, layout.status_of(entry.file))
            if rival is not entry:
                self._ask_pair(rival, entry, "one was edited by hand while the other took its place", run)

    def _keep_both(self, entry: Entry, record: Reword, run: Run) -> bool:
        added = rival_edit(entry, record, run)
        if not self._add(added, run):
            return False
        rival = self.entries[added.id]
        note_wording(entry, record)
        note_wording(rival, record)
        rival.topic, rival.topic_by = entry.topic, entry.topic_by
        rival.set_by = ranks_after(entry, record, is_undo=False)
        entry.rival_edits.append(rival)
        how = "edited by hand" if record.by_hand else "changed"
        self._ask_pair(entry, rival, f"one entry was {how} on two machines", run)
        return True

    def _apply_to_rival(self, entry: Entry, rival: Entry, record: Reword | Forget, run: Run) -> bool:
        """Apply `record` to `rival`. It names `entry` only because its writer had not seen the two split."""
        if isinstance(record, Reword):
            note_wording(entry, record)
            note_wording(rival, record)
            record = record._replace(raw=raw_of_rival(record))
        return self.apply(record._replace(id=rival.id, was=rival.digest), run)

    def _move(self, entry: Entry, record: Move) -> bool:
        # A judge may not restore a retired entry, and may move a hand-written one only to promote it.
        if record.by == JUDGE and (entry.status not in LIVE or (entry.by_hand and not record.promoted)):
            return False
        if record.out_of and entry.winner != record.out_of:
            return False
        status = layout.status_of(record.file)
        if (entry.file, entry.kind, entry.status) == (record.file, record.kind, status):
            return False
        entry.kept = entry.status == "closed" and record.by == PERSON
        if record.promoted or status == "candidate":
            entry.endorsed = record.promoted and record.by == PERSON
        self._place(entry, record.file, record.kind)
        entry.section = record.section
        self._set_status(entry, status)
        return True

    def _place(self, entry: Entry, file: str, kind: str) -> None:
        before = (entry.file, entry.digest)
        entry.file, entry.kind = layout.in_layer(file, self.names.layer(layout.layer_of(file))), kind
        if before != (entry.file, entry.digest):
            entry.former_lines += (before, (file, before[1]))

    def _retire(self, entry: Entry, record: Replace | Merge) -> bool:
        if record.winner not in self.entries or entry.status not in LIVE:
            return False
        named = self.entries[record.winner]
        if record.was and not (entry.has_version(record.was) and named.has_version(record.winner_was)):
            entry.is_read = False
            return False
        winner = self.holder(named)
        if winner.purged and isinstance(record, Merge) and entry.id not in winner.sources:
            self._purge(entry, Purge(entry.id))
            return True
        # Require a live winner. Otherwise opposite choices on two machines would retire both entries.
        if winner is entry or winner.status not in ("active", entry.status):
            return False
        if record.by == JUDGE and (entry.by_hand or self.verdict_on(entry, winner) == "distinct"):
            return False
        if named.id in entry.sources and not record.was:
            # Merging a combination into its own source dissolves it, so release all of its sources.
            self._release_sources(entry)
        entry.status, entry.winner = "merged" if isinstance(record, Merge) else "replaced", winner.id
        entry.retired_by = record.by
        _inherit_topic(winner, entry)
        if isinstance(record, Merge):
            winner.absorbed.append(entry)
            if record.was and not winner.by_hand and winner.project == entry.project:
                _absorb_details(winner, entry, record)
        return True

    def _release_sources(self, combined: Entry) -> None:
        holder = self.holder(combined)
        for source in [one for one in combined.absorbed if one.id in combined.sources]:
            if holder.status in IN_A_FILE:
                self._set_status(source, layout.status_of(source.file))
            else:
                # The combination has been retired, so the source is retired in the same way.
                self._set_status(source, holder.status)
                source.winner, source.retired_by = holder.winner, holder.retired_by

    def _set_status(self, entry: Entry, status: str) -> None:
        if entry.status == "merged":
            self.entries[entry.winner].absorbed.remove(entry)
        entry.status, entry.winner, entry.retired_by = status, "", ""

    def _purge(self, entry: Entry, record: Purge) -> None:
        given = (trace.partition(" ") for trace in record.traces)
        entry.former_lines += ((entry.file, entry.digest), *((file, digest) for digest, _, file in given))
        entry.text = entry.why = entry.raw = entry.section = ""
        entry.evidence = [item._replace(ref="", uncommitted="") for item in entry.evidence]
        entry.attributes, entry.check, entry.purged = NO_ATTRIBUTES, None, True
        entry.scope_moves, entry.rulings, entry.other_wordings = (), (), ()
        entry.topic, entry.topic_history, entry.model_cues, entry.corrected_from = "", (), (), ()
        self._set_status(entry, "forgotten")
        # Combinations contain the purged text, so erase them too, and restore their other sources.
        for combined in [one for one in entry.combinations if not one.purged]:
            self._release_sources(combined)
            self._purge(combined, Purge(combined.id))
        # Also erase its rival edits, and any entries that another machine merged into it meanwhile.
        for other in (*entry.rival_edits, *entry.absorbed):
            if not other.purged:
                self._purge(other, Purge(other.id))

    def _read(self, record: Read) -> bool:
        if record.id in self.readings:
            return False
        self.readings[record.id] = record
        for key, version in zip(record.entries, record.versions, strict=False):
            if key in self.entries and self.entries[key].version == version:
                self.entries[key].is_read = True
        for question in filter(None, map(self.questions.get, record.questions)):
            question.is_read = True
        return True

    def _unread(self, record: Unread) -> bool:
        entry = self.entries.get(record.id)
        if entry is None or not entry.is_read:
            return False
        entry.is_read = False
        return True

    def _sentence(self, record: Sentence, run: Run) -> bool:
        was_there = self.sentences.pop(record.id, None) is not None
        if record.text and record.entries and all(key in self.entries for key in record.entries):
            self.sentences[record.id] = (record, run)
        return was_there or record.id in self.sentences

    def _ask_pair(self, first: Entry, last: Entry, reason: str, run: Run) -> None:
        self._ask(Ask(ids.pair_id(first.id, last.id), PAIR, (first.id, last.id), reason), run)

    def _ask(self, record: Ask, run: Run) -> bool:
        if record.id in self.questions:
            # Reopen a question about lost lines, since a file can lose the same lines twice.
            return record.type == LOSS and self.answers.pop(record.id, None) is not None
        if record.id in self.answers or not all(entry_id in self.entries for entry_id in record.entries):
            return False
        entries = [self.entries[entry_id] for entry_id in record.entries]
        question = self.questions[record.id] = Question(
            record.id,
            record.type,
            entries,
            record.reason,
            run.at,
            record.for_a_person,
            run.command == WORKSHEET,
        )
        for entry in entries:
            entry.questions.append(question)
        return True

    def _answer(self, record: Answer) -> bool:
        earlier = self.answers.get(record.id)
        if not record.answer:
            # A dream reopens only what has lapsed. Another machine may have answered it meanwhile.
            if earlier and record.by == JUDGE and earlier.answer != LAPSED:
                return False
            return self.answers.pop(record.id, None) is not None
        if earlier and (earlier == record or (earlier.by == PERSON and record.by != PERSON)):
            return False
        self.answers[record.id] = record
        return True

    def _link(self, record: Link) -> bool:
        if record.key in self.names.links and not record.moved:
            return False
        self.names.links[record.key] = self.names.current(record.project)
        return True

    def _rename(self, record: Rename, run: Run) -> bool:
        links, renames = self.names
        if record.project == record.to:
            if target := renames.pop(record.project, None):
                self._undone_mergers.append((record.project, target, run))
            return target is not None
        old, new = self.names.current(record.project), self.names.current(record.to)
        if new != record.to or old == new:
            # Another machine renamed one of the two first. Still recognise lines moved to `record.to`.
            for entry in self.entries.values():
                if entry.project == old:
                    note_line(entry, layout.in_layer(entry.file, record.to), entry.digest)
        if old == new:
            return False
        renames[old] = new
        for table in (links, renames):
            table.update({key: new for key, project in table.items() if project == old})
        is_merger = any(entry.project == new for entry in self.entries.values())
        for entry in self.entries.values():
            if entry.project == old:
                entry.is_read &= not is_merger
                self._place(entry, entry.file, entry.kind)
        return True


def _with_plausible_time(entry: Entry, record: Evidence, run: Run) -> Evidence:
    """If `record` is dated over a day ahead, use the entry's date. Otherwise no update could be newer."""
    if record.at > max(run.at, entry.at) and record.at > clock.shift(run.at, days=1):
        return record._replace(at=entry.at)
    return record


def _is_outranked(entry: Entry, record: EntryRecord, run: Run, entries: dict[str, Entry]) -> bool:
    """Whether to skip the record because a lower rank would retire or reword a person's entry.

    Runs of format 1 are exempt: that format had no such rule.
    """
    if run.format < 2 or not isinstance(record, Replace | Merge | Move | Reword):
        return False
    if isinstance(record, Move) and entry.status == "forgotten" and run.command == "dream":
        return True  # The dream had not seen that a person forgot it on another machine.
    if record.by == PERSON or not entry.is_protected:
        return False
    if isinstance(record, Move):
        return entry.status == "active" and layout.status_of(record.file) != "active"
    if isinstance(record, Reword):
        return record.text != entry.text
    if record.by != JUDGE:
        return True
    # A judge may retire what a person recorded only in favour of another of that person's statements.
    return entry.by_hand or record.winner not in entries or entries[record.winner].rank != PERSON


def _note_correction(entry: Entry, record: Reword, run: Run) -> None:
    """Remember the text that a person changes. A text that is restored no longer counts as corrected."""
    earlier = (*entry.corrected_from, entry.text) if run.command != "undo" else entry.corrected_from
    entry.corrected_from = tuple(text for text in dict.fromkeys(earlier) if text != record.text)
    entry.corrected_at = min(record.at or run.at, run.at) if entry.corrected_from else ""


def _was_retired_as_another_version(entry: Entry) -> bool:
    """Whether a language model retired the entry after reading a wording other than the current one."""
    retirements = [step.record for step in entry.history if isinstance(step.record, Replace | Merge)]
    return any(record.was and not entry.has_version(record.was) for record in retirements[-1:])


def _absorb_details(winner: Entry, loser: Entry, record: Merge) -> None:
    """Add a merged entry's attributes, cues and reason to the winner.

    The fold does this, not a `Reword` record, so that concurrent merges into one entry both take effect.
    """
    line = (winner.file, winner.digest)
    why = with_reason(winner.why, loser.why) if record.keeps_why else winner.why
    own = wording_of(winner)
    joined = own._replace(why=why, attributes=own.attributes.joined(loser.attributes)).fields()
    new = own.with_fields({name: value for name, value in joined.items() if not winner.is_persons(name)})
    if new != own:
        winner.why, winner.attributes, winner.raw = new.why, new.attributes, ""
        winner.former_lines += (line,)
    if not winner.has_persons_cues:
        winner.model_cues = tuple(dict.fromkeys(winner.model_cues + loser.model_cues))


def _is_backed(entry: Entry, event: str) -> bool:
    return any(item.event == event for item in entry.evidence)


def _set_ruling(entry: Entry, record: Ruling, run: Run) -> bool:
    earlier = entry.ruling_on(record.mark)
    # A model answers only a mark that is open, and that no person or agent has ruled on.
    is_settled = earlier and (earlier.answer or earlier.by != JUDGE)
    if earlier == record or (is_settled and record.by == JUDGE and run.command != "undo"):
        return False
    entry.rulings = (*(one for one in entry.rulings if one is not earlier), record)
    return True


def _set_topic(entry: Entry, record: Topic, run: Run) -> bool:
    if (entry.topic, entry.topic_by) == (record.topic, record.by):
        return False
    if _overrides_a_person(entry.topic_by, record, run):
        return False
    entry.topic, entry.topic_by = record.topic, record.by
    entry.topic_history += (Step(run, record),)
    if not record.has_heading:
        _note_heading(entry)
    return True


def _set_cues(entry: Entry, record: Cues, run: Run) -> bool:
    if (entry.model_cues, entry.cues_by) == (record.words, record.by):
        return False
    if _overrides_a_person(PERSON if entry.has_persons_cues else entry.cues_by, record, run):
        return False
    entry.model_cues, entry.cues_by = record.words, record.by
    return True


def _inherit_topic(winner: Entry, loser: Entry) -> None:
    """Copy the loser's topic if the winner has none, or if only the loser's was set by a person."""
    is_outranked = loser.topic_by == PERSON != winner.topic_by
    if winner.project == loser.project and not winner.by_hand and (is_outranked or not winner.topic):
        winner.topic, winner.topic_by = loser.topic, loser.topic_by
        if winner.file != loser.file:
            _note_heading(winner)


def _note_heading(entry: Entry) -> None:
    if entry.topic and entry.topic not in entry.headings:
        entry.headings += (entry.topic,)


def _overrides_a_person(set_by: str, record: Topic | Cues, run: Run) -> bool:
    # An undo is allowed: it restores the earlier value together with the earlier, lower rank.
    return set_by == PERSON and record.by != PERSON and run.command != "undo"
