"""Tells that a dream would change nothing, without folding the ledger. Most runs of the job are such."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from ...memory import clock, ids, local_layout
from ...memory.clock import Time
from ...memory.events.event import time_in_name
from ...memory.events.waiting import event_folders, note_quiet_folders, quiet_folders
from ...memory.files import file_digest, list_folder, read_file, write_file
from ...memory.home import Home
from ...memory.index.store import CACHE_VERSION, index_path
from ...memory.ledger.entries import LIVE
from ...memory.ledger.stamp import ledger_paths
from ...memory.limits import TIMELINE_LENGTH
from ...memory.projects.checkout import checkout_at
from ...memory.projects.known_folders import known_checkouts
from ..change import Change

_LONGEST_DAYS = 7


def is_idle(home: Home, now: Time) -> bool:
    """Whether everything is as the last dream left it, and nothing has come due."""
    with suppress(OSError, ValueError):
        noted_at, due, noted = (
            (read_file(home.local / local_layout.IDLE) or b"").decode(errors="replace").split(" ")
        )
        if noted_at <= now < due and quiet_folders(home) >= {folder for _, folder in event_folders(home)}:
            files = {file: home.path(file) for file in home.curated_files()}
            if all(path.is_file() and not path.is_symlink() for path in files.values()):
                return noted == _inputs(home, {file: path.read_bytes() for file, path in files.items()})
    return False


def note_idle(change: Change, *, is_clean: bool) -> None:
    """After a dream. It is not clean if it had to warn or to skip a file: the next one must do so too."""
    home, mark = change.home, change.home.local / local_layout.IDLE
    is_quiet = note_quiet_folders(home, change.scan().consumed)
    has_verdicts = bool(list_folder(home.local / local_layout.VERDICTS))
    if is_clean and is_quiet and not has_verdicts and not _awaits_the_judge(change):
        write_file(
            mark,
            f"{change.now} {_next_due(change)} {_inputs(home, change.copy.files)}".encode(),
            durable=False,
        )
    else:
        mark.unlink(missing_ok=True)


def _awaits_the_judge(change: Change) -> bool:
    from ..worksheet.backlog import judges_backlog

    return bool(judges_backlog(change))


def _inputs(home: Home, files: dict[str, bytes]) -> str:
    """A digest of all that a dream reads besides events."""
    ledger = [f"{path} {(home.root / path).stat().st_mtime_ns}" for path in ledger_paths(home)]
    curated = [f"{file} {file_digest(data)}" for file, data in sorted(files.items())]
    folders = (local_layout.VERDICTS, local_layout.CLAIMS, local_layout.OFF)
    local = [name for folder in folders for name in list_folder(home.local / folder)]
    marks = [f"{CACHE_VERSION} {index_path(home).stat().st_mtime_ns}", *sorted(home.private_projects())]
    return ids.derive(
        *ledger, *curated, *local, *marks, *_moves_in_the_code(home), repr(home.settings), length=24
    )


def _moves_in_the_code(home: Home) -> Iterator[str]:
    """When each known checkout's branches last moved. A merge or a commit can settle an entry."""
    for folder in sorted(folder for folders in known_checkouts(home).values() for folder in folders):
        if checkout := checkout_at(folder):
            for name in ("refs/heads", "refs/remotes/origin", "packed-refs", "reftable"):
                with suppress(OSError):
                    yield f"{name} {(checkout.git / name).stat().st_mtime_ns}"


def _next_due(change: Change) -> Time:
    """When ageing next has something to do."""
    live = [entry for entry in change.state.entries.values() if entry.status in LIVE and not entry.kept]
    timelines = Counter(entry.file for entry in live if entry.kind == "event")
    ageing = [entry.at for entry in live if timelines[entry.file] > TIMELINE_LENGTH]
    ageing += [time_in_name(name) for names in change.scan().consumed.values() for name in names]
    days = change.settings.archive_days
    cutoff = clock.shift(change.now, days=-days)
    oldest = min((time for time in ageing if cutoff <= time < change.now), default=change.now)
    ends = [entry.attributes.until for entry in live if entry.attributes.until]
    questions = change.state.open_questions()
    lapses = (clock.shift(one.at, days=change.settings.question_days) for one in questions)
    ends += (time for time in lapses if time > change.now)
    return min(clock.shift(change.now, days=_LONGEST_DAYS), clock.shift(oldest, days=days), *ends)
