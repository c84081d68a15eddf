"""What a run can change about an entry, as values that can be compared and put back."""

from typing import NamedTuple

from ...memory import layout
from ...memory.attributes import Attributes
from ...memory.ledger.draft import Draft
from ...memory.ledger.entries import IN_A_FILE, LIVE, Entry
from ...memory.ledger.records import Add, Forget, Merge, Move, Replace, Reword
from ...memory.ranks import PERSON

UNDONE = "undone"


class Wording(NamedTuple):
    text: str
    why: str
    attributes: Attributes
    raw: str
    by_hand: bool


class Place(NamedTuple):
    file: str
    kind: str
    status: str
    winner: str


def wording_of(entry: Entry | Add) -> Wording:
    return Wording(entry.text, entry.why, entry.attributes, entry.raw, entry.by_hand)


def place_of(entry: Entry | Add) -> Place:
    if isinstance(entry, Add):
        return Place(entry.file, entry.kind, layout.status_of(entry.file), "")
    return Place(entry.file, entry.kind, entry.status, entry.winner)


def put_wording(draft: Draft, entry: Entry, wording: Wording) -> None:
    draft.add(Reword(entry.id, wording.text, entry.digest, *wording[1:], PERSON, UNDONE))


def put_in_file(draft: Draft, entry: Entry, place: Place, section: str, *, endorsed: bool = False) -> None:
    is_promoted = endorsed and not entry.endorsed
    draft.add(Move(entry.id, place.file, place.kind, section, is_promoted, PERSON, UNDONE))


def retire(draft: Draft, entry: Entry, place: Place) -> bool:
    """Forget, merge or replace the entry, as `place` says. False if its winner no longer stands."""
    winner = draft.state.holder(draft.state.entries[place.winner]) if place.winner else None
    if winner and (winner is entry or winner.status not in LIVE):
        return False
    if entry.file != place.file or (winner and entry.status not in LIVE):
        put_in_file(draft, entry, place, entry.section)
    if winner is None:
        return entry.status in IN_A_FILE and draft.add(Forget(entry.id, entry.digest, UNDONE))
    return draft.add((Merge if place.status == "merged" else Replace)(entry.id, winner.id, PERSON, UNDONE))
