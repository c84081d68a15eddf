"""Takes back what was recorded in a private project for another layer, from the runs that are not pushed.

The result is as if the project had been private at the time. An entry that came from it moves into it, and a
shared entry loses the words that it got from there. Other machines never see these runs in their first form.
"""

from collections.abc import Container, Iterable, Iterator
from typing import Any

from ...memory import layout, local_layout
from ...memory.ledger.entries import Entry, wording_of
from ...memory.ledger.privacy import private_origins
from ...memory.ledger.records import Add, Evidence, Merge, Move, Record, Replace, Reword, Run, Shadow, Topic
from ...memory.ledger.run_files import read_ledger, write_run
from ...memory.ranks import PERSON
from ...memory.wording import count
from ..change import Change


def withdraw(change: Change, pushed: Container[str]) -> None:
    """Rewrite the shared runs whose paths are not in `pushed`, and update the files and the index."""
    runs = [run for run in change.runs if layout.is_ledger(run.path) and run.path not in pushed]
    if not (change.private and runs):
        return
    plan = _Withdrawal(change, runs)
    rewritten = [new for run in runs if (new := plan.rewritten(run)) != run]
    if not rewritten:
        return
    from ..undo.inverse import reopen

    # The ledger needs no `Reopen` record, since it loses the events' evidence. So the draft is discarded.
    reopen(change, change.draft("private"), plan.reopened)
    (change.home.local / local_layout.PATCHED).unlink(missing_ok=True)
    # Write the latest run first: after a crash, the earlier ones still show what has to be withdrawn.
    for run in reversed(rewritten):
        write_run(change.home, run)
    change.refold(read_ledger(change.home))
    change.index(skipped=change.finish(), afresh=True)
    for project in sorted(set(plan.moved.values())):
        keys = [key for key, target in plan.moved.items() if target == project]
        change.warnings.append(
            f'moved {count(len(keys), "entry")} back into "{project}", where each was recorded: '
            + ", ".join(keys)
        )


