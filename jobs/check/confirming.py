"""Confirming: a stale entry is still true, although the code that it named has changed."""

from collections.abc import Sequence

from ...memory.anchors.anchor import decode
from ...memory.errors import InputError
from ...memory.events.caller import Caller
from ...memory.home import Home
from ...memory.ledger.entries import Entry
from ...memory.ledger.records import Check
from ...memory.recall.view import View, view_of
from ..change import changing
from ..lookup import lookup


def confirm(home: Home, entry_ids: Sequence[str], caller: Caller) -> list[View]:
    """Drop the entries' broken anchors. The others stay, so a further change is still noticed."""
    with changing(home) as change:
        draft, entries = change.draft("confirm"), []
        for any_id in entry_ids:
            found = lookup(change, any_id)
            entry = change.state.holder(found) if isinstance(found, Entry) else None
            if entry is None or not entry.stale:
                raise InputError(
                    f"{any_id} is not stale", "nothing was changed; `dreamfold check` lists those that are"
                )
            entries.append(entry)
        for entry in entries:
            holding = tuple(anchor for anchor in entry.anchors if not decode(anchor).broken)
            draft.add(Check(entry.id, holding, entry.checked, "", caller.rank))
        change.commit(draft)
        change.finish()
        return [view_of(entry) for entry in entries]
