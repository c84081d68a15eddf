"""A model's combinations, merges and replacements, each of which can be undone alone."""

from collections.abc import Sequence
from typing import NamedTuple

from ...memory import ids
from ...memory.errors import ConflictError
from ...memory.events.caller import Caller
from ...memory.home import Home
from ...memory.ledger.entries import LIVE, Entry
from ...memory.ledger.fold import State
from ...memory.ledger.records import WORKSHEET, Merge, Replace, Run
from ..change import changing
from ..correct.outcome import Corrected, begin, conclude
from ..report import find_run
from .inverse import Inverse


class Decision(NamedTuple):
    run: Run
    action: str
    """`combined`, `merged` or `replaced`, as in a report."""
    result: Entry
    originals: list[Entry]

    @property
    def key(self) -> str:
        return ids.derive(self.action, self.result.id)

    @property
    def version(self) -> str:
        """A digest of its entries, to detect a change after they were shown."""
        return ids.derive(*(f"{one.status} {one.digest}" for one in (self.result, *self.originals)))

    @property
    def is_undone(self) -> bool:
        """Whether an undo has taken the originals out of the result."""
        return all(
            one.winner != self.result.id
            and any(step.run.command == "undo" and step.run.order > self.run.order for step in one.history)
            for one in self.originals
        )

    def can_be_undone(self, state: State) -> bool:
        """False once an undo would lose a later change, or leave a statement in the memory twice."""
        if any(one.winner != self.result.id for one in self.originals):
            return False
        if self.action == "combined":
            return self.result.status in LIVE and not self.result.by_hand
        return self.action == "replaced" or state.holder(self.result).status in LIVE


def decisions_in(state: State, runs: Sequence[Run]) -> list[Decision]:
    """What a model decided in these runs, except about entries that have been erased."""
    found: dict[tuple[str, str, str], Decision] = {}
    for run in (run for run in runs if run.command == WORKSHEET):
        # Only a model's records name the versions that it read. Those of a promotion do not.
        for record in (one for one in run.records if isinstance(one, Merge | Replace) and one.was):
            original, result = state.entries.get(record.id), state.entries.get(record.winner)
            if original and result and not (original.purged or result.purged):
                action = "combined" if original.id in result.sources else "merged"
                action = "replaced" if isinstance(record, Replace) else action
                decision = found.setdefault((run.id, action, result.id), Decision(run, action, result, []))
                decision.originals.append(original)
    return sorted(found.values(), key=lambda decision: decision.action)


def undo_decision(
    home: Home, run_id: str, key: str, *, expected: str = "", caller: Caller | None = None
) -> Corrected:
    """Restore the originals of one decision. They are marked distinct, so that no model repeats it."""
    with changing(home) as change:
        draft, parts = begin(change, "undo", caller), find_run(change.runs, run_id)
        decision = next((one for one in decisions_in(change.state, parts) if one.key == key), None)
        if decision and decision.is_undone:
            return conclude(change, draft, message="That is already undone.")
        if not (decision and decision.can_be_undone(change.state) and expected in ("", decision.version)):
            raise ConflictError("those entries have changed since they were shown, so nothing was changed")
        Inverse(change, draft, parts, _concerned(decision)).apply(keeps_descriptions=True)
        return conclude(change, draft)


def _concerned(decision: Decision) -> set[str]:
    """The entries to revert. Reverting any other would also undo the run's other decisions about it."""
    if decision.action == "combined":
        return {decision.result.id}  # Withdrawing a combination restores its sources.
    has_absorbed_details = decision.action == "merged" and decision.result.status in LIVE
    return {one.id for one in decision.originals} | ({decision.result.id} if has_absorbed_details else set())
