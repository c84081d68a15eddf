"""The web server's state between requests: the snapshot, the searcher, the running job and its notices."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple, TypeVar

from ...jobs.change import looking
from ...jobs.correct import version_of
from ...jobs.explain import CURRENT, IN_USE, Explainer, all_views, not_shown
from ...jobs.report import stored_runs, undone_runs
from ...jobs.review import Asked, open_questions
from ...memory import clock
from ...memory.clock import Time
from ...memory.errors import DreamfoldError
from ...memory.freshness import file_times
from ...memory.home import Home
from ...memory.index.current import CurrentEntries
from ...memory.index.view import View
from ...memory.layout import Layer
from ...memory.ledger.records import Run
from ...memory.ledger.stamp import home_inputs
from ...memory.recall.search import Searcher
from ...memory.wording import Progress
from .notices import Notice, failure

Job = Callable[[Progress], Sequence[Notice]]

Value = TypeVar("Value")

_MOST_CACHED = 64


class BackgroundWork(NamedTuple):
    title: str
    progress: str = ""


class WorkRunningError(DreamfoldError):
    """Another background job is still running."""


class Site:
    def __init__(self, home: Home, stop: Callable[[], None]) -> None:
        self.home, self.snapshots, self.stop = home, Snapshots(home), stop
        self.adding = threading.Lock()
        """Stops two tabs from adding the same text at once, since recording takes no lock on the home."""
        self._lock = threading.Lock()
        self._notices: list[Notice] = []
        self.work: BackgroundWork | None = None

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
        """Queue notices for the next page."""
        with self._lock:
            self._notices += notices

    def take_news(self) -> tuple[BackgroundWork | None, list[Notice]]:
        """The running job, if any, and the queued notices, which are removed from the queue."""
        with self._lock:
            notices, self._notices = self._notices, []
            return self.work, notices

    def start(self, title: str, job: Job) -> None:
        """Run a slow job in the background, one at a time. Its result or error is queued as notices."""
        with self._lock:
            if self.work:
                raise WorkRunningError("something else is still running", "try again once it has finished")
            self.work = BackgroundWork(title)
        # A daemon thread is safe: if the server stops during a job, the job's next run recovers.
        threading.Thread(target=self._run, args=(title, job), daemon=True).start()

    def _run(self, title: str, job: Job) -> None:
        def progress(message: str) -> None:
            self.work = BackgroundWork(title, message)

        try:
            notices = job(progress)
        except Exception as error:
            notices = [failure(error)]
        self.snapshots.drop()
        with self._lock:
            self._notices += notices
            self.work = None


class Snapshot:
    """The memory as of its last change. Requests share it, so a page need not fold the ledger."""

    def __init__(self, home: Home) -> None:
        self.change = looking(home)
        self.explainer = Explainer(self.change)
        self._cache: dict[Hashable, tuple[float, Any]] = {}
        self._lock = threading.RLock()

    def kept(self, key: Hashable, make: Callable[[], Value], seconds: float = float("inf")) -> Value:
        """The result of `make`, cached under `key`. Set `seconds` if the result also depends on the time."""
        with self._lock:
            made, value = self._cache.pop(key, (0.0, None))
            if not made or time.monotonic() - made > seconds:
                made, value = time.monotonic(), make()
            self._cache[key] = made, value
            if len(self._cache) > _MOST_CACHED:
                del self._cache[next(iter(self._cache))]
        result: Value = value
        return result

    @cached_property
    def shown(self) -> dict[str, View]:
        """By id, the entries as agents see them, with pending events applied."""
        return {view.id: view for view in CurrentEntries(self.change.home).views()}

    def as_shown(self, stored: View) -> View:
        """Return `stored` as agents see it, but keep its digest, which edits use to detect a conflict."""
        if view := self.shown.get(stored.id):
            if view.status == "pending" and not view.topic:
                # The forecast does not assign the topic that a note was recorded with.
                view = view._replace(topic=stored.topic)
            return view if view.digest == stored.digest else view._replace(digest=version_of(stored))
        return not_shown(stored, clock.now())

    def views(self, as_of: Time = "") -> list[View]:
        """Every entry and pending event, the latest first."""

        def ordered() -> list[View]:
            stored = all_views(self.change, as_of)
            views = stored if as_of else map(self.as_shown, stored)
            return sorted(views, key=lambda view: view.last_seen, reverse=True)

        return self.kept(("views", as_of), ordered)

    def find(self, any_id: str) -> View | None:
        """Find an entry by its own id, or by the id of one of its events."""
        by_id = self.kept("by id", lambda: {view.id: view for view in self.views()})
        entry = self.change.state.find(any_id)
        return by_id.get(entry.id if entry else any_id)

    @cached_property
    def stale(self) -> list[View]:
        return [view for view in self.views() if view.stale and view.status in CURRENT]

    @cached_property
    def sizes(self) -> dict[Layer, int]:
        """Every layer, the org first, with the number of its entries in use. Candidates are not counted."""
        sizes = Counter(view.project for view in self.views() if view.status in IN_USE)
        projects = {view.project for view in self.views() if view.project and view.status in CURRENT}
        projects.update(map(self.change.state.names.current, self.change.home.projects()))
        return {layer: sizes[layer] for layer in (None, *sorted(projects))}

    @cached_property
    def questions(self) -> list[Asked]:
        return open_questions(self.change)

    @cached_property
    def runs(self) -> dict[str, list[Run]]:
        """By run id, the run's parts (one for each ledger file). The latest run comes first."""
        runs = groupby(stored_runs(self.change), lambda run: run.id)
        return dict(reversed([(run_id, list(parts)) for run_id, parts in runs]))

    @cached_property
    def undone(self) -> set[str]:
        return undone_runs(self.change.runs)


class Snapshots:
    """Caches a snapshot until the home's files change or a new day starts (entries expire by date)."""

    def __init__(self, home: Home) -> None:
        self._home, self._lock = home, threading.Lock()
        self._latest: tuple[object, Snapshot] | None = None

    def current(self) -> Snapshot:
        with self._lock:
            times = file_times(str(self._home.root), home_inputs(self._home), wait=True)
            basis = times, clock.to_day(clock.now())
            if not times or self._latest is None or self._latest[0] != basis:
                self._latest = basis, Snapshot(self._home)
            return self._latest[1]

    def drop(self) -> None:
        with self._lock:
            self._latest = None
