"""A run that is being planned. Its records take effect in memory, and nothing touches the disk."""

from collections.abc import Iterable

from .fold import State
from .records import Ask, Record, Run


class Draft:
    def __init__(self, state: State, run: Run) -> None:
        self.state = state
        self.run = run
        self.notes: list[str] = []
        """For the report on this machine. They never enter the ledger."""
        self.absorbed: dict[str, tuple[str, str]] = {}
        """The words of each event that became no entry of its own, and why. Local, like the notes."""
        self.doubts: list[Ask] = []
        """The questions that rest on nothing but a local judge's doubt."""

    def add(self, record: Record) -> bool:
        """Apply a record, and keep it if it changed anything."""
        changed = self.state.apply(record, self.run)
        if changed:
            self.run.records.append(record)
        return changed

    def add_all(self, records: Iterable[Record]) -> bool:
        """Add each record, and say whether any changed something."""
        return sum(map(self.add, records)) > 0

    def take_back(self, record: Ask) -> None:
        """Remove a question that this draft has added."""
        self.run.records.remove(record)
        question = self.state.questions.pop(record.id)
        for entry in question.entries:
            entry.questions.remove(question)
