"""Ends a step that overruns or is told to stop, in a way that lets it clean up. Main thread only."""

import faulthandler
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

_GRACE_SECONDS = 60


# Neither is an Exception, so that no handler inside a step can swallow it.
class TimedOut(BaseException):
    """The step used up its time."""


class Stopped(BaseException):
    """The system or a person asked the process to end."""


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Raise `TimedOut` inside the block once its time is up."""
    with _raising(signal.SIGALRM, TimedOut):
        signal.setitimer(signal.ITIMER_REAL, seconds)
        # Native code that hangs never sees the signal, and would hold the locks for good.
        faulthandler.dump_traceback_later(seconds + _GRACE_SECONDS, exit=True, file=sys.__stderr__ or 2)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            faulthandler.cancel_dump_traceback_later()


@contextmanager
def stoppable() -> Iterator[None]:
    """Raise `Stopped` inside the block on SIGTERM."""
    with _raising(signal.SIGTERM, Stopped):
        yield


@contextmanager
def _raising(number: signal.Signals, error: type[BaseException]) -> Iterator[None]:
    def interrupt(*_: object) -> NoReturn:
        raise error

    previous = signal.signal(number, interrupt)
    try:
        yield
    finally:
        signal.signal(number, previous)
