"""What may have left the memory without anyone meaning it. `status` and `doctor` both tell of it."""

from collections.abc import Sequence

from ...memory import clock, layout
from ...memory.clock import Time
from ...memory.curated.capture import deleted_by_hand
from ...memory.home import Home
from ...memory.home.health import Trouble
from ...memory.ledger.fold import State
from ...memory.ledger.inventory import missing_files, missing_runs
from ...memory.ledger.records import Run
from ...memory.wording import shorten

DELETION_DAYS = 7


def recent_deletions(state: State, now: Time) -> list[Trouble]:
    """A stale editor or a careless merge deletes a line just as a person does. The latest come first."""
    return [
        Trouble(
            f'"{shorten(entry.text, 70)}" was deleted by hand on {clock.to_day(when)}',
            f"if that was not meant, run `dreamfold bring-back {entry.id}`",
            "bring-back",
            entry.id,
        )
        for when, entry in deleted_by_hand(state, clock.shift(now, days=-DELETION_DAYS))
        if entry.text
    ]


def conflict_copies(home: Home) -> list[Trouble]:
    return [
        Trouble(
            f"{copy} is a conflict copy of {original}, and is neither read nor synced",
            "copy over any line that you miss, then delete it",
        )
        for copy, original in home.conflict_copies().items()
    ]


def missing_ledger(home: Home, runs: Sequence[Run]) -> list[Trouble]:
    error = missing_runs(home, runs)
    if error is None:
        return []
    can_sync = home.settings.remote and any(map(layout.is_ledger, missing_files(home, runs)))
    return [Trouble(error.message, error.hint, "sync" if can_sync else "")]
