"""What lasts between requests: the snapshot, the search model, the running job and what to tell the user."""

import os
import threading
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

from ...memory.errors import DreamfoldError
from ...memory.home import Home
from ...memory.progress import Progress
from ...memory.recall.search import Searcher
from . import wording
from .snapshot import Snapshots


class Notice(NamedTuple):
    """Shown once, at the top of the next page."""

    text: str
    tone: str = "good"
    """`good`, `warning` or `bad`."""
    details: Sequence[str] = ()
    undo: str | None = None
    """The run that its button takes back."""
    link: tuple[str, str] | None = None
    """A label and an address."""


class Work(NamedTuple):
    title: str
    progress: str = ""


class Site:
    def __init__(self, home: Home) -> None:
        self.home, self.snapshots = home, Snapshots(home)
        self._lock = threading.Lock()
        self._notices: list[Notice] = []
        self.work: Work | None = None

    @cached_property
    def searcher(self) -> Searcher:
        return Searcher(self.home)

    @property
    def has_home(self) -> bool:
        try:
            self.home.require()
        except DreamfoldError:
            return False
        return True

    def tell(self, *notices: Notice) -> None:
        with self._lock:
            self._notices += notices

    def take_news(self) -> tuple[Work | None, list[Notice]]:
        with self._lock:
            notices, self._notices = self._notices, []
            return self.work, notices

    def start(self, title: str, job: Callable[[Progress], Sequence[Notice]]) -> None:
        """Run a slow job behind the page, one at a time. Its outcome becomes notices."""
        with self._lock:
            if self.work:
                self._notices.append(
                    Notice("Something else is still running. Try again after it.", "warning")
                )
                return
            self.work = Work(title)
        # A job that is cut off when the server stops is safe: its next run recovers.
        threading.Thread(target=self._run, args=(title, job), daemon=True).start()

    def _run(self, title: str, job: Callable[[Progress], Sequence[Notice]]) -> None:
        def progress(message: str) -> None:
            self.work = Work(title, message)

        try:
            notices = job(progress)
        except Exception as error:
            notices = [failure(error)]
        self.snapshots.drop()
        with self._lock:
            self._notices += notices
            self.work = None


def failure(error: Exception) -> Notice:
    if isinstance(error, DreamfoldError):
        message, hint = error.message, wording.advice(error.hint)
    elif isinstance(error, OSError):
        message, hint = str(error), "Check the disk's space and permissions."
    else:
        message, hint = f"unexpected {type(error).__name__}: {error}", "This is a bug in Dreamfold."
        if os.environ.get("DREAMFOLD_DEBUG"):
            import traceback

            traceback.print_exception(error)
    return Notice(wording.sentence(message), "bad", [hint] if hint else [])


def cautions(warnings: Sequence[str]) -> list[str]:
    return [wording.advice(wording.reason(warning)) or wording.sentence(warning) for warning in warnings]
