"""A person's corrections: edit, promote and forget."""

from pathlib import Path
from typing import NamedTuple

from ..memory import ids, layout
from ..memory.errors import ConflictError, InputError
from ..memory.events.event import Event
from ..memory.events.waiting import find_events
from ..memory.home import Home
from ..memory.ledger.draft import Draft
from ..memory.ledger.entries import IN_A_FILE, LIVE, Entry
from ..memory.ledger.records import Add, Forget, Merge, Purge, Reword, Skip
from ..memory.matching.text import normalise
from ..memory.policy.settle import back, new_entry
from ..memory.policy.verdicts import activate
from ..memory.ranks import PERSON
from ..memory.recall.view import View, view_of
from ..memory.secrets import mask
from ..memory.statement import checked, one_line, require_statement
from .change import Change, changing
from .lookup import lookup
from .report import Report, make_report


class Corrected(NamedTuple):
    report: Report
    entry: View | None
    warnings: list[str]

    def as_json(self) -> dict[str, object]:
        return self.report.as_json() | {"entry": self.entry.as_json() if self.entry else None}


def conclude(change: Change, draft: Draft, entry: Entry | None = None) -> Corrected:
    run = change.commit(draft)
    change.finish()
    report = make_report(change.state, [run] if run else [], draft.folded, [])
    return Corrected(
        report._replace(command=draft.run.command), view_of(entry) if entry else None, change.warnings
    )


def edit(home: Home, any_id: str, text: str, *, why: str | None = None, expected: str = "") -> Corrected:
    """Reword an entry. With `expected`, the digest that the editor saw, refuse if it has changed since."""
    text = require_statement(one_line(mask(checked(text))))
    with changing(home) as change:
        draft = change.draft("edit")
        entry = _entry(change, draft, any_id)
        if expected and (expected != entry.digest or entry.status not in IN_A_FILE):
            now = change.state.successor(entry)
            raise ConflictError(f'the entry has changed meanwhile, and is now {now.status}: "{now.text}"')
        _require(change, entry, IN_A_FILE, "edited")
        why = entry.why if why is None else one_line(mask(checked(why, "the why")))
        if (text, why) != (entry.text, entry.why):
            notes = (why, entry.attributes)
            draft.add(Reword(entry.id, text, entry.digest, *notes, by_hand=True, by=PERSON, reason="edited"))
        return conclude(change, draft, entry)


def promote(home: Home, any_id: str) -> Corrected:
    """Make an entry an active one of the org."""
    reason = "promoted by hand"
    with changing(home) as change:
        draft, state = change.draft("promote"), change.state
        entry = _entry(change, draft, any_id)
        _require(change, entry, LIVE, "promoted")
        org = (other for other in state.entries.values() if other.project is None and other.status in LIVE)
        twin = next((other for other in org if normalise(other.text) == normalise(entry.text)), None)
        raised = entry if entry.project is None else twin
        if raised is None:
            key, file = state.free_id(ids.derive("org", entry.id)), layout.file_for(None, entry.kind)
            statement = (
                entry.kind,
                entry.text,
                entry.at,
                entry.why,
                entry.attributes._replace(exception_to="", branch=""),
            )
            draft.add(
                Add(key, file, *statement, by_hand=entry.by_hand, promoted=True, reason=reason, by=PERSON)
            )
            raised = state.entries[key]
        if raised.status == "candidate":
            activate(draft, raised, PERSON, reason)
        draft.add(Merge(entry.id, raised.id, PERSON, reason))
        return conclude(change, draft, raised)


def forget(home: Home, any_id: str, *, purge: bool = False) -> Corrected:
    """Retire an entry. `purge` erases its words too, with those of every entry merged into it."""
    with changing(home) as change:
        draft, found = change.draft("forget"), lookup(change, any_id)
        if isinstance(found, Event):
            # Its words never stood in a curated file, so they stay out of the ledger.
            draft.add(Skip(found.id, "forgotten before a dream"))
            draft.folded[found.id] = ("" if purge else found.text, "")
            for event in find_events(home, {found.id}) if purge else ():
                Path(event.path).unlink(missing_ok=True)
            return conclude(change, draft)
        entry = change.state.holder(found)
        if purge:
            for member in [member for member in entry.family() if not member.purged]:
                wordings = [(one.file, one.digest) for one in (member, *member.twins)] + list(member.traces)
                draft.add(Purge(member.id, tuple(sorted({f"{digest} {file}" for file, digest in wordings}))))
        elif entry.status != "forgotten":
            _require(change, entry, IN_A_FILE, "forgotten")
            draft.add(Forget(entry.id, entry.digest, "forgotten by hand"))
        return conclude(change, draft, entry)


def _entry(change: Change, draft: Draft, any_id: str) -> Entry:
    """The entry with that id. A pending event becomes one at once."""
    found = lookup(change, any_id)
    if isinstance(found, Entry):
        return change.state.holder(found)
    if found.supersedes or found.closes:
        raise InputError(f"event {found.id} changes other entries", "run `dreamfold dream` first")
    entry = new_entry(draft, found)
    back(draft, entry, found)
    return entry


def _require(change: Change, entry: Entry, statuses: tuple[str, ...], verb: str) -> None:
    if entry.status not in statuses:
        head = change.state.successor(entry)
        hint = f"entry {head.id} took its place" if head is not entry else f"see `dreamfold why {entry.id}`"
        raise InputError(f"entry {entry.id} is {entry.status}, so it cannot be {verb}", hint)
