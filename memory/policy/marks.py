"""Keeps an entry's stale mark when the entry is reworded but still names the same missing thing."""

from ..ledger.draft import Draft
from ..ledger.records import Check, Record, Reword


class MarkKeepingDraft(Draft):
    """The fold drops the check of a reworded entry. This draft adds a provisional one."""

    def add(self, record: Record) -> bool:
        entry = self.state.entries.get(record.id) if isinstance(record, Reword) else None
        if not (entry and entry.check and entry.suspicion in entry.marks()):
            return super().add(record)
        # Imported late: hooks use this draft, and rarely need the parsers.
        from ..anchors.checking import still_broken

        check, old_text = entry.check, f"{entry.text}\n{entry.attributes.steps}"
        has_changed = super().add(record)
        new_text = f"{entry.text}\n{entry.attributes.steps}"
        if not entry.check and (broken := still_broken(check.anchors, old_text, new_text)):
            # With no commit, the next check treats the text as new.
            super().add(Check(entry.id, broken, "", check.stale))
        return has_changed
