"""Detects that a dream would change nothing, without folding the ledger. That is true of most dreams."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from ...memory import clock, ids, local_layout
from ...memory.clock import Time
from ...memory.events.event import time_in_name
from ...memory.events.waiting import note_quiet_folders
from ...memory.files import list_folder, read_cache, read_file, write_cache
from ...memory.freshness import file_times
from ...memory.home import Home
from ...memory.index.store import CACHE_VERSION
from ...memory.ledger.entries import LIVE
from ...memory.ledger.stamp import home_inputs, ledger_paths
from ...memory.limits import TIMELINE_LENGTH
from ...memory.projects.checkout import checkout_at
from ...memory.projects.known_folders import known_checkouts
from ...memory.shown import read_shown
from ..change import Change

_LONGEST_DAYS = 7


def is_idle(home: Home, now: Time) -> bool:
    """Whether every input is as the last dream left it, and nothing has become due."""
    with suppress(OSError, ValueError):
        noted_at, due, inputs = read_cache(home.local / local_layout.IDLE).decode().split(" ")
        return noted_at <= now < due and inputs == _inputs_digest(home)
    return False


def note_idle(change: Change, *, is_clean: bool) -> None:
    """After a dream, store what `is_idle` compares, unless work is left for the next dream.

    `is_clean` is false if the dream gave a warning or skipped a file, which the next one must do again.
    """
    home, path = change.home, change.home.local / local_layout.IDLE
    # Take the digest first, so that no change is missed: the checks below see any made before it.
    inputs = _inputs_digest(home)
    is_quiet = note_quiet_folders(home, change.scan().consumed)
    has_verdicts = bool(list_folder(home.local / local_layout.VERDICTS))
    if (
        inputs
        and is_clean
        and is_quiet
        and not (has_verdicts or _was_edited(change) or _awaits_the_judge(change))
    ):
        write_cache(path, f"{change.now} {_next_due(change)} {inputs}".encode())
    else:
        path.unlink(missing_ok=True)


def _was_edited(change: Change) -> bool:
    """Whether a curated file was saved, added or deleted while the dream ran."""
    with suppress(OSError):
        on_disk = {file: read_file(change.home.path(file)) for file in change.home.curated_files()}
        return on_disk != change.copy.files
    return True


def _awaits_the_judge(change: Change) -> bool:
    from ..worksheet.backlog import judges_backlog

    return bool(judges_backlog(change))


def _inputs_digest(home: Home) -> str:
    """A digest of the settings and of the times of all files that a dream reads. Empty if it is unknown."""
    names = (local_layout.CLAIMS, local_layout.OFF, local_layout.PROMPTS)
    local = [f"{local_layout.FOLDER}/{name}" for name in names]
    paths = [*home_inputs(home), *ledger_paths(home), *local, *_git_refs(home)]
    times = file_times(str(home.root), paths, wait=True)
    return times and ids.derive(times, str(CACHE_VERSION), repr(home.settings), length=24)


def _git_refs(home: Home) -> Iterator[str]:
    """The paths of git's refs in each known checkout. A new commit or merge can give a dream work."""
    for folder in sorted(folder for folders in known_checkouts(home).values() for folder in folders):
        if checkout := checkout_at(folder):
            for name in ("packed-refs", "reftable", "config", "worktrees", "logs/HEAD"):
                yield str(checkout.git / name)
            for name in ("heads", "remotes"):
                yield from (path for path, _, _ in os.walk(checkout.git / "refs" / name))


def _next_due(change: Change) -> Time:
    """The next time at which something expires or is archived, at most `_LONGEST_DAYS` from now."""
    live = [entry for entry in change.state.entries.values() if entry.status in LIVE and not entry.kept]
    timelines = Counter(entry.file for entry in live if entry.kind == "event")
    ageing = [entry.at for entry in live if timelines[entry.file] > TIMELINE_LENGTH]
    ageing += [time_in_name(name) for names in change.scan().consumed.values() for name in names]
    days = change.settings.archive_days
    cutoff = clock.shift(change.now, days=-days)
    oldest = min((time for time in ageing if cutoff <= time < change.now), default=change.now)
    ends = [entry.attributes.until for entry in live if entry.attributes.until]
    shown = read_shown(change.home.local).first.values()
    lapses = (clock.shift(time, days=change.settings.question_days) for time in shown)
    ends += (time for time in lapses if time > change.now)
    return min(clock.shift(change.now, days=_LONGEST_DAYS), clock.shift(oldest, days=days), *ends)
