"""Examines a home and the machine around it. Every problem comes with its remedy.

It repairs nothing but the index, and rebuilding that takes in hand edits, as any run does. One check that
cannot run stops no other.
"""

from collections.abc import Callable, Iterable

from ...memory.errors import DreamfoldError
from ...memory.home import Home
from ...memory.home.health import Finding
from ...memory.secrets import mask
from . import machine, stored

Check = Callable[[Home], Iterable[Finding]]

_CHECKS: dict[str, Check] = {
    "home": machine.check_place,
    "settings": stored.check_settings,
    "ledger": stored.check_ledger,
    "files": stored.check_files,
    "events": stored.check_events,
    "index": stored.check_index,
    "deleted": stored.check_deletions,
    "programs": machine.check_programs,
    "models": machine.check_models,
    "dream": machine.check_jobs,
    "schedule": machine.check_schedule,
}


def examine(home: Home, more: dict[str, Check] | None = None) -> list[Finding]:
    """What each check found. `more` adds a caller's own checks, by subject."""
    home.require()
    findings: dict[str, Finding] = {}
    for subject, check in (_CHECKS | (more or {})).items():
        for found in _run(home, subject, check):
            # Broken settings fail every check that reads them, with one message.
            findings.setdefault(found.message, found._replace(message=mask(found.message)))
    return list(findings.values())


def _run(home: Home, subject: str, check: Check) -> Iterable[Finding]:
    try:
        yield from check(home)
    except DreamfoldError as error:
        yield Finding("fault", subject, error.message, error.hint)
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        yield Finding("fault", subject, cause, "check its permissions and the disk's free space")
