"""Caches this machine's last check of a project, so that the next check examines only what changed."""

import json
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ...memory import ids, local_layout
from ...memory.files import read_cache, write_cache
from ...memory.freshness import file_times
from ...memory.home import Home
from ...memory.ledger.stamp import layer_inputs, ledger_paths, stamp_of

RULES = "2"
"""The version of the checking rules. Results that another version cached are not reused."""


class Checked(NamedTuple):
    id: str
    state: str
    """`holds`, `stale` or `unknown`."""
    reason: str
    text: str

    def as_json(self) -> dict[str, object]:
        return self._asdict()


class LastCheck(NamedTuple):
    commit: str = ""
    ledger: str = ""
    files: str = ""
    """The `files_stamp` from before the check, so that a change during the check triggers another."""
    results: tuple[Checked, ...] = ()
    examined: tuple[str, ...] = ()
    """A `Subject.digest` for each statement checked, so that the next check knows which are unchanged."""

    def still_stands(self, home: Home, commit: str, files: str) -> bool:
        """Whether the code, the project's files and the ledger are all unchanged since this check."""
        return bool(files) and (self.commit, self.files, self.ledger) == (commit, files, ledger_stamp(home))


def ledger_stamp(home: Home) -> str:
    return stamp_of(ledger_paths(home))


def files_stamp(home: Home, project: str) -> str:
    """A digest that changes with a project's hand edits, events and verdicts. Empty if it is unknown."""
    times = file_times(str(home.root), layer_inputs(home, [project]), wait=True)
    return times and ids.derive(times, length=24)


def read_last_check(home: Home, project: str) -> LastCheck:
    with suppress(ValueError, TypeError):
        rules, commit, ledger, files, results, examined = json.loads(read_cache(_path(home, project)))
        if rules == RULES:
            return LastCheck(commit, ledger, files, tuple(Checked(*row) for row in results), tuple(examined))
    return LastCheck()


def write_last_check(home: Home, project: str, last: LastCheck) -> None:
    write_cache(_path(home, project), json.dumps([RULES, *last]).encode())


def _path(home: Home, project: str) -> Path:
    return home.local / local_layout.CHECKED / f"{project}.json"