class _Withdrawal:
    def __init__(self, change: Change, runs: list[Run]) -> None:
        self._entries, self._private = change.state.entries, change.private
        records = [record for run in runs for record in run.records if self._is_about_a_shared_entry(record)]
        evidence = [record for record in records if isinstance(record, Evidence)]
        self._origins = private_origins(change.home, change.state, change.private, evidence)
        self._holder = change.state.holder
        self._merges = [one for run in change.runs for one in run.records if isinstance(one, Merge)]
        self.moved: dict[str, str] = {}
        """For each entry that came from a private project, that project."""
        unpushed = {run.path for run in runs}
        added = {record.id for record in records if isinstance(record, Add)}
        for run in (run for run in change.runs if run.path not in unpushed):
            added -= {record.id for record in run.records if isinstance(record, Add)}
        for entry in (entry for entry in self._entries.values() if entry.id in added):
            if project := self._origin_of(entry):
                self.moved[entry.id] = project
        self._dropped = {record for run in runs for record in self._to_drop(run)}
        self.reopened = {record.event for record in self._dropped if isinstance(record, Evidence)}
        """The events that lose their evidence, so that the next dream files them again."""
        reworded = {record.id for record in self._dropped if isinstance(record, Reword)}
        self._cleared = dict(pair for key in reworded for pair in _cleared(change.runs, key, self._dropped))

    def rewritten(self, run: Run) -> Run:
        return run._replace(records=[new for record in run.records for new in self._in_place_of(record)])

    def _is_about_a_shared_entry(self, record: Record) -> bool:
        entry = self._entries.get(getattr(record, "id", ""))
        return entry is not None and entry.project not in self._private

    def _private_project(self, entry: Entry) -> str | None:
        return entry.project if entry.project in self._private else self.moved.get(entry.id)

    def _origin_of(self, entry: Entry) -> str | None:
        """The private project from which the entry has its words, if any."""
        first = entry.history[0].record
        assert isinstance(first, Add)
        if first.sources:
            return next(filter(None, map(self.moved.get, first.sources)), None)
        if not first.promoted:
            is_recorded = entry.evidence and not first.by_hand
            return self._origins.get(entry.evidence[0].event) if is_recorded else None
        holder = self._holder(entry)
        if first.by == PERSON and holder.status != "forgotten" and holder.project not in self._private:
            return None
        # An automatic or undone promotion stays if shared projects have stated all that it says.
        merged = (self._entries.get(merge.id) for merge in self._merges if merge.winner == entry.id)
        sources = [one for source in filter(None, merged) for one in source.family() if one is not entry]
        own = _words([entry]) - _words(one for one in sources if not self._private_project(one))
        return next((self._private_project(one) for one in sources if own & _words([one])), None)

    def _to_drop(self, run: Run) -> Iterator[Record]:
        """The records that tie a moved entry to shared memory, or put private words into a shared entry."""
        described = {record.id for record in run.records if isinstance(record, Reword | Topic)}
        changed: set[str] = set()
        for record in run.records:
            match record:
                case Merge() if record.id in self.moved and record.winner not in self.moved:
                    changed.add(record.winner)
                    yield record
                case Merge() | Replace() | Shadow() if record.winner in self.moved:
                    if self._stays_shared(record):
                        yield record
                case Evidence() if record.id in self.moved and record.event not in self._origins:
                    yield record
                case Evidence() if self._stays_shared(record) and record.event in self._origins:
                    # A plain repeat of an active entry can stay, since the entry applies in the project too.
                    if record.id in described or self._entries[record.id].status != "active":
                        changed.add(record.id)
        for record in filter(self._stays_shared, run.records):
            if isinstance(record, Evidence | Reword | Topic) and record.id in changed:
                yield record

    def _stays_shared(self, record: Any) -> bool:
        return self._is_about_a_shared_entry(record) and record.id not in self.moved

    def _in_place_of(self, record: Record) -> list[Record]:
        if record in self._dropped:
            return []
        if isinstance(record, Add | Move) and record.id in self.moved:
            file = layout.file_for(self.moved[record.id], record.kind)
            file = layout.archive_file(file) if layout.status_of(record.file) == "closed" else file
            # A repeated `Add` only notes a line, so that the patch step removes it from the shared file. A
            # `Move` out of that file would do the same, but an undo would then share the entry again.
            shared_line = self._entries[record.id].history[0].record
            assert isinstance(shared_line, Add)
            return [record._replace(file=file), shared_line._replace(file=record.file)]
        if isinstance(record, Evidence) and record.id in self.moved:
            is_for_the_org = self._entries[record.id].project is None
            return [record._replace(proposed_in=self.moved[record.id]) if is_for_the_org else record]
        if isinstance(record, Evidence) and record.event in self._origins and self._stays_shared(record):
            return [record._replace(ref="", commit="", uncommitted="", proposed_in="")]
        return [self._cleared.get(record, record)]


def _wordings(entry: Entry) -> list[Add | Reword]:
    return [step.record for step in entry.history if isinstance(step.record, Add | Reword)]


def _words(entries: Iterable[Entry]) -> set[str]:
    """Every text, procedure, cue, path and guard of the entries, ever. See `private_reasons` for reasons."""
    wordings = ((one.text, one.attributes) for entry in entries for one in _wordings(entry))
    return {
        part
        for text, has in wordings
        for part in (text, has.steps, *has.cues, *has.paths, *has.guards)
        if part
    }


def _cleared(runs: list[Run], entry_id: str, dropped: Container[Record]) -> Iterator[tuple[Record, Record]]:
    """Each later wording that repeats a field of a dropped one, and a copy with the earlier value."""
    private: set[tuple[str, Any]] = set()
    previous: dict[str, Any] = {}
    clean: dict[str, Any] = {}
    # Read the runs, not the entry's history, which has the wordings as they were after merging.
    for record in (record for run in runs for record in run.records):
        if not isinstance(record, Add | Reword) or record.id != entry_id:
            continue
        fields = wording_of(record)._replace(raw="").fields()
        if record in dropped:
            private |= fields.items() - previous.items() - clean.items()
        else:
            clean = {
                name: clean[name] if (name, value) in private else value for name, value in fields.items()
            }
            if clean != fields:
                yield record, record._replace(**wording_of(record).with_fields(clean)._asdict())
        previous = fields
