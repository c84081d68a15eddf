"""A run that is being planned. Its records are applied to the state in memory, and nothing is written."""

from collections.abc import Iterable

from .fold import State
from .records import Ask, Record, Run


class Draft:
    def __init__(self, state: State, run: Run) -> None:
        self.state = state
        self.run = run
        self.notes: list[str] = []
        """Remarks for this machine's report. They are never stored in the ledger."""
        self.absorbed: dict[str, tuple[str, str]] = {}
        """For each event that did not become a new entry, its text and the reason. Only for the report."""
        self.doubts: list[Ask] = []
        """The questions that were added only because a local judge was unsure."""

    def add(self, record: Record) -> bool:
        """Apply a record, and keep it if it changed anything."""
        changed = self.state.apply(record, self.run)
        if changed:
            self.run.records.append(record)
        return changed

    def add_all(self, records: Iterable[Record]) -> bool:
        """Add each record, and return whether any of them changed something."""
        return sum(map(self.add, records)) > 0

    def take_back(self, record: Ask) -> None:
        """Remove a question that this draft has added."""
        self.run.records.remove(record)
        question = self.state.questions.pop(record.id)
        for entry in question.entries:
            entry.questions.remove(question)
