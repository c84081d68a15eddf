"""The loss guard: a run that would retire an unusual share of a file asks first."""

from collections import Counter

from ...memory import ids
from ...memory.ledger.draft import Draft
from ...memory.ledger.entries import RETIRE
from ...memory.ledger.fold import State
from ...memory.ledger.records import Ask
from ...memory.policy.loss_guard import mass_retirements, without
from ...memory.remedies import REVIEW, Hint
from ...memory.wording import count
from ..change import Change


def active_entry_files(state: State) -> dict[str, str]:
    """The file of each active entry, by id."""
    return {entry.id: entry.file for entry in state.entries.values() if entry.status == "active"}


def defer_mass_retirements(
    change: Change, draft: Draft, before: dict[str, str], *, merges: bool = True
) -> None:
    """Remove mass retirements from the draft, and ask one question for each file instead.

    `merges=False` counts only replacements. Sync uses it, as a first sync may rightly merge most of a file.
    """
    state, sizes = draft.state, Counter(before.values())
    deferred = mass_retirements(draft, before, sizes.__getitem__, merges=merges)
    if not deferred:
        return
    planned = without(draft.run.records, deferred)
    change.refold(change.runs)
    draft.state, draft.run = change.state, draft.run._replace(records=[])
    draft.add_all(planned)
    for file, records in deferred.items():
        reason = f"one run would retire {len(records)} of the {count(sizes[file], 'entry')} of {file}"
        change.warnings.append(Hint(f"{reason}; they were kept, see ", REVIEW))
        # Leave out the pairs that already have their own question.
        unasked = [one for one in records if ids.pair_id(one.id, one.winner) not in draft.state.questions]
        entries = [key for one in unasked for key in (one.id, state.successor(state.entries[one.id]).id)]
        if entries:
            draft.add(Ask(ids.derive(RETIRE, *sorted(entries)), RETIRE, tuple(entries), reason))
