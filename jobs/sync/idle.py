"""Detects that a sync would exchange nothing, without folding the ledger. That is true of most fetches."""

from ...memory import ids, local_layout
from ...memory.files import read_cache, write_cache
from ...memory.freshness import file_times
from ...memory.home import Home
from ...memory.ledger.stamp import home_inputs, ledger_paths


class IdleCheck:
    def __init__(self, home: Home) -> None:
        """Take the files' times. Do so before reading the files, so that no later change is missed."""
        names = (local_layout.PATCHED, local_layout.BEHIND, local_layout.LEDGER_FILES)
        local = [f"{local_layout.FOLDER}/{name}" for name in names]
        self._times = file_times(str(home.root), [*home_inputs(home), *ledger_paths(home), *local])
        self._path = home.local / local_layout.SYNCED

    def unsent(self, head: str) -> int | None:
        """The number of pending events, if the home and the remote's `head` are as noted. Otherwise None."""
        digest, _, unsent = read_cache(self._path).decode().partition(" ")
        return int(unsent) if self._times and digest == self._digest(head) else None

    def note(self, head: str, unsent: int) -> None:
        """Call this only after a sync that left nothing to do and gave no warning."""
        write_cache(self._path, f"{self._digest(head)} {unsent}".encode())

    def _digest(self, head: str) -> str:
        return ids.derive(head, self._times, length=24)
