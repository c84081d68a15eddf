"""Runs a dream or a sync, and says what came of it."""

from ...jobs.dream import dream
from ...jobs.sync import sync
from ...memory.progress import Progress
from ...memory.wording import count
from . import wording
from .notices import DREAM_AND_SYNC, Button, Notice, advised, changes_button
from .site import Site


def dreamed(site: Site, progress: Progress) -> Notice:
    report, warnings, _ = dream(site.home, progress=progress)
    # The edits by hand that a dream finds are a run of their own.
    run = report.run or (report.hand_edits and report.hand_edits.run)
    if not run:
        return advised("Nothing new to dream about.", "good", warnings)
    summary = wording.summary(report.whole() if report.worksheets else site.snapshots.current().report(run))
    return advised(f"The dream is done. {summary}", "good", warnings, [changes_button(run)])


def synced(site: Site, progress: Progress, *, restart_history: bool = False, on_joining: int = 0) -> Notice:
    """`on_joining` is how many entries came in just before, when the address was set."""
    if not site.home.settings.remote:
        return Notice("Sync is not set up yet.", "warning", buttons=[Button("Set it up", "/setup#sync")])
    result = sync(site.home, restart_history=restart_history, progress=progress)
    moved = (
        _moved(on_joining + result.received, result.pulled, "came in"),
        _moved(result.sent, result.pushed, "went out"),
    )
    news = [part for part in moved if part]
    if restart_history:
        news.append("the earlier history is cleared")
    details, buttons = list(result.warnings), []
    if result.unsent:
        waiting = count(result.unsent, "new note")
        details.insert(0, f"Not sent yet: {waiting}. Notes travel once a dream has filed them.")
        buttons.append(DREAM_AND_SYNC)
    if result.questions:
        buttons.append(Button(f"Review {count(result.questions, 'new question')}", "/review"))
    is_whole = not (result.unsent or result.held)
    if news:
        text = f"Synced: {wording.listing(news)}."
    else:
        text = "Already in sync." if is_whole else "Nothing came in or went out."
    return advised(text, "good" if is_whole else "warning", details, buttons)


def _moved(entries: int, files: int, verb: str) -> str:
    if entries:
        return f"news of {count(entries, 'entry')} {verb}"
    return f"some bookkeeping {verb}" if files else ""
