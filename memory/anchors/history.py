"""Places a statement in a branch's history: the commits at which it is taken to have been true."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import accumulate

from ..home import Home
from ..layout import Layer
from ..projects.known_folders import known_checkouts
from .git import Commit, Repository, Unreadable

_COMMITTED_WITHIN = 3 * 86_400
"""What was not yet committed when a statement was made is looked for in the next commit, if so near."""
_MOST_IN_A_SECOND = 10


class History:
    def __init__(self, repository: Repository, tip: Commit) -> None:
        repository.require_history()
        self.repository, self.tip = repository, tip

    @cached_property
    def line(self) -> list[Commit]:
        """The states that the branch went through, newest first."""
        return self.repository.main_line(self.tip.id)

    def has(self, commit: str) -> bool:
        """Whether a commit is the tip or came before it."""
        return commit == self.tip.id or commit in self._places or commit in self._ancestors

    def is_on_line(self, commit: str) -> bool:
        return commit in self._places

    def time_of(self, commit: str) -> int:
        return self._ancestors[commit] if commit not in self._places else self.line[self._places[commit]].time

    def after(self, commit: str) -> list[Commit]:
        """The states of the branch from a commit on, newest first."""
        if commit in self._places:
            return self.line[: self._places[commit] + 1]
        return self.line[: len(self._times) - bisect_left(self._times, self.time_of(commit)) + 1]

    def from_commit(self, commit: str, time: float) -> tuple[str, ...]:
        """For a statement made at a time, with a commit checked out."""
        place = self._places.get(commit, 0)
        is_followed = place > 0 and self.line[place - 1].time <= time + _COMMITTED_WITHIN
        return (commit, self.line[place - 1].id) if is_followed else (commit,)

    def from_time(self, time: float) -> tuple[str, ...]:
        """For a statement of which only the time is known. None if the project began much later."""
        first, last = bisect_left(self._times, int(time)), bisect_right(self._times, int(time))
        is_followed = last < len(self._times) and self._times[last] <= time + _COMMITTED_WITHIN
        places = range(max(first - 1, last - _MOST_IN_A_SECOND, 0), last + is_followed)
        return tuple(self.line[-1 - place].id for place in places)

    def oldest_first(self, commits: Iterable[str]) -> list[str]:
        wanted = list(commits)
        aside = self.repository.commits(commit for commit in wanted if commit not in self._places)
        return sorted(
            wanted,
            key=lambda commit: (
                aside[commit].time if commit in aside else self._times[-1 - self._places[commit]],
                -self._places.get(commit, 0),
            ),
        )

    @cached_property
    def _places(self) -> dict[str, int]:
        return {commit.id: place for place, commit in enumerate(self.line)}

    @cached_property
    def _times(self) -> list[int]:
        """Oldest first. A wrong clock can make a commit seem older than its parent, which it is not."""
        return list(accumulate((commit.time for commit in reversed(self.line)), max))

    @cached_property
    def _ancestors(self) -> dict[str, int]:
        return dict(self.repository.ancestors(self.tip.id))


# The default branch of a project, in each of the checkouts that this machine knows.


def histories_of(home: Home, project: Layer) -> Iterator[History]:
    """Checkouts that cannot be read are passed over."""
    for folder in known_checkouts(home).get(project, ()) if project else ():
        with Repository(folder) as repository:
            try:
                history = History(repository, repository.default_tip())
            except Unreadable:
                continue
            yield history
