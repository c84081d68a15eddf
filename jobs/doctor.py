"""Checks a home and the machine that it is on, and gives a remedy for every problem.

Its only repair is to rebuild the index and discard other caches. Like any change, that records pending hand
edits. A check that fails does not stop the others.
"""

import os
import re
import shutil
import tomllib
from collections.abc import Callable, Iterable, Iterator
from difflib import get_close_matches
from pathlib import Path

from ..memory import clock, layout, local_layout
from ..memory.curated.working_copy import WorkingCopy
from ..memory.errors import DreamfoldError, as_failure
from ..memory.events.event import Event, id_in_name
from ..memory.events.waiting import scan_events, stored_events
from ..memory.files import decode, read_file
from ..memory.home import Home, health
from ..memory.home.health import Action, Finding
from ..memory.home.settings import MEANINGS
from ..memory.index.store import require_full_text_search
from ..memory.ledger.erase import delete_local
from ..memory.ledger.fold import State
from ..memory.ledger.records import Add, EntryRecord, Run
from ..memory.ledger.run_files import FORMAT, DamagedLedgerError, read_ledger, read_run
from ..memory.ledger.stamp import ledger_paths
from ..memory.matching.models.health import model_problems
from ..memory.processes import is_locked
from ..memory.remedies import SETUP, SYNC, Hint, Remedy
from ..memory.secrets import find_secret, mask
from ..memory.wording import count
from . import schedule
from .change import rebuild_index
from .status import conflict_copies, missing_ledger, recent_deletions
from .sync.git import require_git

_MEGABYTE = 1_000_000
_LEAST_FREE_BYTES = 100 * _MEGABYTE
_CLOUD_FOLDERS = {
    "iCloud": r"Mobile Documents|iCloud ?Drive",
    "Dropbox": r"Dropbox(?: \(.*\)|-Personal)?|.+ Dropbox",
    "OneDrive": r"OneDrive(?: ?-.*)?",
    "Google Drive": r"Google ?Drive(?:-.*)?|My Drive",
    "a cloud drive": r"CloudStorage",
}
_CLOUD_MARKS = {"Dropbox": ".dropbox.cache", "Syncthing": ".stfolder"}

_CONFLICT_MARKER = re.compile(r"^<{7} .*\n(?s:.*?)^={7}$", re.MULTILINE)
_MOST_DELETIONS = 5

Check = Callable[[Home], Iterable[Finding]]


def examine(home: Home, more: dict[str, Check] | None = None) -> list[Finding]:
    """The findings of all checks. `more` adds the caller's own checks, by subject."""
    home.require()
    findings: dict[str, Finding] = {}
    for subject, check in (_CHECKS | (more or {})).items():
        for found in _run(home, subject, check):
            # Report each message once: broken settings, for example, fail every check that reads them.
            findings.setdefault(found.message, found._replace(message=mask(found.message)))
    return list(findings.values())


def _run(home: Home, subject: str, check: Check) -> Iterable[Finding]:
    try:
        yield from check(home)
    except (DreamfoldError, OSError) as error:
        failure = as_failure(error)
        yield Finding("fault", subject, failure.message, failure.hint)


def _check_place(home: Home) -> list[Finding]:
    warnings = [Finding("warning", "home", *trouble) for trouble in _place_troubles(home)]
    return warnings or [Finding("ok", "home", str(home.root))]


def _check_git(home: Home) -> Iterator[Finding]:
    try:
        require_git()
    except DreamfoldError as error:
        if home.settings.remote:
            yield Finding("fault", "git", f"nothing is synced, since {error.message}", error.hint)
        else:
            yield Finding("warning", "git", f"sync and check need git, but {error.message}", error.hint)


def _check_sqlite(home: Home) -> list[Finding]:
    require_full_text_search()
    return []


def _check_models(home: Home) -> Iterator[Finding]:
    settings = home.settings
    if not settings.use_models:
        yield Finding("ok", "models", "off: statements are matched by their words")
    elif troubles := model_problems(home):
        # Offer `setup` only for the default models, which it can download again.
        action: health.Action = "" if settings.embedding_model or settings.entailment_model else "setup"
        yield from (Finding("warning", "models", one.message, one.remedy, action) for one in troubles)
    else:
        yield Finding("ok", "models", "on disk, and undamaged")
    if settings.judge and "://" not in settings.judge and not shutil.which(settings.judge):
        remedy = Hint("install it, or run ", Remedy("judge", "config judge ''"), " to turn it off")
        yield Finding("warning", "judge", f"the judge `{settings.judge}` is not on the PATH", remedy)


