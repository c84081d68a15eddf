"""The dream: turns pending events into changes to entries, promotes rules and archives what has expired."""

from contextlib import nullcontext

from ...memory import clock
from ...memory.clock import Time
from ...memory.files import delete_damaged_caches
from ...memory.home import Home, health
from ...memory.ledger.fold import State
from ...memory.wording import Progress, quiet
from ..change import changing, looking
from ..report import Dreamed, add_notes, make_report
from .idle import is_idle

__all__ = ["Dreamed", "dream"]


def dream(
    home: Home,
    *,
    dry_run: bool = False,
    use_judge: bool = True,
    trigger: str = "",
    now: Time = "",
    progress: Progress = quiet,
    note_outcome: bool = True,
) -> Dreamed:
    """Run a dream. With `use_judge`, also send unread entries to the language model, if one is set.

    The daily job turns `note_outcome` off, because it records the outcome of each step itself.
    """
    # `steps` is imported lazily, because importing it takes longer than a whole idle dream.
    if dry_run:
        from .steps import dry_dream

        return dry_dream(looking(home, now=now), progress)
    with health.noting_outcome(home, "dream") if note_outcome else nullcontext():
        was_damaged = delete_damaged_caches(home.local)
        if not was_damaged and is_idle(home, now or clock.now()):
            return Dreamed(make_report(State(), [], {}, []), [], {})
        from .steps import real_dream

        with changing(home, progress, now=now) as change:
            change.trigger = trigger
            dreamed = real_dream(change, progress)
        if was_damaged and home.settings.use_models:
            from ...memory.recall.search import prepare

            prepare(home)
        return _with_the_judge(home, dreamed, now, progress) if use_judge and home.settings.judge else dreamed


def _with_the_judge(home: Home, dreamed: Dreamed, now: Time, progress: Progress) -> Dreamed:
    from ...memory.recall.search import prepare
    from ..worksheet.judge import consult

    answers, warnings = consult(home, now, progress)
    if answers and home.settings.use_models:
        prepare(home)
    own = [dreamed.report] if dreamed.report.run or not answers else []
    first, *later = own + [answer.report for answer in answers]
    if warnings:
        first = add_notes(home, first, warnings)
    warnings = [*dreamed.warnings, *(one for answer in answers for one in answer.warnings), *warnings]
    return Dreamed(first._replace(later=tuple(later)), list(dict.fromkeys(warnings)), {})
