"""The common start and end of every correction, and its result."""

from collections.abc import Sequence
from typing import NamedTuple

from ...memory.events.caller import Caller
from ...memory.index.view import View, view_of
from ...memory.ledger.draft import Draft
from ...memory.ledger.entries import Entry
from ...memory.ranks import PERSON
from ..change import Change
from ..report import Report, make_report


class Corrected(NamedTuple):
    report: Report
    """Its `run` is None if nothing changed."""
    entry: View | None
    warnings: list[str]
    message: str = ""
    """What the report cannot say, such as why nothing changed."""
    dropped: Sequence[View] = ()
    """The recorded statements that `undo --drop-events` forgot."""

    def as_json(self) -> dict[str, object]:
        optional = {"message": self.message, "dropped": [view.as_json() for view in self.dropped]}
        value = self.report.as_json() | {"entry": self.entry.as_json() if self.entry else None}
        return value | {key: given for key, given in optional.items() if given}


def begin(change: Change, command: str, caller: Caller | None) -> Draft:
    """Start a draft that records which agent ran the command. No caller means that a person did."""
    draft = change.draft(command)
    if caller and caller.rank != PERSON:
        draft.run = draft.run._replace(agent=caller.agent)
    return draft


def conclude(change: Change, draft: Draft, entry: Entry | None = None, message: str = "") -> Corrected:
    """Commit the draft, update the files and return the report."""
    run = change.commit(draft)
    if not change.dry:
        change.finish()
    report = make_report(change.state, [run] if run else [], draft.absorbed, [])
    report = report._replace(command=draft.run.command, run=None if change.dry else report.run)
    return Corrected(report, view_of(entry, change.state) if entry else None, change.warnings, message)
