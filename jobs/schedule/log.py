"""The daily job's log: rotated, masked, and never a reason for the job to fail."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from logging.handlers import RotatingFileHandler
from pathlib import Path

from ...memory import clock, local_files
from ...memory.home import Home
from ...memory.secrets import mask

Progress = Callable[[str], None]

MOST_BYTES = 500_000
OLD_FILES = 3


def log_file(home: Home) -> Path:
    return home.local / local_files.LOGS / "daily.log"


@contextmanager
def open_log(home: Home, progress: Progress) -> Iterator[Progress]:
    """A function that writes a line to the log and to `progress`. The job's lock ensures one writer."""
    with suppress(OSError):
        log_file(home).parent.mkdir(parents=True, exist_ok=True)
    handler = RotatingFileHandler(
        log_file(home), "a", MOST_BYTES, OLD_FILES, "utf-8", delay=True, errors="replace"
    )

    def write(message: str) -> None:
        safe = mask(message)
        handler.handle(logging.makeLogRecord({"msg": f"{clock.to_second(clock.now())} {safe}"}))
        with suppress(OSError):
            progress(safe)

    try:
        yield write
    finally:
        with suppress(OSError):
            handler.close()
