"""Checks what a home stores against its format: settings, ledger, curated files, events and the index."""

import os
import re
import tomllib
from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path

from ...memory import clock, layout, local_files
from ...memory.curated.working_copy import WorkingCopy
from ...memory.errors import DreamfoldError
from ...memory.events.event import Event, id_in_name
from ...memory.events.waiting import scan_events, stored_events
from ...memory.files import decode, read_file
from ...memory.home import Home
from ...memory.home.health import Action, Finding
from ...memory.home.settings import MEANINGS
from ...memory.ledger.fold import State
from ...memory.ledger.records import Add, EntryRecord, Run
from ...memory.ledger.run_files import FORMAT, DamagedLedgerError, decode_run, read_ledger
from ...memory.ledger.stamp import ledger_paths
from ...memory.processes import is_held
from ...memory.secrets import find_secret
from ...memory.wording import count
from ..change import rebuild_index
from . import losses

_CONFLICT_MARKER = re.compile(r"^<{7} .*\n(?s:.*?)^={7}$", re.MULTILINE)
_MOST_DELETIONS = 5


def check_settings(home: Home) -> Iterator[Finding]:
    settings, path = home.settings, home.local / local_files.SETTINGS
    for key in tomllib.loads(decode(read_file(path) or b"")):
        if key not in MEANINGS:
            likely = get_close_matches(key, MEANINGS, n=1)
            remedy = f"did you mean {likely[0]}? Correct it in {path}" if likely else f"delete it from {path}"
            yield Finding("warning", "settings", f'the setting "{key}" is unknown, and is ignored', remedy)
    if secret := find_secret(settings.remote):
        remedy = "set the remote without it, and use a git credential helper or an SSH key"
        yield Finding(
            "warning", "settings", f"the remote's address holds a secret ({secret.kind})", remedy, "remote"
        )


def check_ledger(home: Home) -> Iterator[Finding]:
    paths, runs = ledger_paths(home), []
    sync = _sync_if_possible(home)
    for path in paths:
        try:
            runs.append(decode_run(path, (home.root / path).read_bytes()))
        except DreamfoldError as error:
            is_mendable = isinstance(error, DamagedLedgerError) and layout.is_ledger(path)
            yield Finding("fault", "ledger", error.message, error.hint, sync if is_mendable else "")
    for file in sorted((home.root / "ledger").rglob("[!.]*")):
        if file.is_file() and not layout.is_ledger(name := file.relative_to(home.root).as_posix()):
            remedy = "give it its first name back if it was renamed, else move it out"
            yield Finding("warning", "ledger", f"{name} is not a ledger file, and is ignored", remedy)
    if len(runs) < len(paths):
        return
    if missing := losses.missing_ledger(home, runs):
        yield Finding("warning", "ledger", *missing[0])
    elif orphans := _orphans(runs):
        message = f"a file seems to be missing: no run adds {count(len(orphans), 'entry')} that others change"
        remedy = "run `dreamfold sync`, or restore ledger/ from a backup"
        yield Finding("warning", "ledger", message, remedy, sync)
    else:
        yield Finding("ok", "ledger", f"{count(len(runs), 'run')} in format {FORMAT}")


def check_files(home: Home) -> list[Finding]:
    copy = WorkingCopy(home)
    findings = [
        Finding("fault", "files", f"{file} {cause}, so it is neither read nor synced", _release(cause))
        for file, cause in copy.held.items()
    ]
    for file, data in copy.files.items():
        if marker := _CONFLICT_MARKER.search(text := decode(data)):
            line = text.count("\n", 0, marker.start()) + 1
            message = f"{file} has git conflict markers at line {line}"
            findings.append(Finding("warning", "files", message, "keep the right lines, and delete the rest"))
    findings += [Finding("warning", "files", *trouble) for trouble in losses.conflict_copies(home)]
    return findings or [Finding("ok", "files", count(len(copy.files), "curated file"))]


def check_deletions(home: Home) -> Iterator[Finding]:
    """Deleting a line is no fault, so these are only told."""
    deletions = losses.recent_deletions(State(read_ledger(home)), clock.now())
    yield from (Finding("ok", "deleted", *deletion) for deletion in deletions[:_MOST_DELETIONS])
    if rest := deletions[_MOST_DELETIONS:]:
        yield Finding("ok", "deleted", f"and {len(rest):,} more", "`dreamfold status --json` lists them")


def check_events(home: Home) -> list[Finding]:
    state = State(read_ledger(home))
    scan = scan_events(home, state.names, state.consumed.__contains__)
    remedy = "correct the file or delete it; the other events are not affected"
    findings = [
        Finding("fault", "events", f"{path} is skipped: {cause}", remedy) for path, cause in scan.malformed
    ]
    # What we wrote was masked first, so only other tools' files can hold a secret.
    for event in stored_events(home, lambda name: not id_in_name(name)):
        findings += _secret_in(home, event)
    return findings or [Finding("ok", "events", f"{count(len(scan.events), 'event')} waiting for the dream")]


def check_index(home: Home) -> Iterator[Finding]:
    if not os.access(home.local if home.local.exists() else home.root, os.W_OK):
        yield Finding(
            "warning", "index", "not rebuilt, because the home is read-only", "run this where it is not"
        )
    elif is_held(home.local / local_files.LOCK):
        yield Finding("ok", "index", "left to the command that is changing the memory right now")
    else:
        rebuild_index(home)
        yield Finding("ok", "index", "rebuilt")


def _sync_if_possible(home: Home) -> Action:
    try:
        return "sync" if home.settings.remote else ""
    except DreamfoldError:
        return ""


def _orphans(runs: list[Run]) -> set[str]:
    """The entries that a run changes and none adds."""
    changed = {record.id for run in runs for record in run.records if isinstance(record, EntryRecord)}
    added = {record.id for run in runs for record in run.records if isinstance(record, Add)}
    if changed <= added:
        return set()
    # The fold makes an entry of its own when two machines edit one by hand.
    return changed - State(sorted(runs, key=lambda run: run.order)).entries.keys()


def _release(cause: str) -> str:
    if "in its name" in cause:
        return "rename it; it has not been pushed"
    if "characters at line" in cause:
        return "shorten that entry, or split it"
    if "secret" in cause:
        return "take the secret out of that line; it has not been pushed"
    if "larger" in cause:
        return "split it into smaller files"
    return "make it a regular file that you can read"


def _secret_in(home: Home, event: Event) -> list[Finding]:
    path = Path(event.path)
    secret = find_secret(decode(read_file(path) or b""))
    if secret is None:
        return []
    message = f"{path.relative_to(home.root)} holds a secret ({secret.kind}, line {secret.line})"
    return [Finding("warning", "events", message, "it is masked when read; take it out of the file too")]
