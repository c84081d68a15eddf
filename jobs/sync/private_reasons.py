"""Removes a private project's reasons (`why`) from the org rules that were promoted from it."""

from collections.abc import Container

from ...memory.ledger.draft import Draft
from ...memory.ledger.entries import IN_A_FILE, Entry, wording_of
from ...memory.ledger.fields import reword_record
from ...memory.ledger.fold import State
from ...memory.ledger.records import Add, Reword, Run
from ...memory.ranks import PERSON

_REASON = "its reason came from a project that is private"


def remove_private_reasons(draft: Draft, project: str) -> list[str]:
    """Clear the `why` of each org rule that got it from this project. Returns the ids of those rules."""
    changed = []
    for entry in draft.state.entries.values():
        if entry.project is None and entry.status in IN_A_FILE and entry.why in _reasons(entry, {project}):
            draft.add(reword_record(entry, wording_of(entry)._replace(why="", raw=""), PERSON, _REASON))
            changed.append(entry.id)
    return changed


def without_private_reasons(state: State, run: Run, private: Container[str]) -> Run:
    """A copy of `run` without any `why` that came from a `private` project and has left its org rule."""

    def is_taken_back(record: Add | Reword) -> bool:
        entry = state.entries.get(record.id)
        if entry is None or entry.project is not None or record.why == entry.why:
            return False
        return record.why in _reasons(entry, private)

    records = [
        one._replace(why="") if isinstance(one, Add | Reword) and one.why and is_taken_back(one) else one
        for one in run.records
    ]
    return run._replace(records=records)


def _reasons(entry: Entry, projects: Container[str]) -> set[str]:
    """The `why` texts that `entry` got from `projects` and from no other project."""
    sources = [one for one in entry.family() if one.project and one.why]
    theirs = {one.why for one in sources if one.project in projects}
    return theirs - {one.why for one in sources if one.project not in projects}
