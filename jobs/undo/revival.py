"""Bringing back: an entry is believed again, whatever retired it and whatever has happened since."""

from ...memory import ids, layout
from ...memory.errors import InputError
from ...memory.events.caller import Caller
from ...memory.events.event import Event
from ...memory.home import Home
from ...memory.ledger.draft import Draft
from ...memory.ledger.entries import LIVE, Entry
from ...memory.ledger.records import Answer, Move
from ...memory.ranks import PERSON
from ...memory.recall.view import view_of_event
from ...memory.statement import noise
from ...memory.wording import shorten
from ..change import Change, changing
from ..correct import file_event, reword
from ..correct.outcome import Corrected, begin, conclude
from ..lookup import lookup
from .inverse import reopen

_REASON = "brought back"


def bring_back(home: Home, any_id: str, *, caller: Caller | None = None) -> Corrected:
    """Believe a forgotten, replaced, merged or ended entry again. The second time, nothing changes."""
    with changing(home) as change:
        draft, found = begin(change, "bring back", caller), lookup(change, any_id)
        if isinstance(found, Event):
            return bring_back_event(change, draft, found)
        if found.purged:
            raise InputError(f"entry {found.id} was erased, so it cannot be brought back")
        message = _revive(draft, found)
        return conclude(change, draft, found, message if draft.run.records else "It is already in use.")


def bring_back_event(change: Change, draft: Draft, event: Event) -> Corrected:
    """An event that was forgotten, rejected or skipped waits again."""
    if event.id not in change.state.consumed:
        message = "It is already waiting."
    elif noise(event.text) and not event.closes:
        # The next dream would only skip it again.
        return conclude(change, draft, file_event(draft, event), "Brought back.")
    else:
        reopen(change, draft, {event.id})
        message = "It is in the review again." if event.is_from_transcript else "Brought back."
    return conclude(change, draft, message=message)._replace(entry=view_of_event(event))


def _revive(draft: Draft, entry: Entry) -> str:
    state, said = draft.state, ["Brought back."]
    heir = state.successor(entry)
    rivals = [winner for _, winner in state.shadows_on(entry)]
    if entry.winner:
        rivals += [state.entries[entry.winner], heir]
    for rival in rivals:
        draft.add(Answer(ids.pair_id(entry.id, rival.id), "distinct", PERSON))
    if entry.status not in LIVE:
        draft.add(Move(entry.id, _live_file(entry), entry.kind, entry.section, by=PERSON, reason=_REASON))
    if entry.attributes.has_ended(draft.run.at):
        attributes = entry.attributes._replace(until="")
        reword(draft, entry, entry.text, entry.why, attributes, by_hand=entry.by_hand, reason=_REASON)
        said.append("Its end date has been removed.")
    if heir is not entry and heir.status in LIVE:
        said.append(f'"{shorten(heir.text)}" [{heir.id}] holds beside it.')
    if entry.status == "candidate":
        said.append("It is a proposal, as it was before.")
    return " ".join(said)


def _live_file(entry: Entry) -> str:
    folder, _, name = entry.file.rpartition("/")
    return f"{layout.curated_folder(entry.project)}/{name}" if folder.endswith("/archive") else entry.file
