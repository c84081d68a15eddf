"""A person's promotion of an entry to the org layer."""

from ...memory import ids, layout
from ...memory.ledger.draft import Draft
from ...memory.ledger.entries import LIVE, Entry
from ...memory.ledger.records import Add, Merge, Move
from ...memory.matching.text import normalise
from ...memory.ranks import PERSON


def raise_to_org(draft: Draft, entry: Entry, reason: str) -> Entry:
    """The active org entry that says this from now on.

    A project's entry is copied and then merged, so that its history can stay in a private ledger.
    """
    raised = entry if entry.project is None else _org_copy(draft, entry, reason)
    if raised.status == "candidate":
        file = layout.file_for(None, raised.kind)
        draft.add(Move(raised.id, file, raised.kind, promoted=True, by=PERSON, reason=reason))
    if raised is not entry:
        draft.add(Merge(entry.id, raised.id, PERSON, reason))
    return raised


def _org_copy(draft: Draft, entry: Entry, reason: str) -> Entry:
    state, wording = draft.state, normalise(entry.text)
    attributes = entry.attributes._replace(exception_to="", branch="")
    for other in state.entries.values():
        is_alike = other.project is None and other.status in LIVE and normalise(other.text) == wording
        if is_alike and other.attributes.covers(attributes) and attributes.steps in other.attributes.steps:
            return other
    key, file = state.free_id(ids.derive("org", entry.id)), layout.file_for(None, entry.kind)
    copy = Add(key, file, entry.kind, entry.text, entry.at, entry.why, attributes)
    draft.add(copy._replace(by_hand=entry.by_hand, promoted=True, reason=reason, by=PERSON))
    return state.entries[key]
