"""The fold: entries as a pure function of the ledger. It reads no clock, model or setting.

Machines write records without seeing each other's, so any record may meet a state that its writer did
not expect. Then a person beats a judge, and between equals whatever keeps more wins.
"""

from collections.abc import Iterable

from .. import clock, ids, layout
from ..attributes import NO_ATTRIBUTES
from ..projects.names import Names
from ..ranks import JUDGE, PERSON
from .entries import IN_A_FILE, LIVE, LOSS, PAIR, REVIVE, Entry, Question, Step, entry_from
from .former_lines import note_edited_line, note_line, note_overruled, raw_of_rival, rival_edit, rival_meant
from .records import (
    Add,
    Answer,
    Ask,
    Check,
    EntryRecord,
    Evidence,
    Forget,
    Link,
    Merge,
    Move,
    Purge,
    Record,
    Rename,
    Reopen,
    Replace,
    Retract,
    Reword,
    Run,
    Shadow,
    Skip,
    Unknown,
)


class State:
    def __init__(self, runs: Iterable[Run] = ()) -> None:
        self.entries: dict[str, Entry] = {}
        self.questions: dict[str, Question] = {}
        self.answers: dict[str, Answer] = {}
        self.consumed: dict[str, str] = {}
        """Each consumed event, and the entry that it went to; a skipped one has none."""
        self.names = Names({}, {})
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
        """The end of the entry's chain of merges and replacements."""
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

    def is_believed(self, entry: Entry) -> bool:
        return entry.status == "active" or self.proposed_in(entry) is not None

    def proposed_in(self, entry: Entry) -> tuple[str, ...] | None:
        """The projects in which a rule that awaits promotion holds meanwhile; None for any other entry."""
        if entry.status != "candidate" or entry.project is not None or entry.kind != "rule":
            return None
        asked = {question.type for question in entry.questions if self.is_open(question)}
        if REVIVE in asked or not entry.backing():
            return None
        return tuple(sorted({self.names.current(item.proposed_in) for item in entry.backing()}))

    def doubts_about(self, entry: Entry) -> list[Question]:
        """The open questions on how the entry stands to one other."""
        return [
            one for one in entry.questions if one.type == PAIR and len(one.entries) == 2 and self.is_open(one)
        ]

    def shadows_on(self, entry: Entry) -> list[tuple[Shadow, Entry]]:
        """The verdicts that still outdate the entry on a branch, each with the entry that holds there."""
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
        return tuple(sorted({winner.attributes.branch for _, winner in self.shadows_on(entry)} - {""}))

    def free_id(self, wanted: str) -> str:
        while wanted in self.entries:
            wanted = ids.derive(wanted)
        return wanted

    def apply(self, record: Record, run: Run) -> bool:
        """Apply one record, and say whether it changed anything."""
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
                return self._answer(record)
            case Link():
                return self._link(record)
            case Rename():
                return self._rename(record)
            case Unknown():
                return False
        # The entry may be missing: it can belong to a private project of another machine.
        entry = self.entries.get(record.id)
        return entry is not None and self._apply_to(entry, record, run)

    def _apply_to(self, entry: Entry, record: EntryRecord, run: Run) -> bool:
        if isinstance(record, Reword) and not record.text:
            # A purge has blanked this record, and left only the digest of its line.
            note_line(entry, entry.file, record.was)
        elif isinstance(record, Reword | Forget):
            if isinstance(record, Reword) and record.by_hand:
                # A machine that lacked some earlier records may have given this edit a line of its own.
                note_line(entry, entry.file, entry_from(rival_edit(entry, record, run)).digest)
            if rival := rival_meant(entry, record.was):
                return self._apply_to_rival(entry, rival, record, run)
        if _is_outranked(entry, record, run, self.entries) or not self._change(entry, record, run):
            note_overruled(entry, record)
            return False
        # The history holds what changed the entry's words, place or status.
        if not isinstance(record, Evidence | Check | Shadow):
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
            case _ if entry.purged and not isinstance(record, Purge):
                return False
            case Check():
                is_new, entry.check = record != entry.check, record
                return is_new
            case Shadow():
                if record.winner not in self.entries or record in entry.shadows:
                    return False
                entry.shadows += (record,)
            case Reword():
                return self._reword(entry, record, run)
            case Move():
                return self._move(entry, record)
            case Replace() | Merge():
                return self._retire(entry, record)
            case Forget():
                is_reworded_meanwhile = entry.by_hand and record.was != entry.digest
                if entry.status == "forgotten" or is_reworded_meanwhile:
                    return False
                self._set_status(entry, "forgotten")
            case Purge():
                self._purge(entry, record)
        return True

    def _back(self, entry: Entry, record: Evidence, run: Run) -> bool:
        if record.event in self.consumed and _is_backed(entry, record.event):
            return False
        item = _with_sound_time(entry, record, run)
        entry.evidence.append(item._replace(ref="") if entry.purged else item)
        entry.last_backed = run.at
        # One event can back several entries. Its id leads to the first that it still backs.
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
        return True

    def _reword(self, entry: Entry, record: Reword, run: Run) -> bool:
        wording = (record.text, record.why, record.attributes, record.raw)
        if wording == (entry.text, entry.why, entry.attributes, entry.raw):
            return False
        if record.by != PERSON and entry.by_hand:
            return False
        if entry.by_hand and record.was != entry.digest and record.text != entry.text:
            # The writer had not seen the present wording, which is also a person's.
            return self._keep_both(entry, record, run)
        entry.former_lines += ((entry.file, entry.digest),)
        if (record.text, record.attributes.steps) != (entry.text, entry.attributes.steps):
            entry.check = None
        entry.text, entry.why, entry.attributes, entry.raw = wording
        entry.by_hand = record.by_hand
        if record.by_hand and entry.status not in IN_A_FILE:
            # A person edited it while another machine retired it, so it comes back.
            rival = self.successor(entry)
            self._set_status(entry, layout.status_of(entry.file))
            if rival is not entry:
                self._ask_pair(rival, entry, "one was edited by hand while the other took its place", run)
        return True

    def _keep_both(self, entry: Entry, record: Reword, run: Run) -> bool:
        added = rival_edit(entry, record, run)
        if not self._add(added, run):
            return False
        rival = self.entries[added.id]
        note_edited_line(entry, rival, record)
        entry.rival_edits.append(rival)
        self._ask_pair(entry, rival, "one entry was edited by hand on two machines", run)
        return True

    def _apply_to_rival(self, entry: Entry, rival: Entry, record: Reword | Forget, run: Run) -> bool:
        """The writer went on with its own wording, not knowing that this had become an entry of its own."""
        if isinstance(record, Reword):
            note_edited_line(entry, rival, record)
            record = record._replace(raw=raw_of_rival(record))
        return self.apply(record._replace(id=rival.id, was=rival.digest), run)

    def _move(self, entry: Entry, record: Move) -> bool:
        # A judge brings nothing back, and moves a hand-written entry only to promote it.
        if record.by == JUDGE and (entry.status not in LIVE or (entry.by_hand and not record.promoted)):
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
        winner = self.holder(self.entries[record.winner])
        if winner.purged and isinstance(record, Merge):
            self._purge(entry, Purge(entry.id))
            return True
        # Without this, two machines that each chose the other's loser would erase both.
        if winner is entry or winner.status not in ("active", entry.status):
            return False
        if record.by == JUDGE and (entry.by_hand or self.verdict_on(entry, winner) == "distinct"):
            return False
        entry.status, entry.winner = "merged" if isinstance(record, Merge) else "replaced", winner.id
        entry.retired_by = record.by
        if isinstance(record, Merge):
            winner.absorbed.append(entry)
        return True

    def _set_status(self, entry: Entry, status: str) -> None:
        if entry.status == "merged":
            self.entries[entry.winner].absorbed.remove(entry)
        entry.status, entry.winner, entry.retired_by = status, "", ""

    def _purge(self, entry: Entry, record: Purge) -> None:
        given = (trace.partition(" ") for trace in record.traces)
        entry.former_lines += ((entry.file, entry.digest), *((file, digest) for digest, _, file in given))
        entry.text = entry.why = entry.raw = entry.section = ""
        entry.evidence = [item._replace(ref="") for item in entry.evidence]
        entry.attributes, entry.check, entry.purged = NO_ATTRIBUTES, None, True
        self._set_status(entry, "forgotten")
        # Another machine may have merged other wordings into it meanwhile.
        for other in (*entry.rival_edits, *entry.absorbed):
            if not other.purged:
                self._purge(other, Purge(other.id))

    def _ask_pair(self, first: Entry, last: Entry, reason: str, run: Run) -> None:
        self._ask(Ask(ids.pair_id(first.id, last.id), PAIR, (first.id, last.id), reason), run)

    def _ask(self, record: Ask, run: Run) -> bool:
        if record.id in self.questions:
            # The same accident can happen to a file twice.
            return record.type == LOSS and self.answers.pop(record.id, None) is not None
        if record.id in self.answers or not all(entry_id in self.entries for entry_id in record.entries):
            return False
        entries = [self.entries[entry_id] for entry_id in record.entries]
        question = self.questions[record.id] = Question(
            record.id, record.type, entries, record.reason, run.at
        )
        for entry in entries:
            entry.questions.append(question)
        return True

    def _answer(self, record: Answer) -> bool:
        earlier = self.answers.get(record.id)
        if not record.answer:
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

    def _rename(self, record: Rename) -> bool:
        links, renames = self.names
        if record.project == record.to:
            return renames.pop(record.project, None) is not None
        old, new = self.names.current(record.project), self.names.current(record.to)
        if new != record.to or old == new:
            # Another machine renamed one of the two first. The writer's lines still went where it said.
            for entry in self.entries.values():
                if entry.project == old:
                    note_line(entry, layout.in_layer(entry.file, record.to), entry.digest)
        if old == new:
            return False
        renames[old] = new
        for table in (links, renames):
            table.update({key: new for key, project in table.items() if project == old})
        for entry in self.entries.values():
            if entry.project == old:
                self._place(entry, entry.file, entry.kind)
        return True


def _with_sound_time(entry: Entry, record: Evidence, run: Run) -> Evidence:
    """A repeat that is dated far ahead would outlast every true update, so its date does not count."""
    if record.at > max(run.at, entry.at) and record.at > clock.shift(run.at, days=1):
        return record._replace(at=entry.at)
    return record


def _is_outranked(entry: Entry, record: EntryRecord, run: Run, entries: dict[str, Entry]) -> bool:
    """Whether a lower rank would retire or reword a person's entry. Format 1 had no such rule."""
    if run.format < 2 or not isinstance(record, Replace | Merge | Move | Reword):
        return False
    if isinstance(record, Move) and entry.status == "forgotten" and run.command == "dream":
        return True  # The dream had not seen that a person forgot it on another machine.
    if record.by == PERSON or entry.rank != PERSON:
        return False
    if isinstance(record, Move):
        return entry.status == "active" and layout.status_of(record.file) != "active"
    if isinstance(record, Reword):
        return record.text != entry.text
    if record.by != JUDGE:
        return True
    # What a person recorded may still give way to what they said later.
    return entry.by_hand or record.winner not in entries or entries[record.winner].rank != PERSON


def _is_backed(entry: Entry, event: str) -> bool:
    return any(item.event == event for item in entry.evidence)
