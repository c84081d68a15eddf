"""The one lock of a home. The system releases it when its holder dies, so it is never stale."""

import fcntl
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from .. import local_files
from ..errors import DreamfoldError
from . import Home

_PATIENCE_SECONDS = 600


@contextmanager
def locked(home: Home, progress: Callable[[str], None] = lambda message: None) -> Iterator[None]:
    home.local.mkdir(parents=True, exist_ok=True)
    with open(home.local / local_files.LOCK, "a") as file:
        deadline, has_said = time.monotonic() + _PATIENCE_SECONDS, False
        while True:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() > deadline:
                    raise DreamfoldError(
                        "another Dreamfold command has held this home for ten minutes",
                        "try again when it has finished; nothing was changed",
                    ) from None
            if not has_said:
                progress("Waiting for another Dreamfold command to finish...")
                has_said = True
            time.sleep(0.05)
        yield
