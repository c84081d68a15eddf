"""The loss guard: a run that would retire an unusual share of a file asks first."""

from collections import Counter, defaultdict

from ...memory import ids, limits
from ...memory.ledger.draft import Draft
from ...memory.ledger.entries import RETIRE
from ...memory.ledger.fold import State
from ...memory.ledger.records import Answer, Ask, Merge, Replace
from ...memory.ranks import PERSON
from ...memory.wording import count
from ..change import Change


def standing(state: State) -> dict[str, str]:
    """The file of each active entry."""
    return {entry.id: entry.file for entry in state.entries.values() if entry.status == "active"}


def guard(change: Change, draft: Draft, before: dict[str, str], *, merges: bool = True) -> None:
    """Take mass retirements out of the draft, and put one question for each file in their place.

    Where two homes meet, most of a file may rightly merge, so sync leaves `merges` out.
    """
    state, sizes = draft.state, Counter(before.values())
    retired: dict[str, list[Replace | Merge]] = defaultdict(list)
    for record in draft.run.records:
        if isinstance(record, Replace | Merge) and record.by != PERSON and record.id in before:
            is_promotion = state.entries[record.id].project != state.entries[record.winner].project
            if not is_promotion and (merges or isinstance(record, Replace)):
                retired[before[record.id]].append(record)
    held = {
        file: records
        for file, records in retired.items()
        if len(records) >= limits.GUARDED_ENTRIES and limits.is_mass_loss(len(records), sizes[file])
    }
    if not held:
        return
    dropped = {record for records in held.values() for record in records}
    pairs = {ids.pair_id(record.id, record.winner) for record in dropped}
    planned = [
        record
        for record in draft.run.records
        if not (record in dropped or (isinstance(record, Answer) and record.id in pairs))
    ]
    change.refold(change.runs)
    draft.state, draft.run = change.state, draft.run._replace(records=[])
    for record in planned:
        draft.add(record)
    for file, records in held.items():
        reason = f"one run would retire {len(records)} of the {count(sizes[file], 'entry')} of {file}"
        change.warnings.append(f"{reason}; they were kept, see `dreamfold review`")
        # A pair that has a question of its own goes back to that.
        unasked = [one for one in records if ids.pair_id(one.id, one.winner) not in draft.state.questions]
        entries = [key for one in unasked for key in (one.id, state.successor(state.entries[one.id]).id)]
        if entries:
            draft.add(Ask(ids.derive(RETIRE, *sorted(entries)), RETIRE, tuple(entries), reason))
