"""Telling the user how long work is going."""

import time
from collections.abc import Callable

Progress = Callable[[str], None]

_SECONDS_BETWEEN = 2.0


def quiet(message: str) -> None:
    """The progress of a caller that wants none."""


class Pace:
    """Counts events, and speaks up only when the work has gone on for a while."""

    def __init__(self, progress: Progress, total: int) -> None:
        self._progress, self._total = progress, total
        self._done, self._spoke = 0, time.monotonic()

    def step(self) -> None:
        self._done += 1
        if time.monotonic() - self._spoke > _SECONDS_BETWEEN:
            self._progress(f"Settled {self._done:,} of {self._total:,} events...")
            self._spoke = time.monotonic()
