"""What was learned on a branch holds for everyone once that work is merged."""

from functools import cache

from ...memory.home import Home
from ...memory.ledger.draft import Draft
from ...memory.ledger.entries import Entry
from ...memory.ledger.fold import State
from ...memory.policy.verdicts import asking, replacing, rewording
from ...memory.ranks import JUDGE, PERSON


def on_branches(state: State) -> list[Entry]:
    return [entry for entry in state.entries.values() if entry.attributes.branch and entry.status == "active"]


def follow_merges(home: Home, draft: Draft) -> None:
    state = draft.state
    if entries := on_branches(state):
        from ...memory.anchors.history import is_merged

        has_landed = cache(lambda project, branch, commit: is_merged(home, project, branch, commit))
        for entry in entries:
            branch = entry.attributes.branch
            commit = next(
                (item.commit for item in reversed(entry.evidence or entry.backing()) if item.commit), ""
            )
            if entry.project and has_landed(entry.project, branch, commit):
                # Whoever noted the branch meant "until it is merged", so this is their word.
                by = PERSON if entry.by_hand else JUDGE
                draft.add(rewording(entry, entry.attributes._replace(branch=""), by, f"{branch} was merged"))
    for entry in [entry for entry in state.entries.values() if entry.shadows and entry.status == "active"]:
        for shadow, winner in state.shadows_on(entry):
            if entry.status == "active" and not winner.attributes.branch:
                records = replacing(state, entry, winner, shadow.by, shadow.reason)
                draft.add_all([asking(entry, winner, shadow.reason)] if records is None else records)