def _check_jobs(home: Home) -> Iterator[Finding]:
    now = clock.now()
    for job in health.watched_jobs(home):
        if trouble := health.trouble_of(home, job, now):
            is_waiting = health.last_outcome(home, job).is_awaiting_network(now)
            yield Finding("warning" if is_waiting else "fault", job, *trouble)
        elif succeeded := health.last_outcome(home, job).succeeded:
            yield Finding("ok", job, f"the last {job} was on {clock.to_day(succeeded)}")
        else:
            yield Finding("ok", job, f"no {job} has run here yet")


def _check_schedule(home: Home) -> Iterator[Finding]:
    status = schedule.status(home)
    if status.state in ("on", "off"):
        yield Finding("ok", "schedule", status.describe())
    else:
        message = status.problem or "the daily job is not installed"
        is_fault = status.state in ("failed", "overdue")
        yield Finding("fault" if is_fault else "warning", "schedule", message, status.remedy, status.action)


def _place_troubles(home: Home) -> Iterator[health.Trouble]:
    if not os.access(home.root, os.W_OK):
        yield health.Trouble(
            "the home is read-only, so nothing can be recorded",
            Hint("check its permissions; ", SETUP, " lets sandboxed agents record"),
        )
    if os.path.lexists(home.root / ".git"):
        yield health.Trouble(
            "the home has a .git of its own, which could publish events and local state",
            Hint("Dreamfold never touches it; stop pushing from it, and let ", SYNC, " share the memory"),
        )
    if service := _cloud_service(home.root.resolve()):
        yield health.Trouble(
            f"the home is inside {service}, which uploads events and can damage local state",
            Hint("move the home out of it, run `dreamfold setup --home DIR`, and share it with ", SYNC),
        )
    if (free := shutil.disk_usage(home.root).free) < _LEAST_FREE_BYTES:
        yield health.Trouble(f"the disk has only {free // _MEGABYTE} MB free", "free some space")


def _cloud_service(root: Path) -> str | None:
    for service, pattern in _CLOUD_FOLDERS.items():
        if any(re.fullmatch(pattern, part) for part in root.parts):
            return service
    for service, mark in _CLOUD_MARKS.items():
        if any(os.path.exists(folder / mark) for folder in (root, *root.parents)):
            return service
    # With "Desktop & Documents" on, those folders stay in place and iCloud Drive links to them.
    user = Path.home().resolve()
    drive = user / "Library" / "Mobile Documents" / "com~apple~CloudDocs"
    shared = (user / name for name in ("Desktop", "Documents") if os.path.exists(drive / name))
    return "iCloud" if any(map(root.is_relative_to, shared)) else None


def _check_settings(home: Home) -> Iterator[Finding]:
    settings, path = home.settings, home.local / local_layout.SETTINGS
    for key in tomllib.loads(decode(read_file(path) or b"")):
        if key not in MEANINGS:
            likely = get_close_matches(key, MEANINGS, n=1)
            remedy = f"did you mean {likely[0]}? Correct it in {path}" if likely else f"delete it from {path}"
            yield Finding("warning", "settings", f'the setting "{key}" is unknown, and is ignored', remedy)
    if secret := find_secret(settings.remote):
        remedy = "set the remote without it, and use a git credential helper or an SSH key"
        yield Finding(
            "warning", "settings", f"the remote's address contains a secret ({secret.kind})", remedy, "remote"
        )


def _check_ledger(home: Home) -> Iterator[Finding]:
    paths, runs = ledger_paths(home), []
    sync = _sync_if_possible(home)
    for path in paths:
        try:
            runs.append(read_run(home, path))
        except DreamfoldError as error:
            is_mendable = isinstance(error, DamagedLedgerError) and layout.is_ledger(path)
            yield Finding("fault", "ledger", error.message, error.hint, sync if is_mendable else "")
    for file in sorted((home.root / "ledger").rglob("[!.]*")):
        if file.is_file() and not layout.is_ledger(name := file.relative_to(home.root).as_posix()):
            remedy = "restore its name if it was renamed; otherwise move it out of ledger/"
            yield Finding("warning", "ledger", f"{name} is not a ledger file, and is ignored", remedy)
    if len(runs) < len(paths):
        return
    if missing := missing_ledger(home, runs):
        yield Finding("warning", "ledger", *missing[0])
    elif orphans := _orphans(runs):
        message = f"a file seems to be missing: runs change {count(len(orphans), 'entry')} that no run adds"
        remedy = Hint("run ", SYNC, ", or restore ledger/ from a backup")
        yield Finding("warning", "ledger", message, remedy, sync)
    else:
        yield Finding("ok", "ledger", f"{count(len(runs), 'run')} in format {FORMAT}")


