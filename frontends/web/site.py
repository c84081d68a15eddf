"""What lasts between requests: the snapshot, the search model, the running job and what to tell the user."""

import threading
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

from ...memory.errors import DreamfoldError
from ...memory.home import Home
from ...memory.progress import Progress
from ...memory.recall.search import Searcher
from .notices import Notice, failure
from .snapshot import Snapshots

Job = Callable[[Progress], Sequence[Notice]]


class Work(NamedTuple):
    title: str
    progress: str = ""


class BusyError(DreamfoldError):
    """Another job is still running behind the page."""


class Site:
    def __init__(self, home: Home, stop: Callable[[], None]) -> None:
        self.home, self.snapshots, self.stop = home, Snapshots(home), stop
        self.adding = threading.Lock()
        """Recording takes no lock on the home, so two tabs that add the same words take turns here."""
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

    def start(self, title: str, job: Job) -> None:
        """Run a slow job behind the page, one at a time. Its outcome becomes notices."""
        with self._lock:
            if self.work:
                raise BusyError("something else is still running", "try again once it has finished")
            self.work = Work(title)
        # A job that is cut off when the server stops is safe: its next run recovers.
        threading.Thread(target=self._run, args=(title, job), daemon=True).start()

    def _run(self, title: str, job: Job) -> None:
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
