"""Makes what was learned on a branch apply everywhere once that branch is merged."""

from functools import cache

from ...memory.home import Home
from ...memory.ledger.draft import Draft
from ...memory.policy.details import rewording
from ...memory.policy.verdicts import asking, replacing
from ...memory.ranks import JUDGE, PERSON


def follow_merges(home: Home, draft: Draft) -> None:
    _clear_merged_branches(home, draft)
    _replace_shadowed(draft)


def _clear_merged_branches(home: Home, draft: Draft) -> None:
    entries = [
        one for one in draft.state.entries.values() if one.attributes.branch and one.status == "active"
    ]
    if not entries:
        return
    from ...memory.anchors.history import is_merged

    has_merged = cache(lambda project, branch, commit: is_merged(home, project, branch, commit))
    for entry in entries:
        branch = entry.attributes.branch
        commit = next(
            (item.commit for item in reversed(entry.evidence or entry.backing()) if item.commit), ""
        )
        if entry.project and has_merged(entry.project, branch, commit):
            # On a hand-written entry the branch means "until merged", so clear it with a person's rank.
            by = PERSON if entry.by_hand else JUDGE
            draft.add(rewording(entry, entry.attributes._replace(branch=""), by, f"{branch} was merged"))


def _replace_shadowed(draft: Draft) -> None:
    """Replace each entry that was outdated on a branch only, once the newer entry applies everywhere."""
    state = draft.state
    for entry in [entry for entry in state.entries.values() if entry.shadows and entry.status == "active"]:
        for shadow, winner in state.shadows_on(entry):
            if entry.status == "active" and not winner.attributes.branch:
                records = replacing(state, entry, winner, shadow.by, shadow.reason)
                draft.add_all([asking(entry, winner, shadow.reason)] if records is None else records)