def _check_files(home: Home) -> list[Finding]:
    copy = WorkingCopy(home)
    findings = [
        Finding(
            "fault",
            "files",
            f"{file} {fault.cause}, so it is neither read nor synced",
            fault.remedy,
        )
        for file, fault in copy.held.items()
    ]
    for file, data in copy.files.items():
        if marker := _CONFLICT_MARKER.search(text := decode(data)):
            line = text.count("\n", 0, marker.start()) + 1
            message = f"{file} has git conflict markers at line {line}"
            findings.append(Finding("warning", "files", message, "keep the right lines, and delete the rest"))
    findings += [Finding("warning", "files", *trouble) for trouble in conflict_copies(home)]
    return findings or [Finding("ok", "files", count(len(copy.files), "curated file"))]


def _check_deletions(home: Home) -> Iterator[Finding]:
    """List recent deletions by hand, for information only."""
    deletions = recent_deletions(State(read_ledger(home)), clock.now())
    yield from (Finding("ok", "deleted", *deletion) for deletion in deletions[:_MOST_DELETIONS])
    if rest := deletions[_MOST_DELETIONS:]:
        yield Finding("ok", "deleted", f"and {len(rest):,} more", "`dreamfold status --json` lists them")


def _check_events(home: Home) -> list[Finding]:
    state = State(read_ledger(home))
    scan = scan_events(home, state.names, state.consumed.__contains__)
    remedy = "correct the file or delete it; the other events are not affected"
    findings = [
        Finding("fault", "events", f"{path} is skipped: {cause}", remedy) for path, cause in scan.malformed
    ]
    # Check only other tools' events: Dreamfold masks secrets before it writes its own.
    for event in stored_events(home, lambda name: not id_in_name(name)):
        findings += _secret_in(home, event)
    return findings or [Finding("ok", "events", f"{count(len(scan.events), 'event')} waiting for the dream")]


def _check_index(home: Home) -> Iterator[Finding]:
    if not os.access(home.local if home.local.exists() else home.root, os.W_OK):
        yield Finding(
            "warning", "index", "not rebuilt, because the home is read-only", "run this with write access"
        )
    elif is_locked(home.local / local_layout.LOCK):
        yield Finding("ok", "index", "not rebuilt: another command is changing the memory")
    else:
        rebuild_index(home)
        delete_local(home, set(local_layout.CACHES) - {local_layout.INDEX, *local_layout.SLOW_CACHES})
        yield Finding("ok", "index", "rebuilt")


def _sync_if_possible(home: Home) -> Action:
    try:
        return "sync" if home.settings.remote else ""
    except DreamfoldError:
        return ""


def _orphans(runs: list[Run]) -> set[str]:
    """The ids of the entries that some run changes but no run adds."""
    changed = {record.id for run in runs for record in run.records if isinstance(record, EntryRecord)}
    added = {record.id for run in runs for record in run.records if isinstance(record, Add)}
    if changed <= added:
        return set()
    # Exclude rival edits: the fold creates those entries without an `Add` record.
    return changed - State(sorted(runs, key=lambda run: run.order)).entries.keys()


def _secret_in(home: Home, event: Event) -> list[Finding]:
    path = Path(event.path)
    secret = find_secret(decode(read_file(path) or b""))
    if secret is None:
        return []
    message = f"{path.relative_to(home.root)} contains a secret ({secret.kind}, line {secret.line})"
    return [Finding("warning", "events", message, "it is masked when read; remove it from the file too")]


_CHECKS: dict[str, Check] = {
    "home": _check_place,
    "settings": _check_settings,
    "ledger": _check_ledger,
    "files": _check_files,
    "events": _check_events,
    "sqlite": _check_sqlite,
    "index": _check_index,
    "deleted": _check_deletions,
    "programs": _check_git,
    "models": _check_models,
    "dream": _check_jobs,
    "schedule": _check_schedule,
}
