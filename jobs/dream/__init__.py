"""The dream: turns new events into changes to entries, by collect, match, settle, promote and age."""

from ...memory import clock
from ...memory.clock import Time
from ...memory.home import Home
from ...memory.ledger.fold import State
from ...memory.progress import Progress, quiet
from ..change import changing, looking, watched
from ..report import make_report
from .idle import is_idle
from .result import Dreamed

__all__ = ["Dreamed", "dream"]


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
