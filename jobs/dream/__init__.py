"""The dream: turns new events into changes to entries, by collect, match, settle, promote and age."""

from collections import Counter
from typing import NamedTuple

from ...memory import clock
from ...memory.clock import Time
from ...memory.home import Home
from ...memory.ledger.fold import State
from ...memory.progress import Progress, quiet
from ..change import changing, looking, watched
from ..report import Report, make_report
from .idle import is_idle


class Dreamed(NamedTuple):
    report: Report
    warnings: list[str]
    files: dict[str, tuple[bytes | None, bytes | None]]
    """Of a dry run, each file that would change: before and after."""

    def as_json(self) -> dict[str, object]:
        """Its counts include those of the hand edits that it found."""
        counts = Counter(self.report.counts)
        counts.update(self.report.hand_edits.counts if self.report.hand_edits else {})
        return self.report.as_json() | counts | {"warnings": self.warnings}


def dream(home: Home, *, dry_run: bool = False, now: Time = "", progress: Progress = quiet) -> Dreamed:
    # The judge takes longer to import than an idle dream takes to run.
    if dry_run:
        from .night import dry_dream

        return dry_dream(looking(home, now=now), progress)
    with watched(home, "dream"):
        if is_idle(home, now or clock.now()):
            return Dreamed(make_report(State(), [], {}, []), [], {})
        from .night import real_dream

        with changing(home, progress, now=now) as change:
            return real_dream(change, progress)
